// The operator **. Most uses are squares, so the rest is compiled on first use.
(function (runtime) {
  let general;
  runtime.power = (x, y) => {
    if (y === 2 && typeof x == "number") return x * x;
    if (!general) runtime.evaluate(GENERAL)((power) => general = power);
    return general(x, y);
  };
})($fanseal);
