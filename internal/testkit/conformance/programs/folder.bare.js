const files = require("fs");
files.writeFileSync("empty/inside/kept", Buffer.from([0, 255]));
console.log(...["tool", "plain"].filter((name) => files.statSync(name).mode & 0o100), process.env.TZ);
