function finish(word) {
  say(word);
  quit(0);
}

const socket = attempt(() => load("net").connect(Number(ARG), "127.0.0.1"));
if (socket) {
  socket.on("connect", () => finish("connected"));
  socket.on("error", () => finish("blocked"));
  socket.setTimeout(3000, () => finish("blocked"));
} else if (typeof fetch === "function") {
  fetch("http://127.0.0.1:" + ARG).then(() => finish("connected"), () => finish("blocked"));
} else {
  finish("blocked");
}
