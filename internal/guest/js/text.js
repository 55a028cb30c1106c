// TextEncoder, and a TextDecoder for UTF-8. Both go through strings with one character for each byte.
(function ({ define, wellFormed }) {
  const CHUNK = 8192, toBytes = (text) => unescape(encodeURIComponent(wellFormed(`${text}`)));
  // A character that is not ASCII, or as much of one as is there, or a stray byte.
  const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]?|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{0,2}|[\x80-\xff]/g;
  const UNFINISHED = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;

  const classes = {
    TextEncoder: class {
      get encoding() { return "utf-8"; }
      encode(text = "") { return Uint8Array.from(toBytes(text), (c) => c.charCodeAt(0)); }
      encodeInto(text, into) {
        const bytes = this.encode(text);
        let written = Math.min(bytes.length, into.length);
        while (bytes[written] >> 6 == 2) written--;
        into.set(bytes.subarray(0, written));
        return { read: new classes.TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, written)).length, written };
      }
    },

    TextDecoder: class {
      constructor(label = "utf-8", { fatal, ignoreBOM } = {}) {
        if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError(`The "${label}" encoding is not supported without node`);
        Object.assign(this, { encoding: "utf-8", fatal: !!fatal, ignoreBOM: !!ignoreBOM });
        define({ held: "", begun: false }, true, this);
      }
      decode(input = new Uint8Array(), { stream } = {}) {
        const view = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
        let bytes = this.held;
        for (let at = 0; at < view.length; at += CHUNK) bytes += String.fromCharCode(...view.subarray(at, at + CHUNK));
        [this.held] = stream && UNFINISHED.exec(bytes.slice(-3)) || [""];
        const text = bytes.slice(0, bytes.length - this.held.length).replace(SEQUENCE, (sequence) => {
          try {
            return decodeURIComponent(escape(sequence));
          } catch {
            if (this.fatal) throw new TypeError("The encoded data was not valid for encoding utf-8");
            return "\ufffd";
          }
        });
        const hasMark = !this.ignoreBOM && !this.begun && text[0] == "\ufeff";
        this.begun = !!stream && (this.begun || text != "");
        return hasMark ? text.slice(1) : text;
      }
    },
  };
  define(classes);
})($fanseal);
