"""Runs Stable-Baselines3 and extralife in turn, and prints their speeds and where our time goes.

    python -m venv sb3 && sb3/bin/pip install stable-baselines3 ale-py opencv-python-headless
    python benchmarks/compare.py sb3/bin/python

Run it on an idle machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
GAME = "--env_name=BreakoutNoFrameskip-v4"
# Our flags, and the algorithm of Stable-Baselines3 that has equal settings.
CASES = {
    "DQN, nature": ([GAME, "--model=nature", "--memory_size=50000"], "dqn"),
    "A2C, paper": ([GAME, "--algo=a2c", "--model=paper"], "a2c"),
    "PPO, paper": ([GAME, "--algo=ppo", "--model=paper"], "ppo"),
    "DDPG, fast": (["--env_name=Pendulum-v1", "--algo=ddpg"], "ddpg"),
    "TD3, paper": (["--env_name=Pendulum-v1", "--algo=td3", "--model=paper"], "td3"),
    "Default, Breakout-v0": (["--env_name=Breakout-v0"], None),
    "Default, Pong": (["--env_name=PongNoFrameskip-v4"], None),
}
PARTS = ("emulator", "acting", "sampling", "update", "other", "waiting")


def run(python: str, script: str, *arguments: str) -> Any:
    finished = subprocess.run([python, HERE / script, *arguments], capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{script} failed:\n{finished.stderr}")
    return json.loads(finished.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has Stable-Baselines3")
    parser.add_argument("--seconds", type=float, default=30, help="of each measurement")
    parser.add_argument("--repeats", type=int, default=1, help="the median is printed")
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    options = parser.parse_args()
    seconds = f"--seconds={options.seconds}"
    print(f"{'steps/s':<22}{'SB3':>6}{'ours':>7}{'ratio':>7}", *(f"{part:>9}" for part in PARTS))
    for name, (flags, algo) in CASES.items():
        if options.only not in name:
            continue
        theirs, ours = [], []
        for _ in range(options.repeats):
            if algo:
                theirs.append(
                    run(options.python, "baselines3.py", algo, flags[0], seconds)["speed"]
                )
            ours.append(run(sys.executable, "time_spent.py", seconds, *flags))
        speed = statistics.median(one["speed"] for one in ours)
        baseline = statistics.median(theirs) if theirs else None
        row = (
            f"{baseline:6.0f}{speed:7.0f}{speed / baseline:7.2f}" if baseline else f"{speed:13.0f}"
        )
        shares = (statistics.median(one["shares"][part] for one in ours) for part in PARTS)
        print(f"{name:<22}{row:<20}", *(f"{share:9.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
