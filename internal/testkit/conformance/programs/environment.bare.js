say(attempt(() => JSON.stringify(process.env)));
say(attempt(() => JSON.stringify(std.getenviron())));
say(readFile("/proc/self/environ"));
say("listed");
