// Defines the assertions.
function assert(holds, message) {
  if (holds !== true) throw new Test262Error(message);
}

assert.sameValue = function (got, wanted) {
  assert(got === wanted, "wanted " + wanted + ", and got " + got);
};
