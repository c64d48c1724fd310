"""The settings of DQN, and of any agent that learns from a replay memory."""

from dataclasses import dataclass

from dqn.presets import PRESETS
from rlcore.networks.settings import network_setting, optimizer_setting
from rlcore.schedules import linear
from rlcore.settings.fields import FIXED, TUNABLE, Section, setting
from rlcore.settings.plugins import AgentSettings

_PRIORITIZED = (lambda c: c.prioritized, "--prioritized")
_HUBER = (lambda c: c.loss == "huber", "--loss=huber")


@dataclass(frozen=True)
class ReplaySettings(Section):
    # fmt: off
    prioritized: bool = setting(False, FIXED, "Prioritised experience replay, by TD error.")
    normalize: bool = setting(
        False, FIXED, "Standardise values, and observations that are vectors.", shapes_weights=True)
    n_step: int = setting(5, TUNABLE, "Rewards summed before bootstrapping.", low=1, high=1000)
    horizon_warm_up: int = setting(
        0, TUNABLE, "Agent steps of quicker learning at first, with the discount squared and "
        "returns of 2n - 1 steps.", low=0)
    memory_size: int = setting(250_000, TUNABLE, "Transitions in the replay.", low=1)
    batch_size: int = setting(64, TUNABLE, "Transitions in an update.", low=1, high=16_384)
    train_frequency: int = setting(32, TUNABLE, "Agent steps per update.", low=1)
    gradient_steps: int = setting(1, TUNABLE, "Updates to make each time that one is due.",
                                  low=1, high=10_000)
    learn_start: int = setting(10_000, TUNABLE, "Transitions to collect before learning.", low=0)
    priority_exponent: float = setting(0.6, TUNABLE, "Alpha: 0 is uniform replay.",
                                       low=0, high=2, needs=_PRIORITIZED)
    importance_start: float = setting(0.4, TUNABLE, "The first beta of the importance weights.",
                                      low=0, high=1, needs=_PRIORITIZED)
    importance_end_t: int = setting(2_000_000, TUNABLE, "Agent steps over which beta rises to 1.",
                                    low=1, needs=_PRIORITIZED)
    # fmt: on

    def importance_at(self, step: int) -> float:
        return linear(step, self.importance_start, 1, self.importance_end_t)

    def horizon_at(self, step: int, discount: float) -> tuple[int, float]:
        """Return n and the discount, which fall and rise as in BBF (Schwarzer et al. 2023).

        Long returns over a short horizon fill in rough values soon, but they tie a good policy to
        what older ones did next, and hide its distant rewards.
        """
        if step < self.horizon_warm_up:
            return 2 * self.n_step - 1, discount**2
        return self.n_step, discount


@dataclass(frozen=True)
class DQNSettings(AgentSettings):
    # fmt: off
    algo: str = setting("dqn", FIXED, "The algorithm.", choices=("dqn",))
    model: str = setting("fast", FIXED, "The preset that gives the other settings their defaults.",
                         choices=("fast", *PRESETS), shapes_weights=True, picks_agent=True)
    network: str = network_setting("small", "patches", "nature", "classic", "impala", "grid",
                                   "mlp", "unet", "data_efficient")
    dueling: bool = setting(False, FIXED, "Dueling DQN: separate value and advantage heads.",
                            shapes_weights=True,
                            needs=(lambda c: c.network != "unet", "a network other than unet"))
    average_steps: int = setting(
        0, FIXED, "Evaluate, play and save an exponential moving average (EMA) of the weights over "
        "about this many agent steps; 0 for the latest weights.", low=0)
    learns_with_average: bool = setting(
        False, TUNABLE, "That average also explores, and is what the target network copies.",
        needs=(lambda c: c.average_steps or not c.learns_with_average, "--average_steps"))
    optimizer: str = optimizer_setting("centered_rmsprop", "momentum_rmsprop", "rainbow_adam")
    double_q: bool = setting(False, TUNABLE, "Double DQN: the online network picks the argmax.")
    munchausen: float = setting(
        0.0, TUNABLE, "Alpha of Munchausen targets, usually 0.9; 0 for plain ones.", low=0, high=1)
    advantage_learning: float = setting(
        0.0, TUNABLE, "Alpha of advantage learning, which widens the gaps between actions' values.",
        low=0, high=1, needs=(lambda c: not c.munchausen, "--munchausen=0"))
    loss: str = setting("squared", TUNABLE, "The loss. A function is given the TD errors.",
                        choices=("squared", "huber"), takes_code=True)
    min_delta: float = setting(-1, TUNABLE, "The Huber loss is linear below this error.",
                               high=0, needs=_HUBER)
    max_delta: float = setting(1, TUNABLE, "The Huber loss is linear above this error.",
                               low=0, needs=_HUBER)
    target_q_update_step: int = setting(
        2_000, TUNABLE, "Agent steps between copies to the target network.", low=1)
    ez_greedy: bool = setting(False, FIXED, "In training, repeat each random action for a random "
                              "number of steps, and stop n-step returns before it.")
    ep_start: float = setting(1.0, TUNABLE, "Epsilon until learning starts.", low=0, high=1)
    ep_end: float = setting(0.01, TUNABLE, "The final epsilon.", low=0, high=1)
    ep_end_t: int = setting(50_000, TUNABLE, "Agent steps over which epsilon falls.", low=1)
    # fmt: on
