"""Compares the speed of two built-in networks with the same layers given through `--network`.

    python benchmarks/own_network.py

Run it on an idle machine.
"""

import argparse
import statistics
import sys
from typing import Any

from children import run_script

# The flags of each case, and the function below that rebuilds its network.
CASES = {
    "mlp": "--env_name=CartPole-v1",
    "nature": "--env_name=Breakout-v0 --model=nature --memory_size=50000 --learn_start=200",
}


def mlp(x: Any) -> Any:
    from keras import layers

    x = layers.Dense(128)(layers.Dense(128, "relu")(x))
    return layers.ReLU()(layers.LayerNormalization()(x))


def nature(x: Any) -> Any:
    from keras import layers

    for filters, size, stride in ((32, 8, 4), (64, 4, 2), (64, 3, 1)):
        x = layers.Conv2D(filters, size, stride, activation="relu")(x)
    return layers.Dense(512, "relu")(layers.Flatten()(x))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for name, flags in CASES.items():
        command = [
            sys.executable,
            "steady_speed.py",
            f"--seconds={options.seconds}",
            *flags.split(),
        ]
        ratios = [
            run_script(*command, f"--network=own_network:{name}")["speed"]
            / run_script(*command)["speed"]
            for _ in range(options.repeats)
        ]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"{name}: {statistics.median(ratios):.2f} of the built-in speed ({each})", flush=True)


if __name__ == "__main__":
    main()
