"""Lets go of a damped pendulum, and saves its trajectory: rows of time, angle and speed."""

from __future__ import annotations

import numpy as np  # type: ignore[import-not-found]
from scipy.integrate import solve_ivp  # type: ignore[import-untyped]

params: dict[str, float]  # fanseal fills this in


def slope(_time: float, state: list[float]) -> list[float]:
    angle, speed = state
    return [speed, -params["damping"] * speed - 9.81 * np.sin(angle)]


times = np.linspace(0, 10, 501)
solution = solve_ivp(slope, (0, 10), [params["angle"], 0], t_eval=times, rtol=1e-8, atol=1e-10)
np.save("trajectory.npy", np.vstack([solution.t, solution.y]))
