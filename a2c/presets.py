"""The presets of A2C, PPO and REINFORCE, as departures from the defaults of `a2c.config`.

Each table maps a kind of environment to what the algorithms share there, and to what each adds.
"""

from typing import Any

Preset = dict[str, dict[str, dict[str, Any]]]

_RAW_REWARDS = dict(min_reward=None, max_reward=None)
_ONE_STEP = dict(epochs=1, batch_size=None)
_FAST_ON_PICTURES: dict[str, dict[str, Any]] = {
    "all": dict(overlap=True, learning_rate=7e-4, learning_rate_decay=0.9),
    "ppo": dict(steps_per_batch=64, epochs=3, batch_size=256, value_loss_weight=1),
    "a2c": _ONE_STEP | dict(steps_per_batch=5),
    "reinforce": dict(envs=16, steps_per_batch=32, epochs=1, batch_size=512),
}
FAST: Preset = {
    "atari": _FAST_ON_PICTURES | {"all": _FAST_ON_PICTURES["all"] | dict(preprocessing="bilinear")},
    "pixels": _FAST_ON_PICTURES
    | {"all": _FAST_ON_PICTURES["all"] | _RAW_REWARDS | dict(envs=16, test_step=25_000)},
    "vector": {
        "all": _RAW_REWARDS
        | dict(
            network="mlp",
            history_length=1,
            envs=16,
            discount=0.98,
            entropy_weight=1e-3,
            learning_rate=1e-3,
            learning_rate_decay=0.9,
            learning_rate_decay_step=50_000,
            greedy=True,
            max_step=1_000_000,
            test_step=25_000,
            test_episodes=30,
        ),
        "ppo": dict(steps_per_batch=64, epochs=8, batch_size=256, learning_rate=3e-4),
        "a2c": _ONE_STEP | dict(steps_per_batch=16),
        "reinforce": _ONE_STEP | dict(steps_per_batch=64, learning_rate=3e-4),
    },
    "sc2": {
        "all": _RAW_REWARDS
        | dict(
            network="unet",
            history_length=1,
            overlap=True,
            discount=0.97,
            entropy_weight=3e-3,
            learning_rate=1e-3,
            test_step=100_000,
        ),
        "ppo": dict(steps_per_batch=16, epochs=2, batch_size=128, gae_lambda=0.9),
        "a2c": _ONE_STEP | dict(steps_per_batch=8),
        "reinforce": dict(steps_per_batch=16, epochs=1, batch_size=512),
    },
}

_PLAIN = dict(normalize=False, learning_rate_decay=1, max_grad_norm=0.5)
_A2C = _ONE_STEP | dict(
    optimizer="rmsprop", learning_rate=7e-4, gae_lambda=1, normalize_advantages=False
)
_NATURE_SCREENS = _PLAIN | dict(network="nature", screen_height=84, screen_width=84)
_PAPER_ON_PICTURES: dict[str, dict[str, Any]] = {
    "all": _NATURE_SCREENS,
    "ppo": dict(
        envs=8,
        steps_per_batch=128,
        epochs=4,
        batch_size=256,
        clip_range=0.1,
        learning_rate=2.5e-4,
        value_loss_weight=1,
    ),
    "a2c": _A2C | dict(envs=16, steps_per_batch=5),
    "reinforce": dict(envs=8, steps_per_batch=128, epochs=1, batch_size=512, learning_rate=2.5e-4),
}
PAPER: Preset = {
    "atari": _PAPER_ON_PICTURES,
    "pixels": _PAPER_ON_PICTURES | {"all": _NATURE_SCREENS | _RAW_REWARDS},
    "vector": {
        "all": FAST["vector"]["all"] | _PLAIN | dict(discount=0.99, entropy_weight=0),
        "ppo": dict(envs=1, steps_per_batch=2048, epochs=10, batch_size=64, learning_rate=3e-4),
        "a2c": _A2C | dict(steps_per_batch=5),
        "reinforce": FAST["vector"]["reinforce"],
    },
    # pysc2-rl-agents' defaults.
    "sc2": {
        "all": _RAW_REWARDS
        | _PLAIN
        | dict(
            network="fully_conv",
            layout="full",
            history_length=1,
            entropy_weight=1e-3,
            max_grad_norm=1,
            max_step=600_000_000,
        ),
        "ppo": dict(epochs=2, batch_size=128, learning_rate=2.5e-4),
        "a2c": _A2C,
        "reinforce": dict(epochs=1, batch_size=512, learning_rate=2.5e-4),
    },
}
PRESETS = {"fast": FAST, "paper": PAPER}


def preset_values(algo: str, model: str, kind: str) -> dict[str, Any]:
    table = PRESETS[model][kind]
    return {"algo": algo, "model": model, **table["all"], **table[algo]}
