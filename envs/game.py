"""One game as the agent meets it: repeated actions, random starts, lives, score and reset."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from envs.actions import action_decoder
from envs.atari import Atari
from envs.config import EnvConfig
from envs.env_state import list_env_state, restore_env_state
from envs.preprocessing import Preprocessor, preprocessor_for
from envs.sc2.maps import CRASHED
from rlcore.interfaces import State
from rlcore.seeding import generator


class Step(NamedTuple):
    screen: np.ndarray  # of the next game, if this one is over
    reward: float
    terminated: bool
    truncated: bool
    life_lost: bool
    crashed: bool  # the game's process did, so the episode is truncated and has no score
    score: float  # of the game that took the step, so far: raw, over all its lives
    final_screen: np.ndarray | None


class Game:
    def __init__(self, make_env: Callable[[], gymnasium.Env[Any, Any]], config: EnvConfig) -> None:
        self.env = make_env()
        self._config = config
        self._preprocess = preprocessor_for(config)
        self._decode = action_decoder(config)
        self._pools_frames = False
        if isinstance(self.env, Atari):
            self.env.buttons = config.buttons or self.env.buttons
            # Sprites flicker, so where we do the skipping we keep two frames. Old agents saw one.
            self._pools_frames = self.env.frame_skip == (1, 1) and config.preprocessing == "area"
        self._rng = np.random.default_rng()
        self._observation: Any = None
        self._score, self._lives, self._crashed = 0.0, 0, False

    def reset(self, seed: int | None = None) -> np.ndarray:
        if seed is not None:
            self._rng = generator(seed, "no-ops")
        most = self._config.random_start
        noops = int(self._rng.integers(1, most + 1)) if most else 0
        while not self._start(seed, noops):
            noops //= 2  # the game ended before the agent's first move, so it does not count
        return self._preprocess(self._observation)

    def step(self, action: Any) -> Step:
        lives, reward = self._lives, 0.0
        frames: list[Any] = []  # the last two
        for _ in range(self._config.action_repeat):
            gain, terminated, truncated = self._act(action)
            reward, frames = reward + gain, [*frames[-1:], self._observation]
            if terminated or truncated:
                break
        pooled = np.maximum(frames[0], frames[-1]) if self._pools_frames else self._observation
        screen = self._preprocess(pooled)
        outcome = reward, terminated, truncated, self._lives < lives, self._crashed, self._score
        if terminated or truncated:
            return Step(self.reset(), *outcome, screen)
        return Step(screen, *outcome, None)

    def picture(self) -> np.ndarray | None:
        """Return the game as RGB, or None if it can neither draw itself nor is made of pixels."""
        if isinstance(self.env, Atari) or self.env.render_mode == "rgb_array":
            return np.asarray(self.env.render(), np.uint8)
        if not self._config.has_pixels:
            return None
        picture = np.atleast_3d(Preprocessor(self._config).as_picture(self._observation))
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
        space = self._decode.space
        noop = np.zeros(space.shape, space.dtype)
        return not any(any(self._act(noop)[1:]) for _ in range(noops))

    def _act(self, action: Any) -> tuple[float, bool, bool]:
        self._observation, raw_reward, terminated, truncated, info = self.env.step(
            self._decode(action)
        )
        reward = float(raw_reward)
        if not math.isfinite(reward):
            raise ValueError(f"The environment gave a reward of {reward}.")
        self._score += reward
        self._lives = int(info.get("lives", self._lives))
        self._crashed = CRASHED in info
        return reward, bool(terminated), bool(truncated)
