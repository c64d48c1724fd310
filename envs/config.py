"""The settings of an environment and of what the agent sees of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from envs.sc2.maps import is_real_game
from envs.sc2.resolution import parse_resolution
from rlcore.config import RunConfig, parse_path
from rlcore.errors import UsageError
from rlcore.settings import Scope, setting

if TYPE_CHECKING:
    from envs.lookup import Facts

FIXED, SESSION = Scope.FIXED, Scope.SESSION
_BUTTONS = 18
_MIN_SIDE_WITHOUT_PADDING = 36
_PIXELS = (lambda c: c.has_pixels, "an environment with pixel observations")
_STARCRAFT = (lambda c: c.is_starcraft, "an SC2/ or SC2Sim/ environment")
_GYMNASIUM = (lambda c: not c.is_starcraft, "an environment other than StarCraft")


def _parse_buttons(value: Any) -> list[int]:
    if not 0 < len(value) <= _BUTTONS or not all(button in range(_BUTTONS) for button in value):
        raise ValueError(f"a list of numbers below {_BUTTONS}")
    return [int(button) for button in value]


@dataclass(frozen=True)
class EnvConfig(RunConfig):
    # fmt: off
    env_name: str = setting(
        "Breakout-v0", FIXED, "A Gymnasium id; module:Id for your own; SC2/<Map> for StarCraft II "
        "or SC2Sim/<Map> for its simulator.", in_play=True)
    env_type: str = setting(
        "detail", FIXED, "detail: in training a lost life ends the return. simple: it does not.",
        choices=("detail", "simple"))
    action_repeat: int = setting(
        1, FIXED, "Environment steps per decision; 4 for a NoFrameskip id.", low=1, high=1000,
        needs=_GYMNASIUM, in_play=True)
    random_start: int = setting(
        30, FIXED, "Begin each game with 1 to this many steps of action 0.", low=0, high=100_000,
        in_play=True)
    history_length: int = setting(4, FIXED, "Screens in a state.", low=1, high=64,
                                  needs=_GYMNASIUM, shapes_weights=True)
    screen_height: int = setting(64, FIXED, "Pictures are resized to this height.",
                                 low=8, high=512, needs=_PIXELS, shapes_weights=True)
    screen_width: int = setting(64, FIXED, "Pictures are resized to this width.",
                                low=8, high=512, needs=_PIXELS, shapes_weights=True)
    preprocessing: str = setting(
        "area", FIXED, "How a frame becomes a screen. All but area and bilinear are "
        "DQN-tensorflow's; for its checkpoints, unset means find out.",
        choices=("area", "bilinear", "cv2-gray", "cv2-gray-bytes", "float-luma", "byte-stretch"),
        needs=(lambda c: c.spaces["kind"] == "atari", "an Atari game"))
    envs: int = setting(32, FIXED, "Games played at once.", low=1, high=1024, in_play=True)
    res: int | str = setting(
        32, FIXED, "StarCraft: pixels along the screen and the minimap, or WIDTHxHEIGHT.",
        parse=parse_resolution, needs=_STARCRAFT, shapes_weights=True)
    step_mul: int = setting(8, FIXED, "StarCraft: game loops per step; 16 are a second.",
                            low=1, high=1000, needs=_STARCRAFT, in_play=True)
    layout: str = setting(
        "lean", FIXED, "StarCraft: the layers that the agent sees and the functions that it calls.",
        choices=("lean", "broad", "full", "pysc2-1.2"), needs=_STARCRAFT, shapes_weights=True)
    replay_dir: str | None = setting(
        None, SESSION, "Save the real StarCraft's games here as .SC2Replay files.",
        parse=parse_path, needs=(lambda c: is_real_game(c.env_name), "the real game, SC2/<Map>"))
    replay_every: int = setting(1, SESSION, "Save one in this many of each game's episodes.",
                                low=1, needs=(lambda c: c.replay_dir, "--replay_dir"))
    workers: int | None = setting(
        None, SESSION, "Processes that run the games; 0 runs them in this one. Unset: half the "
        "cores, or more where that pays.", low=0, high=256)
    # fmt: on

    # What `envs.spaces.describe_spaces` says of the environment.
    spaces: Any = setting(None, FIXED, None)
    # The emulator's button for each action, where an old agent's differ from the game's today.
    buttons: list[int] | None = setting(None, FIXED, None, parse=_parse_buttons)
    # Set when the environment comes from a function; `env_name` is then only a label.
    make_env: Callable[[], Any] | None = setting(None, SESSION, None)

    @classmethod
    def preset(cls, algo: str | None, model: str, facts: "Facts") -> dict[str, Any]:
        """Return where a preset departs from the defaults, for such an environment."""
        raise NotImplementedError

    @property
    def action_count(self) -> int:
        return len(self.buttons) if self.buttons else int(self.spaces["actions"]["n"])

    @property
    def has_pixels(self) -> bool:
        return self.spaces["kind"] in ("atari", "pixels")

    @property
    def is_starcraft(self) -> bool:
        return bool(self.spaces["kind"] == "sc2")

    def check_network(self, network: str, is_resized: bool = False) -> None:
        """Refuse one of `rlcore.torsos` that cannot take these screens."""
        if network != "mlp" and not self.has_pixels:
            raise UsageError(f"--network={network} needs pixels; {self.env_name} has none.")
        is_unpadded = network in ("nature", "classic") and not is_resized
        if is_unpadded and min(self.screen_height, self.screen_width) < _MIN_SIDE_WITHOUT_PADDING:
            raise UsageError(
                f"--network={network} needs a --screen_height and --screen_width of at least "
                f"{_MIN_SIDE_WITHOUT_PADDING}."
            )
