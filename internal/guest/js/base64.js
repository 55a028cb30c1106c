// atob and btoa. A context of node 20 has no Uint8Array.fromBase64 to build them on.
(function ({ define }, Failure) {
  const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  function refuse() {
    throw new Failure("Invalid character", "InvalidCharacterError");
  }
  // recode reads from bits of each character, and writes a character for every to bits.
  function recode(text, from, to, read, write) {
    let written = "", held = 0, bits = 0;
    for (const character of text) {
      held = held << from | read(character);
      for (bits += from; bits >= to; held &= (1 << bits) - 1) written += write(held >> (bits -= to));
    }
    return written;
  }
  define({
    btoa(text) {
      if (/[^\0-\xff]/.test(text = `${text}`)) refuse();
      const missing = (3 - text.length % 3) % 3;
      const digits = recode(text + "\0".repeat(missing), 8, 6, (c) => c.charCodeAt(0), (n) => DIGITS[n]);
      return digits.slice(0, digits.length - missing) + "=".repeat(missing);
    },
    atob(text) {
      let digits = `${text}`.replace(/[\t\n\f\r ]/g, "");
      if (digits.length % 4 == 0) digits = digits.replace(/==?$/, "");
      if (digits.length % 4 == 1 || /[^A-Za-z\d+/]/.test(digits)) refuse();
      return recode(digits, 6, 8, (c) => DIGITS.indexOf(c), String.fromCharCode);
    },
  });
})($fanseal, DOMException);
