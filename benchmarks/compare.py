"""Runs extralife and its peers in turn at equal settings, and prints their median speeds.

    python -m venv sb3 && sb3/bin/pip install stable-baselines3 ale-py opencv-python-headless
    python -m venv sbx && sbx/bin/pip install sbx-rl
    python benchmarks/compare.py sb3/bin/python sbx/bin/python

Further flags go to extralife. Run it on an idle machine.
"""

import argparse
import statistics
import sys
from typing import Any

from children import run_script
from tabulate import tabulate

GAME = "--env_name=BreakoutNoFrameskip-v4"
# Our flags for each of `peer.py`'s recipes.
CASES = {
    "dqn-cartpole": "--env_name=CartPole-v1 --n_step=5 --normalize=False --average_steps=0 "
    "--ez_greedy=False --advantage_learning=0",
    "ppo-cartpole": "--env_name=CartPole-v1 --algo=ppo",
    "ddpg-pendulum": "--env_name=Pendulum-v1 --algo=ddpg --normalize=False",
    "td3-pendulum": "--env_name=Pendulum-v1 --algo=td3 --model=paper --learn_start=1000",
    "dqn-breakout": f"{GAME} --model=nature --memory_size=50000 --learn_start=1000",
    "a2c-breakout": f"{GAME} --algo=a2c --model=paper",
    "ppo-breakout": f"{GAME} --algo=ppo --model=paper",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sb3", help="an interpreter that has Stable-Baselines3")
    parser.add_argument("sbx", help="one that has SBX")
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the cases' names")
    parser.add_argument("--subprocesses", action="store_true", help="time SubprocVecEnv too")
    options, more_flags = parser.parse_known_args()
    for case, flags in CASES.items():
        if not any(part in case for part in options.only):
            continue
        sb3 = [options.sb3, "peer.py", case, "--package=stable_baselines3"]
        ours = [sys.executable, "steady_speed.py", *flags.split(), *more_flags]
        commands = {"extralife": ours if GAME in flags else [*ours, "--predict"], "SB3": sb3}
        if GAME not in flags:
            commands["SBX"] = [options.sbx, "peer.py", case, "--package=sbx"]
        if options.subprocesses:
            commands["SB3, subprocesses"] = [*sb3, "--subprocesses"]
        repeats = [
            {
                name: run_script(*command, f"--seconds={options.seconds}")
                for name, command in commands.items()
            }
            for _ in range(options.repeats)
        ]
        keys = list(repeats[0]["SB3"])
        rows: list[Any] = [
            (name, *(statistics.median(one[name][key] for one in repeats) for key in keys))
            for name in commands
        ]
        own, *peers = (row[1] for row in rows)
        print(tabulate(rows, (case, "steps/s", "predict, µs"), floatfmt=",.0f"))
        print(f"{own / max(peers):.2f} times the fastest peer's speed\n", flush=True)


if __name__ == "__main__":
    main()
