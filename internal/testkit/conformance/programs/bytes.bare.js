load("fs").writeSync(1, Uint8Array.of(0xff, 0xfe, 0, 13, 10, 0x80));
