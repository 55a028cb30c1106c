"""The error of a straight line through noisy points, and its gradient."""

from __future__ import annotations

import random


def points(seed: int) -> list[tuple[float, float]]:
    noise = random.Random(seed)
    return [(i / 10, 3 * i / 10 - 1 + noise.uniform(-0.2, 0.2)) for i in range(-10, 11)]


def loss(weights: list[float], data: list[tuple[float, float]]) -> float:
    errors = [weights[0] * x + weights[1] - y for x, y in data]
    return sum(error * error for error in errors) / len(data)


def gradient(weights: list[float], data: list[tuple[float, float]]) -> list[float]:
    errors = [(x, weights[0] * x + weights[1] - y) for x, y in data]
    return [2 * sum(x * error for x, error in errors) / len(data), 2 * sum(error for _, error in errors) / len(data)]
