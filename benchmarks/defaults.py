"""Trains with nothing but --env_name and a time limit, and prints the scores of the last agents.

    pip install "gymnasium[box2d,mujoco]"
    python benchmarks/defaults.py
    python benchmarks/defaults.py --tasks Taxi CartPole --seeds 1

Given a peer's interpreter, it prints instead the time to reach each score, for extralife's defaults
and for that peer with the RL Zoo's tuned settings:

    python -m venv sbx && sbx/bin/pip install sbx-rl "gymnasium[box2d,mujoco]"
    python benchmarks/defaults.py --sbx=sbx/bin/python --sb3=sbx/bin/python

Run it on an idle machine. The first table takes two and a half hours.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

from children import run_main, run_script
from tabulate import tabulate
from zoo import RECIPES


class Task(NamedTuple):
    env_name: str
    score: float
    minutes: int


TASKS = (
    Task("CartPole-v1", 475, 1),
    Task("Acrobot-v1", -90, 1),
    Task("MountainCar-v0", -115, 1),
    Task("Taxi-v4", 7.5, 1),
    Task("FrozenLake-v1", 0.7, 1),
    Task("Pendulum-v1", -200, 1),
    Task("MountainCarContinuous-v0", 90, 1),
    Task("LunarLander-v3", 230, 2),
    Task("LunarLanderContinuous-v3", 230, 2),
    Task("BipedalWalker-v3", 280, 10),
    Task("Hopper-v5", 2_500, 15),
    Task("HalfCheetah-v5", 7_000, 15),
)
# Luck moves these tasks' scores by more than the margin between the target and the best policy.
_EPISODES = {"Taxi-v4": 1_000, "FrozenLake-v1": 1_000}
_USUAL_EPISODES = 100


def last_score(task: Task, seed: int, time_share: float) -> tuple[float, int]:
    """Return the mean score of `last.keras`, and the steps that it was trained for."""
    env = f"--env_name={task.env_name}"
    limit = f"--max_time={60 * task.minutes * time_share}"
    episodes = f"--n_episode={_EPISODES.get(task.env_name, _USUAL_EPISODES)}"
    with tempfile.TemporaryDirectory() as folder:
        trained = run_main(env, f"--run_dir={folder}", f"--random_seed={seed}", limit)
        played = run_main(env, "--is_train=False", f"--checkpoint={folder}/last.keras", episodes)
    return played["mean_score"], trained["step"]


def score_row(task: Task, options: argparse.Namespace) -> dict[str, str]:
    runs = [last_score(task, seed, options.time_share) for seed in options.seeds]
    scores, steps = zip(*runs, strict=True)
    return {
        "Task": task.env_name,
        "Minutes": f"{task.minutes * options.time_share:g}",
        "Target": f"{task.score:,g}",
        "Median": f"{statistics.median(scores):,.4g}",
        "Reached": "yes" if statistics.median(scores) >= task.score else "no",
        "Each seed": ", ".join(f"{score:.4g}" for score in scores),
        "Steps": f"{statistics.median(steps):,.0f}",
    }


def contenders(task: Task, options: argparse.Namespace) -> Iterator[tuple[str, list[str]]]:
    """Yield each one's interpreter, and its package with any algorithm. Ours comes first."""
    yield sys.executable, ["extralife"]
    for algo, recipe in RECIPES[task.env_name].items():
        if options.sb3:
            yield options.sb3, ["stable_baselines3", algo]
        if options.sbx and not recipe.settings.get("use_sde"):  # which SBX lacks
            yield options.sbx, ["sbx", algo]


def time_rows(task: Task, options: argparse.Namespace) -> Iterator[dict[str, str]]:
    limit, ours = 60 * task.minutes * options.time_share * options.patience, None

    def shown(seconds: float) -> str:
        return f"{seconds:.0f}" if seconds < math.inf else "not reached"

    for python, who in contenders(task, options):
        command = python, "time_to_score.py", task.env_name, *who, f"--score={task.score}"
        times = [
            run_script(*command, f"--seed={seed}", f"--limit={limit}", f"--started={time.time()}")
            or math.inf
            for seed in options.seeds
        ]
        median = statistics.median(times)
        ours = ours or median
        yield {
            "Task": task.env_name,
            "Target": f"{task.score:,g}",
            "Trained by": " ".join(who),
            "Median seconds": shown(median),
            "Times ours": f"{median / ours:.1f}" if max(median, ours) < math.inf else "",
            "Each seed": ", ".join(map(shown, times)),
        }


def main() -> None:
    names = {task.env_name.split("-")[0]: task for task in TASKS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", choices=names, default=list(names), metavar="TASK")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--time_share", type=float, default=1, help="of each task's minutes")
    parser.add_argument("--sb3", help="an interpreter that has Stable-Baselines3")
    parser.add_argument("--sbx", help="one that has SBX")
    parser.add_argument(
        "--patience", type=float, default=3, help="wait for a score this many times the minutes"
    )
    options = parser.parse_args()
    tasks = [names[name] for name in options.tasks]
    if options.sb3 or options.sbx:
        if not (tasks := [task for task in tasks if task.env_name in RECIPES]):
            parser.error(f"The peers are timed only on {', '.join(RECIPES)}.")
        rows = (row for task in tasks for row in time_rows(task, options))
    else:
        rows = (score_row(task, options) for task in tasks)
    table = []
    for row in rows:
        print(*row.values(), sep=" | ", file=sys.stderr, flush=True)  # as progress
        table.append(row)
    print(tabulate(table, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
