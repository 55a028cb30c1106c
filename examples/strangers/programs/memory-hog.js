const hoard = [];
for (;;) hoard.push(new Uint8Array(4 << 20).fill(1));
