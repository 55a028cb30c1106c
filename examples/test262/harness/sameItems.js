// Compares two lists. Only the tests that include this file get it.
function sameItems(got, wanted) {
  assert.sameValue(got.join(), wanted.join());
}
