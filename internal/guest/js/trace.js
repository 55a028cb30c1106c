// Returns a function that describes an error by the user's files and lines,
// without the runtime's frames.
//
// files has three items for each file that the script has reached, in the
// script's order: its name, its number of lines, and a line map if it was
// compiled (see lineMap in linemap.go). origin makes an error on the first line.
(function ({ files, origin }) {
  // V8 and QuickJS end a frame with script:line:column, and goja adds (offset).
  const FRAME = /^\s*at (?:(.*?) \()?(.*?):(\d+)(?::(\d+))?(?:\(\d+\))?\)?$/;
  const MOST_FRAMES = 10;

  function frames(stack) {
    return `${stack}`.split("\n", 200).map((line) => FRAME.exec(line)).filter((frame) => frame);
  }

  function place(line, column) {
    for (let i = 0; i < files.length && line > 0; i += 3) {
      if (line <= files[i + 1]) {
        const written = files[i + 2] ? writtenLine(files[i + 2].split(";")[line - 1], column) : line;
        return written && `${files[i]}:${written}`;
      }
      // A line of generated code follows each file.
      line -= files[i + 1] + 1;
    }
  }

  function writtenLine(entry, column) {
    const numbers = (entry || "").split(",");
    let at = 0;
    while (+numbers[at + 1] < column) at += 2;
    return numbers[at];
  }

  const first = frames(origin().stack)[0];
  return (error) => {
    const own = [];
    for (const [, name, script, line, column] of first ? frames(error.stack) : []) {
      const where = script.replace(/^async /, "") == first[2] && place(line - first[3] + 1, +column);
      if (where) own.push(!name || name.includes("<") ? `\n    at ${where}` : `\n    at ${name} (${where})`);
    }
    return `${error.name}: ${error.message}${own.slice(0, MOST_FRAMES).join("")}`;
  };
});
