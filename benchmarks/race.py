"""Plots score against minutes on Atari, beside Stable-Baselines3 with the RL Zoo's settings.

    python benchmarks/race.py sb3/bin/python --minutes=5

`compare.py` says how to install Stable-Baselines3. Run it on an idle machine.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
from children import ROOT, run_main, run_script
from matplotlib.figure import Figure
from ship import curve_of

_RECENT = 30  # episodes, as in our own training score


def our_curve(game: str, minutes: float, run: Path | None) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        if run is None:
            flags = f"--env_name={game}", f"--max_time={60 * minutes}", f"--run_dir={scratch}"
            run_main(*flags)
        rows = io.StringIO(curve_of(run or Path(scratch)))
    return np.loadtxt(rows, delimiter=",", skiprows=1, usecols=(1, 2))


def peers_curve(python: str, algorithm: str, game: str, minutes: float) -> np.ndarray:
    report = run_script(python, "zoo_atari.py", algorithm, game, 60 * minutes)
    print(f"Stable-Baselines3's {algorithm} made {report['step']:,} steps.")
    seconds, scores = np.transpose(report["episodes"])
    recent = [scores[max(end - _RECENT, 0) : end].mean() for end in range(1, len(scores) + 1)]
    return np.column_stack([seconds, recent])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sb3", help="an interpreter that has Stable-Baselines3")
    parser.add_argument("--game", default="PongNoFrameskip-v4", help="a NoFrameskip id")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--run", type=Path, help="a finished run of ours, in place of a new one")
    options = parser.parse_args()
    curves = {"extralife": our_curve(options.game, options.minutes, options.run)}
    for algorithm in ("DQN", "PPO"):
        curve = peers_curve(options.sb3, algorithm, options.game, options.minutes)
        curves[f"Stable-Baselines3 {algorithm}"] = curve
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for (name, curve), style in zip(curves.items(), ("-", "-", "--"), strict=True):
        seconds, scores = curve[curve[:, 0] <= 60 * options.minutes].T
        axes.plot(seconds / 60, scores, style, label=name)
        print(f"{name}: a training score of {scores[-1]:.1f}")
    axes.set(title=options.game, xlabel="minutes", ylabel="score in training")
    axes.set_xlim(0, options.minutes)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(ROOT / "docs" / "race.png", dpi=110)


if __name__ == "__main__":
    main()
