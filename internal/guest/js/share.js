// Lets the candidate use one of the program's top-level names, as if they shared a scope.
$fanseal.share = function (name, get, set) {
  if (!(name in globalThis)) Object.defineProperty(globalThis, name, { get, set, configurable: true });
};
