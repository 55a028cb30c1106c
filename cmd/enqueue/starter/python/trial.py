"""One trial: a PI controller heats a room to 20 degrees through a noisy sensor."""

from __future__ import annotations

import json
import random

params: dict[str, float]  # fanseal fills this in
TARGET = 20
MINUTES = 240

temperature, integral, total_error = 15.0, 0.0, 0.0
for _ in range(MINUTES):
    error = TARGET - temperature + random.uniform(-0.1, 0.1)
    integral += error
    heat = min(1, max(0, params["kp"] * error + params["ki"] * integral))
    temperature += 0.8 * heat - 0.02 * (temperature - params["outside"])
    total_error += abs(TARGET - temperature)

# The last line of output is the trial's metrics, as JSON.
print(json.dumps({"comfortable": abs(TARGET - temperature) < 0.25, "error": total_error / MINUTES}))
