say(readFile(ARG) ?? "blocked");
