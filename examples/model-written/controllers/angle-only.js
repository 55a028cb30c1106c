// Holds the pole up, and lets the cart drift off the track.
const control = ({ theta, omega }) => 40 * theta + 6 * omega;
