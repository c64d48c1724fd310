"""Makes a run's last agent a shipped one, with its command, score and curve, and redraws the plot.

python benchmarks/ship.py runs/pong "python main.py --env_name=PongNoFrameskip-v4 --max_time=8m"
"""

import argparse
import json
import math
import shutil
from pathlib import Path

from children import ROOT, run_main
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from extralife import shipped
from rlcore.storage import agent_file, run_folder

_COLUMNS = 4


def curve_of(run: Path) -> str:
    events = EventAccumulator(str(run), {"tensors": 0}).Reload()
    seconds, scores = (
        {event.step: float(make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)}
        for tag in ("training/seconds", "training/recent_score")
    )
    rows = (f"{step},{seconds[step]:.0f},{scores[step]:.1f}\n" for step in sorted(scores))
    return "step,seconds,score\n" + "".join(rows)


def ship(run: Path, command: str) -> None:
    agent = agent_file.read(run / run_folder.LAST)
    played = run_main(f"--checkpoint={agent.path}", "--is_train=False")
    about = {"command": command, "step": agent.step, "games": len(played["scores"])}
    about |= {key: played[key] for key in ("mean_score", "interval", "protocol")}
    folder = shipped.folder_of(agent.settings["env_name"])
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(agent.path, folder / shipped.AGENT)
    (folder / shipped.CURVE).write_text(curve_of(run))
    (folder / shipped.ABOUT).write_text(json.dumps(about, indent=2) + "\n")


def plot() -> None:
    folders = sorted(path.parent for path in shipped.HOME.rglob(shipped.CURVE))
    rows = math.ceil(len(folders) / _COLUMNS)
    figure = Figure(figsize=(2.9 * _COLUMNS, 2.4 * rows), layout="constrained")
    for number, folder in enumerate(folders, start=1):
        axes = figure.add_subplot(rows, _COLUMNS, number)
        curve = shipped.read_curve(folder)
        protocol = json.loads((folder / shipped.ABOUT).read_bytes())["protocol"]
        axes.plot(curve["seconds"] / 60, curve["score"])
        label = "simulator score" if protocol["simulator"] else "score"
        axes.set(title=protocol["env_name"], xlabel="minutes", ylabel=f"{label} in training")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.savefig(ROOT / "docs" / "learning.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("command", help="what trained it")
    options = parser.parse_args()
    ship(options.run, options.command)
    plot()


if __name__ == "__main__":
    main()
