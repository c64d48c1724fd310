"""Trains on environments that others wrote, with default settings, and scores random play too.

pip install MinAtar highway-env gymnasium-robotics
python benchmarks/other_environments.py
"""

import argparse
import importlib
import statistics
import tempfile
from typing import Any

import gymnasium

import extralife

# The module that registers each, and its settings.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "MinAtar/Breakout-v1": ("minatar.gym", dict(max_step=100_000)),
    "highway-fast-v0": ("highway_env", dict(max_step=8_000, ep_end_t=4_000)),
    "PointMaze_UMazeDense-v3": ("gymnasium_robotics", dict(algo="ddpg", max_step=50_000)),
}


def random_score(env_name: str, episodes: int) -> float:
    env, scores = gymnasium.make(env_name), []
    env.action_space.seed(0)
    for seed in range(episodes):
        env.reset(seed=seed)
        score, is_over = 0.0, False
        while not is_over:
            _, reward, *endings, _ = env.step(env.action_space.sample())
            score, is_over = score + float(reward), any(endings)
        scores.append(score)
    return statistics.fmean(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the environments whose ids hold this")
    parser.add_argument("--episodes", type=int, default=30)
    options = parser.parse_args()
    for env_name, (module, settings) in CASES.items():
        if options.only not in env_name:
            continue
        package = importlib.import_module(module)
        if env_name not in gymnasium.registry:  # importing MinAtar does not register it
            package.register_envs()
        with tempfile.TemporaryDirectory() as folder:
            policy = extralife.train(env_name, run_dir=folder, test_step=0, verbose=0, **settings)
        trained, random = (
            extralife.evaluate(policy, n_episode=options.episodes),
            random_score(env_name, options.episodes),
        )
        print(f"{env_name}, {policy.config.algo}: {trained}; random play {random:.2f}", flush=True)


if __name__ == "__main__":
    main()
