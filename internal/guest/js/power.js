// The operator **. Most uses are squares, so the rest is compiled on first use, if the host cannot do it.
(function (runtime) {
  const { pow } = runtime.host.math || {};
  let general;
  runtime.power = (x, y) => {
    if (y === 2 && typeof x == "number") return x * x;
    if (pow && typeof x == "number" && typeof y == "number") return pow(x, y);
    if (!general) runtime.evaluate(GENERAL)((power) => general = power);
    return general(x, y);
  };
})($fanseal);
