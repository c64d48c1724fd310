"""The presets of SAC, DDPG and TD3."""

from typing import Any

_FAST: dict[str, Any] = dict(
    normalize=True,
    history_length=1,
    envs=8,
    steps_per_batch=32,
    memory_size=300_000,
    batch_size=128,
    train_frequency=2,
    learn_start=2_000,
    n_step=3,
    learning_rate=1e-3,
    min_reward=None,
    max_reward=None,
    max_step=1_000_000,
    test_step=20_000,
)
# Those of Fujimoto et al. (2018), for both DDPG and TD3.
_PAPER: dict[str, Any] = _FAST | dict(
    normalize=False,
    network="wide",
    envs=1,
    steps_per_batch=64,
    memory_size=1_000_000,
    batch_size=100,
    train_frequency=1,
    learn_start=10_000,
    n_step=1,
    tau=0.005,
    learning_rate_decay=1,
    max_grad_norm=None,
    test_step=5_000,
)
DDPG_PRESETS = {"fast": _FAST, "paper": _PAPER | dict(noise=0.1)}
TD3 = dict(twin_critics=True, policy_delay=2, target_noise=0.2)

SAC_PRESETS = {
    "fast": _FAST
    | dict(
        twin_critics=True,
        optimizer="muon",
        learning_rate=5e-4,
        learning_rate_decay=0.7,  # at the first rate, a walker's score swings
        envs=4,  # more would begin episodes too seldom for the policy to mend its first moves
        steps_per_batch=64,
        memory_size=500_000,
        batch_size=256,
        train_frequency=8,
        learn_start=8_000,
        policy_delay=2,
        tau=0.04,
        red_warm_up=0.25,
        average_steps=20_000,
        temperature=0.03,
        temperature_learning_rate=3e-3,
        target_entropy=-0.5,  # as in SimBa; at -1 and twice the rate, Hopper kept falling over
        max_step=2_000_000,
        test_step=50_000,
    ),
    # Haarnoja et al. (2018), table 1.
    "paper": _PAPER
    | dict(twin_critics=True, hidden_units=[256, 256], batch_size=256, learning_rate=3e-4),
}

ON_PICTURES = dict(
    network="small", hidden_units=None, history_length=3, memory_size=100_000, train_frequency=8
)
