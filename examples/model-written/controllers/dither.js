// Math.random is seeded, so both copies meet the same noise.
const control = ({ theta }) => 15 * theta + 4 * (Math.random() - 0.5);
