// The error that atob, btoa and structuredClone throw.
$fanseal.define({
  DOMException: Object.defineProperty(class extends Error {
    constructor(message = "", name = "Error") {
      super(message);
      $fanseal.define({ name, code: { InvalidCharacterError: 5, AbortError: 20, TimeoutError: 23, DataCloneError: 25 }[name] || 0 }, true, this);
    }
  }, "name", { value: "DOMException" }),
});
