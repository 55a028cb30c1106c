// Defines the error that a failed assertion throws.
function Test262Error(message) {
  this.message = message;
}
Test262Error.prototype.toString = function () {
  return "Test262Error: " + this.message;
};

function $DONOTEVALUATE() {
  throw "this test should have been refused before it ran";
}
