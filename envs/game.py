"""One game as the agent meets it: repeated actions, random starts, lives, score and reset."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from envs.atari import Atari
from envs.config import EnvConfig
from envs.env_state import list_env_state, restore_env_state
from envs.preprocessing import Preprocessor
from rlcore.interfaces import State
from rlcore.seeding import generator


class Step(NamedTuple):
    screen: np.ndarray  # of the next game, if this one is over
    reward: float
    terminated: bool
    truncated: bool
    life_lost: bool
    score: float  # of the game that took the step, so far: raw, over all its lives
    final_screen: np.ndarray | None


class Game:
    def __init__(self, make_env: Callable[[], gymnasium.Env[Any, Any]], config: EnvConfig) -> None:
        self.env = make_env()
        self._config = config
        self._preprocess = Preprocessor(config)
        self._first_action = config.spaces["actions"]["start"]
        self._pools_frames = False
        if isinstance(self.env, Atari):
            self.env.buttons = config.buttons or self.env.buttons
            # Sprites flicker, so where we do the skipping we keep two frames. Old agents saw one.
            self._pools_frames = self.env.frame_skip == (1, 1) and config.preprocessing == "area"
        self._rng = np.random.default_rng()
        self._observation: Any = None
        self._score, self._lives = 0.0, 0

    def reset(self, seed: int | None = None) -> np.ndarray:
        if seed is not None:
            self._rng = generator(seed, "no-ops")
        most = self._config.random_start
        noops = int(self._rng.integers(1, most + 1)) if most else 0
        while not self._start(seed, noops):
            noops //= 2  # the game ended before the agent's first move, so it does not count
        return self._preprocess(self._observation)

    def step(self, action: int) -> Step:
        lives, reward = self._lives, 0.0
        frames: list[Any] = []  # the last two
        for _ in range(self._config.action_repeat):
            gain, terminated, truncated = self._act(action)
            reward, frames = reward + gain, [*frames[-1:], self._observation]
            if terminated or truncated:
                break
        pooled = np.maximum(frames[0], frames[-1]) if self._pools_frames else self._observation
        screen = self._preprocess(pooled)
        outcome = reward, terminated, truncated, self._lives < lives, self._score
        if terminated or truncated:
            return Step(self.reset(), *outcome, screen)
        return Step(screen, *outcome, None)

    def picture(self) -> np.ndarray | None:
        """Return the game as RGB, or None if it can neither draw itself nor is made of pixels."""
        if isinstance(self.env, Atari) or self.env.render_mode == "rgb_array":
            return np.asarray(self.env.render(), np.uint8)
        if self._config.spaces["kind"] == "vector":
            return None
        picture = np.atleast_3d(self._preprocess.as_picture(self._observation))
        return picture if picture.shape[2] == 3 else picture[..., -1:].repeat(3, axis=2)

    def list_state(self) -> State | None:
        env = list_env_state(self.env)
        rng = self._rng.bit_generator.state
        return env and {"env": env, "rng": rng, "score": self._score, "lives": self._lives}

    def restore_state(self, state: State) -> None:
        restore_env_state(self.env, state["env"])
        self._rng.bit_generator.state = state["rng"]
        self._score, self._lives = state["score"], state["lives"]

    def close(self) -> None:
        self.env.close()

    def _start(self, seed: int | None, noops: int) -> bool:
        """Begin a game, and tell whether it outlasted the no-ops."""
        self._observation, info = self.env.reset(seed=seed)
        self._score, self._lives = 0.0, int(info.get("lives", 0))
        return not any(any(self._act(0)[1:]) for _ in range(noops))

    def _act(self, action: int) -> tuple[float, bool, bool]:
        self._observation, raw_reward, terminated, truncated, info = self.env.step(
            self._first_action + action
        )
        reward = float(raw_reward)
        if not math.isfinite(reward):
            raise ValueError(f"The environment gave a reward of {reward}.")
        self._score += reward
        self._lives = int(info.get("lives", self._lives))
        return reward, bool(terminated), bool(truncated)
