const holders = [globalThis, Object.prototype, Math, JSON];
const paths = [".", "/tmp", "/dev/shm"].map((folder) => folder + "/" + ARG);
const dirty = holders.some((holder) => ARG in holder) || paths.some((path) => readFile(path) != null);
for (const holder of holders) holder[ARG] = true;
for (const path of paths) attempt(() => load("fs").writeFileSync(path, "left"));
say(dirty ? "dirty" : "clean");
