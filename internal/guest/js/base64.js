// atob and btoa.
(function ({ define }, Failure) {
  function refuse() {
    throw new Failure("Invalid character", "InvalidCharacterError");
  }
  define({
    btoa: (text) => /[^\0-\xff]/.test(text = `${text}`) ? refuse() : Uint8Array.from(text, (c) => c.charCodeAt(0)).toBase64(),
    atob(text) {
      let digits = `${text}`.replace(/[\t\n\f\r ]/g, "");
      if (digits.length % 4 == 0) digits = digits.replace(/==?$/, "");
      if (digits.length % 4 == 1 || /[^A-Za-z\d+/]/.test(digits)) refuse();
      return Array.from(Uint8Array.fromBase64(digits), (byte) => String.fromCharCode(byte)).join("");
    },
  });
})($fanseal, DOMException);
