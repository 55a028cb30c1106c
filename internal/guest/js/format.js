// Formats the arguments of a console call. js/inspect.js is compiled only when one is not simple.
(function (runtime) {
  let inspector;
  const full = runtime.inspector = () => inspector = inspector || runtime.evaluate(INSPECT)(runtime);
  runtime.format = (values, describe, uncaught) => {
    let line = "", simple = !uncaught;
    for (let i = 0; simple && i < values.length; i++) {
      const value = values[i], type = typeof value;
      simple = type == "string" ? i || !value.includes("%") : type == "number" ? value || 1 / value > 0 : type == "boolean" || value == null;
      if (simple) line += (i ? " " : "") + value;
    }
    return simple ? line : full().format(values, describe, uncaught);
  };
})($fanseal);
