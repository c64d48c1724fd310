"""The Atari emulator with an id's own dynamics, and a state that restores exactly."""

import functools
from typing import Any

import ale_py
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from envs.env_state import Restorable
from rlcore.interfaces import State

_ENTRY_POINT = "ale_py.env:AtariEnv"
_PLAIN_ARGUMENTS = {
    "game",
    "frameskip",
    "repeat_action_probability",
    "full_action_space",
    "max_num_frames_per_episode",
}
_NOOP, _RESET = 0, -1
_FRAMES_BETWEEN_SNAPSHOTS = 256


def is_plain_atari(spec: EnvSpec) -> bool:
    """Tell whether `Atari` can stand for this id. Others go through ale-py's own class."""
    wrapped = spec.additional_wrappers or spec.max_episode_steps
    return (
        spec.entry_point == _ENTRY_POINT and spec.kwargs.keys() <= _PLAIN_ARGUMENTS and not wrapped
    )


@functools.cache
def register_old_ids() -> None:
    """Bring back ids that ale-py lacks: `Kaboom-v0`, and `BreakoutDeterministic-v4` and its kin."""
    if "Kaboom-v0" not in gymnasium.registry:
        kwargs = {**gymnasium.registry["Breakout-v0"].kwargs, "game": "kaboom"}
        gymnasium.register("Kaboom-v0", _ENTRY_POINT, kwargs=kwargs)
    for spec in list(gymnasium.registry.values()):
        name = spec.id.replace("NoFrameskip", "Deterministic")
        if spec.entry_point == _ENTRY_POINT and name not in gymnasium.registry:
            # At a skip of 4, the lasers of Space Invaders blink out of every frame.
            skip = 3 if spec.kwargs["game"] == "space_invaders" else 4
            gymnasium.register(name, _ENTRY_POINT, kwargs={**spec.kwargs, "frameskip": skip})


def rom_of(env_name: str | None) -> str | None:
    """Return the game behind an Atari id, or None for anything else. It imports nothing."""
    register_old_ids()
    spec = gymnasium.registry.get(env_name or "")
    return spec.kwargs["game"] if spec and is_plain_atari(spec) else None


class Atari(gymnasium.Env[np.ndarray, int], Restorable):
    """Plays as ale-py's `AtariEnv` does, but can be saved in the middle of a game.

    The emulator's own snapshot leaves out two things. One is the action that may stick, so
    stickiness is applied here. The other is the picture, which some games only partly redraw, so
    a state is an older snapshot and the inputs since, which are played again on restoring.
    """

    def __init__(
        self,
        game: str,
        frameskip: int | tuple[int, int] = 4,
        repeat_action_probability: float = 0.25,
        full_action_space: bool = False,
        max_num_frames_per_episode: int | None = None,
    ) -> None:
        self.game = game
        self.sticky_actions = repeat_action_probability
        self.frame_cap = max_num_frames_per_episode
        # Gymnasium's pair excludes its upper end; this one includes it.
        self.frame_skip = (
            (frameskip, frameskip)
            if isinstance(frameskip, int)
            else (frameskip[0], frameskip[1] - 1)
        )
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.setInt("max_num_frames_per_episode", self.frame_cap or 0)
        self.ale.loadROM(str(ale_py.roms.get_rom_path(game)))
        buttons = (
            self.ale.getLegalActionSet() if full_action_space else self.ale.getMinimalActionSet()
        )
        self.buttons = [button.value for button in buttons]
        self.action_space = gymnasium.spaces.Discrete(len(buttons))  # type: ignore[assignment]
        self.observation_space = gymnasium.spaces.Box(
            0, 255, (*self.ale.getScreenDims(), 3), np.uint8
        )
        self._held_button = _NOOP
        self._power_on = self._snapshot()
        self._rewind(self._power_on)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._rewind(self._power_on)  # earlier games must leave no trace in a seeded one
        self._held_button = _NOOP
        self._emulate(_RESET)
        return self.render(), {"lives": self.ale.lives()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        outcome = self.advance(action)
        return self.render(), *outcome

    def advance(self, action: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """Step without fetching the picture, which costs a third as much as emulating a frame."""
        fewest, most = self.frame_skip
        frames = fewest if fewest == most else self.np_random.integers(fewest, most + 1)
        button, reward = self.buttons[action], 0.0
        for _ in range(frames):
            if button != self._held_button and self.np_random.random() >= self.sticky_actions:
                self._held_button = button
            reward += self._emulate(self._held_button)
        terminated, truncated = self.ale.game_over(with_truncation=False), self.ale.game_truncated()
        return reward, terminated, truncated, {"lives": self.ale.lives()}

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def list_state(self) -> State:
        return {
            "snapshot": np.frombuffer(self._older_snapshot, np.uint8),
            "inputs": np.array(self._older_inputs + self._newer_inputs, np.int8),
            "held_button": self._held_button,
            "rng": self.np_random.bit_generator.state,
        }

    def restore_state(self, state: State) -> None:
        self._rewind(state["snapshot"].tobytes())
        for button in state["inputs"].tolist():
            self._emulate(button)
        self._held_button = state["held_button"]
        self.np_random.bit_generator.state = state["rng"]

    def _rewind(self, snapshot: bytes) -> None:
        self.ale.restoreState(ale_py.ALEState(snapshot))
        self._older_snapshot = self._newer_snapshot = snapshot
        self._older_inputs: list[int] = []
        self._newer_inputs: list[int] = []

    def _emulate(self, button: int) -> int:
        """Play one frame, or reset the console."""
        if len(self._newer_inputs) == _FRAMES_BETWEEN_SNAPSHOTS:
            self._older_snapshot, self._older_inputs = self._newer_snapshot, self._newer_inputs
            self._newer_snapshot, self._newer_inputs = self._snapshot(), []
        self._newer_inputs.append(button)
        if button == _RESET:
            self.ale.reset_game()
            return 0
        return self.ale.act(button)

    def _snapshot(self) -> bytes:
        return self.ale.cloneState(include_rng=True).serialize()
