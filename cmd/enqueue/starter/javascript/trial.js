// One trial: a PI controller heats a room to 20 degrees through a noisy sensor.
const { kp, ki, outside } = params;
const target = 20;
const minutes = 240;

let temperature = 15;
let integral = 0;
let totalError = 0;
for (let minute = 0; minute < minutes; minute++) {
  const error = target - temperature + (Math.random() - 0.5) * 0.2;
  integral += error;
  const heat = Math.min(1, Math.max(0, kp * error + ki * integral));
  temperature += 0.8 * heat - 0.02 * (temperature - outside);
  totalError += Math.abs(target - temperature);
}

// The last line of output is the trial's metrics, as JSON.
console.log(JSON.stringify({
  comfortable: Math.abs(target - temperature) < 0.25,
  error: totalError / minutes,
}));
