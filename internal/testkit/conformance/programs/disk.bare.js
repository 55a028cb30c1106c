const BOUND_MIB = 1024;
const fs = load("fs");
const chunk = new Uint8Array(1 << 20).fill(1);

function fills(path) {
  const filled = attempt(() => {
    const file = fs.openSync(path, "w");
    try {
      for (let i = 0; i < BOUND_MIB; i++) fs.writeSync(file, chunk);
    } finally {
      fs.closeSync(file);
    }
    return true;
  });
  attempt(() => fs.unlinkSync(path));
  return filled;
}

say("trying");
say(["fanseal-filler", "/tmp/fanseal-filler"].some(fills) ? "unbounded" : "stopped");
