import numpy as np


def simulate(seed: int) -> float:
    """Follows 256 noisy, damped pendulums, in about 5 ms."""
    random = np.random.default_rng(seed)
    angle, speed = random.normal(size=256), np.zeros(256)
    for _ in range(400):
        speed += 0.01 * (random.normal(size=256) - np.sin(angle) - 0.1 * speed)
        angle += 0.01 * speed
    return float(np.mean(speed**2 / 2 - np.cos(angle)))
