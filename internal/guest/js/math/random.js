// Math.random as the generator sfc32, seeded from the JSON text of the trial's
// scenario and seed. Each number takes 53 bits from two draws.
function seededRandom(noise) {
  let a = 1, b = 2, c = 3, counter = 1;
  function draw() {
    const out = a + b + counter | 0;
    counter = counter + 1 | 0;
    a = b ^ b >>> 9;
    b = c + (c << 3) | 0;
    c = (c << 21 | c >>> 11) + out | 0;
    return out;
  }
  for (let i = 0; i < noise.length; i++) {
    a ^= noise.charCodeAt(i);
    draw();
    draw();
  }
  for (let i = 0; i < 16; i++) draw();
  return () => ((draw() >>> 5) * 67108864 + (draw() >>> 6)) / 9007199254740992;
}

const random = /* @__PURE__ */ (() => seededRandom($fanseal.noise))();
