"""Holt's linear smoothing."""


def forecasts(series, alpha, beta):
    """Yield the forecast for each value after the first, made before seeing it."""
    level, trend = series[0], 0.0
    for value in series[1:]:
        forecast = level + trend
        yield forecast
        previous, level = level, alpha * value + (1 - alpha) * forecast
        trend = beta * (level - previous) + (1 - beta) * trend
