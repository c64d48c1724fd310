"""Trains on six Atari games for a fixed time each, and prints the scores of the last agents.

    python benchmarks/atari_panel.py --max_time=4m

Further flags go to the training command. Run it on an idle machine.
"""

import argparse
import tempfile
from pathlib import Path

from children import ROOT, run_main

GAMES = (
    "Breakout-v0",
    "PongNoFrameskip-v4",
    *(f"ALE/{game}-v5" for game in ("SpaceInvaders", "Seaquest", "Assault", "MsPacman")),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=GAMES)
    parser.add_argument("--episodes", type=int, default=30, help="to play afterwards")
    parser.add_argument("--tree", type=Path, default=ROOT, help="of a release")
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in, or to resume")
    options, flags = parser.parse_known_args()
    tree = options.tree.resolve()
    for game in options.games:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, game)
            trained = run_main(f"--env_name={game}", f"--run_dir={folder}", *flags, tree=tree)
            play = f"--checkpoint={folder / 'last.keras'}", f"--n_episode={options.episodes}"
            played = run_main("--is_train=False", *play, tree=tree)
        low, high = played["interval"]
        print(
            f"{game}: {trained['step']:,} steps in {trained['seconds']:.0f} s, "
            f"{played['mean_score']:,.1f} ({low:,.1f} to {high:,.1f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
