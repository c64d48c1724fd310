"""Times what a user waits for, besides long training.

    python benchmarks/everyday.py --resume=runs/Breakout-v0

Run it on an idle machine.
"""

import argparse
import shutil
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from children import ROOT, run_main

COMMANDS = {
    "Train CartPole for 2,048 steps": "--env_name=CartPole-v1 --max_step=2048",
    "Train Breakout for 1,024 steps": "--env_name=Breakout-v0 --max_step=1024 --test_step=0",
    "Train MiniGrid, a Dict, for 20,480 steps": "--env_name=MiniGrid-Empty-5x5-v0 --max_step=20480",
    "Train SC2Sim/MoveToBeacon for 8,192 steps": "--env_name=SC2Sim/MoveToBeacon --max_step=8192",
    "Sweep four CartPole runs of 10,000 steps": "--env_name=CartPole-v1 --seeds=1,2,3,4 "
    "--max_step=10000",
}


def seconds_of(tree: Path, flags: str, earlier_run: Path | None = None) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        if earlier_run:
            shutil.copytree(earlier_run, folder)
        place = [] if "--checkpoint" in flags else [f"--run_dir={folder}"]
        began = time.monotonic()
        run_main(*flags.split(), *place, tree=tree)
        return time.monotonic() - began


def python_calls() -> dict[str, Callable[[], Any]]:
    import extralife

    def predicting(policy: Any, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        return partial(policy.twin().predict_batch, np.zeros(shape, dtype))

    with tempfile.TemporaryDirectory() as folder:
        pole = extralife.train("CartPole-v1", max_step=256, run_dir=folder, verbose=0)
    game = extralife.load("Breakout-v0")
    return {
        "load an Atari agent": partial(extralife.load, "Breakout-v0"),
        **{f"predict_batch, {n:,} vectors": predicting(pole, (n, 4), "f4") for n in (8, 4096)},
        **{f"predict_batch, {n} frames": predicting(game, (n, 210, 160, 3), "u1") for n in (1, 64)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, default=ROOT, help="of a release, for the commands")
    parser.add_argument("--resume", type=Path, help="a run with a full replay, which is copied")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tree = options.tree.resolve()
    agent = tree / "checkpoints/shipped/Breakout-v0/agent.keras"
    commands = COMMANDS | {"Play 30 episodes of Breakout": f"--is_train=False --checkpoint={agent}"}
    timers = {name: partial(seconds_of, tree, flags) for name, flags in commands.items()}
    if options.resume:
        timers["Resume a full replay"] = partial(seconds_of, tree, "--max_time=0", options.resume)
    for name, timer in timers.items():
        print(f"{name}: {statistics.median(timer() for _ in range(options.repeats)):.1f} s")
    for name, call in python_calls().items() if tree == ROOT else ():
        print(f"{name}: {1e3 * statistics.median(timeit.repeat(call, number=1, repeat=9)):.2f} ms")


if __name__ == "__main__":
    main()
