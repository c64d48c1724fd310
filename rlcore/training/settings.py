"""The settings of a run, and those of learning that every algorithm shares."""

from dataclasses import dataclass

from rlcore.errors import UsageError
from rlcore.settings.code import is_code
from rlcore.settings.fields import EVERY_MODE, FIXED, PLAN, SESSION, TUNABLE, Section, setting
from rlcore.settings.parsers import parse_duration, parse_list, parse_path

_NUMBER = (lambda c: not is_code(c.learning_rate), "a --learning_rate that is a number")
_EXPONENTIAL = (
    lambda c: _NUMBER[0](c) and c.learning_rate_schedule == "exponential",
    "--learning_rate_schedule=exponential, and a --learning_rate that is a number",
)
_DECAY = (
    lambda c: _EXPONENTIAL[0](c) and c.learning_rate_decay < 1,
    "--learning_rate_decay below 1, under the exponential schedule",
)


@dataclass(frozen=True)
class RunSettings(Section):
    # fmt: off
    random_seed: int = setting(123, FIXED, "Seeds weights, environments and sampling.",
                               low=0, high=2**32 - 1, in_play=True, modes=EVERY_MODE)
    checkpoint: str | None = setting(
        None, FIXED, "A run folder, an agent file or an old checkpoint, to play or to start a new "
        "run from.", parse=parse_path, picks_agent=True, modes="train play convert export record")
    max_step: int = setting(10_000_000, PLAN, "Agent steps of the whole run.", low=1)
    run_dir: str | None = setting(
        None, SESSION, "The run's folder. Unset: named after the settings, under checkpoints/.",
        parse=parse_path, modes="train play convert export record report list")
    restart: bool = setting(False, SESSION, "Move the existing run aside and start again.",
                            modes="train")
    accept_changes: bool = setting(
        False, SESSION, "Resume although the environment, or a file that the run began from, has "
        "changed.", modes="train")
    stop_step: int | None = setting(None, SESSION, "Save and stop at this step.", low=1,
                                    modes="train")
    max_time: float | None = setting(
        None, SESSION, "Save and stop this long after the command began: 90s, 10m, 2h.",
        parse=parse_duration, low=0, modes="train")
    save_interval: float = setting(60, SESSION, "Time between saves.", parse=parse_duration, low=0,
                                   modes="train")
    callback: list[str] | None = setting(
        None, SESSION, "A subclass of extralife.Callback, as module:Class.", parse=parse_list,
        is_repeatable=True, modes="train")
    verbose: int = setting(1, SESSION, "0 hides the summary, the progress and the evaluations.",
                           low=0, high=1, modes="train")
    # fmt: on

    @property
    def last_step(self) -> int:
        """Where this command stops, if time allows."""
        return min(self.max_step, self.stop_step or self.max_step)

    def env_seed(self, step: int) -> int:
        """Return another seed for each step, so that a resumed run does not repeat its episodes."""
        return self.random_seed + step * 2**32


@dataclass(frozen=True)
class LearningSettings(Section):
    # fmt: off
    steps_per_batch: int = setting(16, TUNABLE, "Steps of each environment in a round.",
                                   low=1, high=2048)
    discount: float = setting(0.99, TUNABLE, "The discount per step.", low=0, high=1)
    min_reward: float | None = setting(-1, TUNABLE, "Clip rewards from below, or none.")
    max_reward: float | None = setting(1, TUNABLE, "Clip rewards from above, or none.")
    learning_rate: float = setting(
        5e-4, TUNABLE, "The first learning rate, or a module:function of the agent step.", low=0,
        takes_code=True)
    learning_rate_schedule: str = setting(
        "exponential", TUNABLE, "How the rate falls. linear and cosine reach 0 at --max_step.",
        choices=("exponential", "linear", "cosine", "constant"), needs=_NUMBER)
    learning_rate_decay: float = setting(0.93, TUNABLE, "What each decay multiplies the rate by.",
                                         low=0, high=1, needs=_EXPONENTIAL)
    learning_rate_decay_step: int = setting(100_000, TUNABLE, "Agent steps between decays.",
                                            low=1, needs=_DECAY)
    learning_rate_minimum: float = setting(1e-4, TUNABLE, "The rate decays no further than this.",
                                           low=0, needs=_DECAY)
    learning_rate_drop_step: int | None = setting(
        None, TUNABLE, "The agent step from which the rate, and its minimum, are a third as high.",
        low=0, needs=_EXPONENTIAL)
    max_grad_norm: float | None = setting(10, TUNABLE, "Clip the gradient's norm, or none.",
                                          low=1e-6)
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.min_reward, self.max_reward
        if low is not None and high is not None and low > high:
            raise UsageError(f"--min_reward={low} is above --max_reward={high}.")
