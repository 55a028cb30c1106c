// Runs one module on node's WASI, with the clock, the random bytes and the work
// folder that it would meet in internal/engine/wasi. A call of main follows.
"use strict";
const fs = require("fs"), path = require("path");

const TICK = 1000n, EPOCH = 946684800000000000n;
const NO_ACCESS = 2, BAD_FD = 8, FAULT = 21, INVALID = 28, NO_SYSCALL = 52, NOT_PERMITTED = 63, READ_ONLY = 69;
const WORK_FD = 3, LARGE_FD = 4;
const UNLOADABLE = 126, TRAP = 134;

let memory;
const view = (at, size) => Buffer.from(memory.buffer, at >>> 0, size >>> 0);

function clockImports() {
  let now = 0n;
  const read = (id) => BigInt.asUintN(64, id === 0 ? EPOCH + now : now);
  function answer(id, at, value) {
    if (id >>> 0 >= 4) return INVALID;
    view(at, 8).writeBigUInt64LE(value);
    return 0;
  }
  function wait(subscription) {
    if (subscription[8] !== 0) return 0n;
    const timeout = subscription.readBigUInt64LE(24), left = timeout - read(subscription.readUInt32LE(16));
    if (!(subscription[40] & 1)) return timeout;
    return left > 0n ? left : 0n;
  }
  return {
    clock_res_get: (id, at) => answer(id, at, TICK),
    clock_time_get(id, _, at) {
      now += TICK;
      return answer(id, at, read(id));
    },
    poll_oneoff(input, output, count, countAt) {
      if (count <= 0 || count > 65536) return INVALID;
      const all = Array.from({ length: count }, (_, i) => Buffer.from(view(input + 48 * i, 48)));
      const least = all.map(wait).reduce((a, b) => (a < b ? a : b));
      const due = all.filter((subscription) => wait(subscription) === least);
      now += least;
      due.forEach((subscription, i) => {
        const event = view(output + 32 * i, 32).fill(0);
        subscription.copy(event, 0, 0, 8);
        event[10] = subscription[8];
      });
      view(countAt, 4).writeUInt32LE(due.length);
      return 0;
    },
  };
}

function randomImports(key) {
  let cipher;
  return {
    random_get(at, size) {
      cipher ??= require("crypto").createCipheriv("aes-256-ctr", Buffer.from(key, "base64"), Buffer.alloc(16));
      const buffer = view(at, size).fill(0);
      cipher.update(buffer).copy(buffer);
      return 0;
    },
  };
}

// The work folder has no links and no times, and lists its names in order.
function fileImports(own, largeFolder) {
  const paths = new Map([[WORK_FD, "."]]), listings = new Map();
  function settle(errno, at) {
    if (errno === 0) view(at + 40, 24).fill(0);
    return errno;
  }
  const pathOf = (parent, at, size) => path.join(paths.get(parent) ?? ".", view(at, size).toString());
  // A large file is a link out of the work folder, which node will not follow. So the call is
  // made in the link's own folder, with a name that borrows the start of the memory.
  function following(call, parent, flags, nameAt, nameSize, ...rest) {
    if (/^(\.\.)?\//.test(path.normalize(view(nameAt, nameSize).toString()) + "/")) return NOT_PERMITTED;
    let name;
    try {
      if (largeFolder) name = Buffer.from(path.relative(largeFolder, fs.readlinkSync(pathOf(parent, nameAt, nameSize))));
    } catch {
      // It is no link.
    }
    if (!name) return call(parent, flags, nameAt, nameSize, ...rest);
    const borrowed = view(0, name.length), before = Buffer.from(borrowed);
    name.copy(borrowed);
    const errno = call(LARGE_FD, flags, 0, name.length, ...rest);
    before.copy(borrowed);
    return errno === NO_ACCESS ? READ_ONLY : errno;
  }
  function list(folder) {
    const names = fs.readdirSync(folder, "buffer").sort(Buffer.compare);
    return [Buffer.from("."), Buffer.from(".."), ...names].map((name, i) => {
      const stat = fs.statSync(Buffer.concat([Buffer.from(folder + "/"), name]), { bigint: true }), entry = Buffer.alloc(24);
      entry.writeBigUInt64LE(BigInt(i + 1));
      entry.writeBigUInt64LE(stat.ino, 8);
      entry.writeUInt32LE(name.length, 16);
      entry[20] = stat.isDirectory() ? 3 : 4;
      return Buffer.concat([entry, name]);
    });
  }
  return {
    path_link: () => NO_SYSCALL,
    path_symlink: () => NO_SYSCALL,
    proc_raise: () => NO_SYSCALL,
    fd_prestat_get: (fd, at) => (fd === WORK_FD ? own.fd_prestat_get(fd, at) : BAD_FD),
    fd_filestat_get: (fd, at) => settle(own.fd_filestat_get(fd, at), at),
    path_filestat_get: (...args) => settle(following(own.path_filestat_get, ...args), args[4]),
    path_open(...args) {
      const name = pathOf(args[0], args[2], args[3]), errno = following(own.path_open, ...args);
      if (errno === 0) paths.set(view(args[8], 4).readInt32LE(), name);
      return errno;
    },
    fd_readdir(fd, at, size, cookie, sizeAt) {
      try {
        if (cookie === 0n || !listings.has(fd)) listings.set(fd, list(paths.get(fd)));
      } catch {
        return own.fd_readdir(fd, at, size, cookie, sizeAt);
      }
      const buffer = view(at, size), listing = listings.get(fd);
      let used = 0;
      for (let i = Number(cookie); i in listing && used < buffer.length; i++) used += listing[i].copy(buffer, used);
      view(sizeAt, 4).writeUInt32LE(used);
      return 0;
    },
  };
}

// guarded answers a pointer outside the memory with an error, as WASI does.
const guarded = (call) => (...args) => {
  try {
    return call(...args);
  } catch (error) {
    if (error.code === "ERR_BUFFER_OUT_OF_BOUNDS") return FAULT;
    throw error;
  }
};

function main(order) {
  // The module must not find this file.
  fs.rmSync(__filename);
  if (fs.readdirSync(__dirname).length === 0) fs.rmdirSync(__dirname);
  process.removeAllListeners("warning");
  // Some releases of node crash when a collection meets one of these calls.
  require("v8").setFlagsFromString("--no-turbo-fast-api-calls");

  const env = Object.create(null);
  for (const pair of order.env ?? []) env[pair.split("=", 1)[0]] = pair.replace(/^[^=]*=?/, "");
  const preopens = { "/": ".", ...(order.largeFolder && { "/large": order.largeFolder }) };
  const wasi = new (require("wasi").WASI)({ version: "preview1", args: order.args, env, preopens, returnOnExit: true });
  const imports = { ...wasi.wasiImport };
  const ours = { ...clockImports(), ...randomImports(order.noiseKey), ...fileImports(wasi.wasiImport, order.largeFolder) };
  for (const [name, call] of Object.entries(ours)) imports[name] = guarded(call);

  const isOver = () => memory?.buffer.byteLength > order.memoryBytes;
  let code;
  try {
    const instance = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(order.module)), { wasi_snapshot_preview1: imports });
    if (typeof instance.exports._start !== "function") throw new Error("it exports no _start");
    memory = instance.exports.memory;
    if (!isOver()) code = wasi.start(instance) & 255;
  } catch (error) {
    fs.writeSync(2, memory ? `${error.stack}\n` : `${order.module} cannot run: ${error.message}\n`);
    code = memory ? TRAP : UNLOADABLE;
  }
  // V8 would not say that it had refused to grow the memory, so the limit is applied afterwards.
  if (isOver()) {
    fs.writeSync(2, order.overMemory);
    code = 1;
  }
  process.exit(code);
}

