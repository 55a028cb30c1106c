for (;;) console.error("flood");
