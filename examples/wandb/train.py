"""Fits a line by gradient descent. It is written for W&B, and knows nothing of fanseal."""

import line
import wandb

with wandb.init(project="line", config={"epochs": 5, "optimizer": {"lr": 0.01, "momentum": 0.0}, "data_seed": 1}) as run:
    training, validation = line.points(run.config.data_seed), line.points(run.config.data_seed + 1)
    optimizer = wandb.config["optimizer"]
    weights, velocity = [0.0, 0.0], [0.0, 0.0]
    for epoch in range(wandb.config.epochs):
        velocity = [optimizer["momentum"] * v + g for v, g in zip(velocity, line.gradient(weights, training))]
        weights = [w - optimizer["lr"] * v for w, v in zip(weights, velocity)]
        wandb.log({"epoch": epoch, "train/loss": line.loss(weights, training), "val/loss": line.loss(weights, validation)})
    print("the slope is", round(weights[0], 3))
