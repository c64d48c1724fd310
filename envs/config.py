"""The settings of an environment and of what the agent sees of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlcore.config import RunConfig
from rlcore.settings import Scope, setting

FIXED, SESSION = Scope.FIXED, Scope.SESSION
_BUTTONS = 18
_PIXELS = (lambda c: c.spaces["kind"] != "vector", "an environment with pixel observations")


def _parse_buttons(value: Any) -> list[int]:
    if not 0 < len(value) <= _BUTTONS or not all(button in range(_BUTTONS) for button in value):
        raise ValueError(f"a list of numbers below {_BUTTONS}")
    return [int(button) for button in value]


@dataclass(frozen=True)
class EnvConfig(RunConfig):
    # fmt: off
    env_name: str = setting("Breakout-v0", FIXED, "A Gymnasium id, or module:Id for your own.")
    env_type: str = setting(
        "detail", FIXED, "detail: in training a lost life ends the return. simple: it does not.",
        choices=("detail", "simple"))
    action_repeat: int = setting(
        1, FIXED, "Environment steps per decision; 4 for a NoFrameskip id.", low=1, high=1000)
    random_start: int = setting(
        30, FIXED, "Begin each game with 1 to this many steps of action 0.", low=0, high=100_000)
    screen_height: int = setting(64, FIXED, "Pictures are resized to this height.",
                                 low=8, high=512, needs=_PIXELS)
    screen_width: int = setting(64, FIXED, "Pictures are resized to this width.",
                                low=8, high=512, needs=_PIXELS)
    preprocessing: str = setting(
        "area", FIXED, "How a frame becomes a screen. All but area are DQN-tensorflow's; for its "
        "checkpoints, unset means find out.",
        choices=("area", "cv2-gray", "cv2-gray-bytes", "float-luma", "byte-stretch"),
        needs=(lambda c: c.spaces["kind"] == "atari", "an Atari game"))
    envs: int = setting(32, FIXED, "Games played at once in training.", low=1, high=1024)
    workers: int | None = setting(
        None, SESSION, "Processes that run the games; 0 runs them in this one. Unset: half the "
        "cores, up to 8.", low=0, high=256)
    # fmt: on

    # What `envs.spaces.describe_spaces` says of the environment.
    spaces: Any = setting(None, FIXED, None)
    # The emulator's button for each action, where an old agent's differ from the game's today.
    buttons: list[int] | None = setting(None, FIXED, None, parse=_parse_buttons)
    # Set when the environment comes from a function; `env_name` is then only a label.
    make_env: Callable[[], Any] | None = setting(None, SESSION, None)

    @classmethod
    def preset(cls, model: str, kind: str) -> dict[str, Any]:
        """Return where an algorithm's preset departs from the defaults, for this kind of spaces."""
        raise NotImplementedError

    @property
    def action_count(self) -> int:
        return len(self.buttons) if self.buttons else int(self.spaces["actions"]["n"])
