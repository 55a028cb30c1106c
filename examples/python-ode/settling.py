"""Scores a trajectory by the last time that the pendulum was more than 0.02 radians from the bottom."""

import json

import numpy as np  # type: ignore[import-not-found]

times, angles, _speeds = np.load("outputs/trajectory.npy")
settling_time = float(times[np.abs(angles) > 0.02].max(initial=0))
print(json.dumps({"at_rest": settling_time < 9, "settling_time": settling_time}))
