say(load("fs").readFileSync(ARG, "hex"));
