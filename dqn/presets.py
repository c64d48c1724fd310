"""DQN's presets. Each lists where it departs from the settings' defaults."""

from typing import Any

FAST_BY_KIND: dict[str, dict[str, Any]] = {
    "atari": dict(
        preprocessing="bilinear",
        average_steps=40_000,
        learning_rate_minimum=2e-4,
        test_step=500_000,
    ),
    "pixels": dict(
        normalize=True,
        memory_size=100_000,
        envs=16,
        learn_start=2_000,
        ep_end_t=30_000,
        target_q_update_step=1_000,
        train_frequency=16,
        n_step=3,
        min_reward=None,
        max_reward=None,
        max_step=1_000_000,
        test_step=25_000,
    ),
    "vector": dict(
        normalize=True,
        history_length=1,
        memory_size=100_000,
        envs=16,
        learn_start=1_000,
        ez_greedy=True,
        ep_end=0.02,
        ep_end_t=20_000,
        n_step=6,
        advantage_learning=0.5,
        average_steps=10_000,
        target_q_update_step=250,
        batch_size=128,
        train_frequency=16,
        discount=0.997,
        learning_rate=2e-3,
        learning_rate_decay=0.9,
        learning_rate_decay_step=20_000,
        min_reward=None,
        max_reward=None,
        max_step=500_000,
        test_step=25_000,
        test_ep=0.0,
    ),
}
# What one player adds to that. Two-player Pong was tuned without it. Judge a change by two million
# steps of Breakout: many recipes start as well, and then stall.
FAST_ON_ATARI_ALONE = dict(
    network="patches",
    dueling=True,
    optimizer="muon",
    max_grad_norm=None,
    # Muon's steps never shrink by themselves, and at a high rate they overwrite what was learned.
    learning_rate_decay=0.87,
    learning_rate_minimum=6e-5,
    learning_rate_drop_step=3_500_000,  # Breakout gains nothing more at the minimum
    batch_size=128,
    train_frequency=64,
    memory_size=1_000_000,
    prioritized=True,  # or a rare reward, as in a long rally of Pong, is replayed only twice
    priority_exponent=0.5,
    n_step=3,
    discount=0.995,
    # Most games start faster under the warm-up's n and discount, but Breakout stalls there near 70.
    horizon_warm_up=500_000,
    advantage_learning=0.5,
    average_steps=20_000,
    learns_with_average=True,
    target_q_update_step=1_000,
    learn_start=5_000,
    ep_end_t=30_000,
)

_NATURE = dict(
    network="nature",
    screen_height=84,
    screen_width=84,
    envs=8,
    steps_per_batch=8,
    memory_size=1_000_000,
    batch_size=32,
    train_frequency=4,
    n_step=1,
    learn_start=50_000,
    target_q_update_step=10_000,
    ep_end=0.1,
    ep_end_t=1_000_000,
    loss="huber",
    optimizer="centered_rmsprop",
    learning_rate=0.00025,
    learning_rate_decay=1,
    max_grad_norm=None,
    max_step=50_000_000,
    test_step=250_000,
    test_episodes=30,
    test_ep=0.05,
    test_max_steps=4_500,  # five minutes of play
)
_DQN_TENSORFLOW = _NATURE | dict(
    network="classic",
    optimizer="momentum_rmsprop",
    learning_rate_decay=0.96,
    learning_rate_decay_step=50_000,
    learning_rate_minimum=0.00025,
    test_episodes=10,
    test_ep=0.1,
    test_max_steps=10_000,
)
# DQN-tensorflow's `simple` environment ignored the repeat, so m2 and m4 come to the same.
_M1 = _DQN_TENSORFLOW | dict(env_type="detail", action_repeat=4)
_M2 = _DQN_TENSORFLOW | dict(env_type="simple", action_repeat=1)
_M3 = _DQN_TENSORFLOW | dict(env_type="detail", action_repeat=1)
# Hessel et al. 2018. Epsilon's schedule is for --noisy=False.
_RAINBOW = _NATURE | dict(
    double_q=True,
    dueling=True,
    prioritized=True,
    n_step=3,
    distribution="c51",
    noisy=True,
    priority_exponent=0.5,
    importance_end_t=50_000_000,
    optimizer="rainbow_adam",
    learning_rate=6.25e-5,
    max_grad_norm=10,
    learn_start=20_000,
    target_q_update_step=8_000,
    ep_end=0.01,
    ep_end_t=250_000,
    test_ep=0.001,
    test_max_steps=27_000,  # half an hour of play
)
# Data-efficient Rainbow (van Hasselt et al. 2019), evaluated once, as Dopamine does it.
_ATARI_100K = _RAINBOW | dict(
    network="data_efficient",
    envs=1,
    steps_per_batch=16,
    memory_size=100_000,
    train_frequency=1,
    n_step=20,
    noisy_sigma=0.1,
    importance_end_t=100_000,
    learning_rate=1e-4,
    learn_start=1_600,
    target_q_update_step=2_000,
    ep_end_t=2_000,
    max_step=100_000,
    test_step=100_000,
    test_episodes=100,
)
PRESETS: dict[str, dict[str, Any]] = {
    "nature": _NATURE,
    "m1": _M1,
    "m2": _M2,
    "m3": _M3,
    "m4": _M2,
    "m5": _M1,
    "m6": _M3,
    "rainbow": _RAINBOW,
    "atari100k": _ATARI_100K,
}
