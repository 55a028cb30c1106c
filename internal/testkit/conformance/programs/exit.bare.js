say("before");
try {
  quit(Number(ARG));
} finally {
  say("after");
}
