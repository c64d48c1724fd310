"""Trains a `paper` preset, or SBX with the same paper's settings, and prints its last score.

    python benchmarks/faithful.py Hopper-v5 ppo 1000000
    sbx/bin/python benchmarks/faithful.py HalfCheetah-v5 sac 60000 --sbx

`defaults.py` says how to install SBX. The score is the mean of 20 greedy episodes.
"""

import argparse
import tempfile
from typing import Any

import numpy as np

_EPISODES = 20


def train_ours(env_name: str, algo: str, steps: int, seed: int) -> list[float]:
    import extralife

    with tempfile.TemporaryDirectory() as folder:
        run: Any = dict(run_dir=folder, random_seed=seed, stop_step=steps, test_step=0, verbose=0)
        policy = extralife.train(env_name, algo=algo, model="paper", **run)
    return list(extralife.evaluate(policy, None, _EPISODES).scores)


def train_sbx(env_name: str, algo: str, steps: int, seed: int) -> list[float]:
    import sbx
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.noise import NormalActionNoise

    envs = make_vec_env(env_name, seed=seed)
    zeros = np.zeros(envs.action_space.shape)
    settings = {
        "ppo": {},
        "sac": dict(learning_starts=10_000),
        "td3": dict(
            learning_starts=10_000,
            learning_rate=1e-3,
            batch_size=100,
            action_noise=NormalActionNoise(zeros, zeros + 0.1),
            policy_kwargs=dict(net_arch=[400, 300]),
        ),
    }[algo]
    model = getattr(sbx, algo.upper())("MlpPolicy", envs, seed=seed, **settings).learn(steps)
    fresh = make_vec_env(env_name, _EPISODES, seed + 1)
    return list(evaluate_policy(model, fresh, _EPISODES, return_episode_rewards=True)[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("env_name")
    parser.add_argument("algo", choices=("ppo", "sac", "td3"))
    parser.add_argument("steps", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sbx", action="store_true")
    options = parser.parse_args()
    train = train_sbx if options.sbx else train_ours
    scores = train(options.env_name, options.algo, options.steps, options.seed)
    print(f"{np.mean(scores):,.0f}, with a deviation of {np.std(scores):,.0f}")


if __name__ == "__main__":
    main()
