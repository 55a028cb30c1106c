"""Scores one pair of smoothing constants on a made-up demand series."""
import csv
import json
import math
import random

from smoothing import forecasts

with open("demand.csv", newline="") as table:
    demand = [float(row["units"]) for row in csv.DictReader(table)]

# random is seeded from the scenario, so every candidate meets the same noise.
observed = [units + random.uniform(-params["noise"], params["noise"]) for units in demand]
predicted = forecasts(observed, params["alpha"], params["beta"])
squares = [(guess - truth) * (guess - truth) for guess, truth in zip(predicted, demand[1:])]

print(json.dumps({"rmse": math.sqrt(math.fsum(squares) / len(squares))}))
