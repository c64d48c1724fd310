"""The settings and presets of DQN's variants."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dqn.presets import PRESETS
from envs.atari.game_sets import benchmark_id
from envs.resolving.transfer import refuse_other_players
from envs.sc2 import maps
from envs.settings import FEATURE_LAYERS, GREY_FRAMES, NO_BOUND, SEVERAL_PLAYERS
from rlcore.errors import UsageError
from rlcore.interfaces import EnvInfo, Names, SavedAgent, Spaces
from rlcore.settings.config import Config
from rlcore.settings.fields import FIXED, Section, setting
from rlcore.settings.plugins import Plugin, Values

_Q_MAP_LAYOUTS = ("lean", "broad")
_MAX_SUBPOLICIES = 32
_ATOMS_FOR_EACH_PIXEL = 11  # a Q map has thousands of actions
_LEAST_WIDTH = 128  # of any built-in network's last hidden layer
_ON_FEATURE_LAYERS = dict(
    network="unet",
    history_length=1,
    memory_size=50_000,
    learn_start=2_000,
    ep_end=0.02,
    ep_end_t=40_000,
    target_q_update_step=500,
    train_frequency=32,
    discount=0.9,
    n_step=3,
    learning_rate=1e-3,
    average_steps=5_000,
    min_reward=None,
    max_reward=None,
    test_step=100_000,
)
# A Q map looks a few steps ahead, but an option takes several steps.
_MOST_JOINT_ACTIONS = 4096
_OPTIONS_ON_FEATURE_LAYERS = dict(
    discount=0.99, learn_start=1_000, ep_end_t=10_000, test_step=25_000
)


class FeatureLayers(Plugin):
    parts: ClassVar = {"network": "dqn.variants.q_maps:build_network"}

    def applies(self, env_name: str, spaces: Spaces) -> bool:
        return bool(spaces["kind"] == FEATURE_LAYERS)

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        return _ON_FEATURE_LAYERS if given.get("model", "fast") == "fast" else {}


class QMaps(Plugin):
    parts: ClassVar = {"decoder": "dqn.variants.q_map_actions:QMapDecoder"}

    def applies(self, env_name: str, spaces: Spaces) -> bool:
        return bool(spaces["kind"] == FEATURE_LAYERS)

    def is_on(self, config: Config) -> bool:
        return not config.subpolicies

    def check(self, config: Config) -> None:
        if config.layout not in _Q_MAP_LAYOUTS:
            raise UsageError(
                f"A Q map of each function of --layout={config.layout} would be too large. DQN "
                f"takes {' or '.join(_Q_MAP_LAYOUTS)}."
            )


def _parse_subpolicies(value: Any) -> list[str]:
    given = value.split(",") if isinstance(value, str) else value
    if not isinstance(given, list | tuple):
        raise ValueError("a list of agents and scripts")
    names = [str(name).strip() for name in given]
    if not 2 <= len(names) <= _MAX_SUBPOLICIES or not all(names):
        raise ValueError(f"2 to {_MAX_SUBPOLICIES} agents or scripts, with commas between")
    # A folder that is named like a script keeps its ./
    return [os.path.expanduser(name).rstrip("/\\") for name in names]


class JointActions(Plugin):
    """A Q-value for each combination of a MultiDiscrete's or a MultiBinary's choices."""

    parts: ClassVar = {"decoder": "envs.actions:JointDecoder"}

    def applies(self, env_name: str, spaces: Spaces) -> bool:
        return bool(spaces.get("actions", {}).get("type") == "MultiDiscrete")

    def check(self, config: Config) -> None:
        import numpy as np

        if np.prod(config.spaces["actions"]["n"], dtype=float) > _MOST_JOINT_ACTIONS:
            raise UsageError(
                f"DQN needs a value for each combination of actions, and {config.env_name} has "
                f"more than {_MOST_JOINT_ACTIONS:,}. Use --algo=ppo."
            )


@dataclass(frozen=True)
class OptionSettings(Section):
    title = "DQN. Options"
    # fmt: off
    subpolicies: list[str] | None = setting(
        None, FIXED, "Saved agents and scripts, with commas between. Learn which of "
        "them should play next.", parse=_parse_subpolicies, shapes_weights=True,
        picks_algorithm=True)
    subpolicy_steps: int = setting(8, FIXED, "Steps that a chosen sub-policy plays.", low=1,
                                   high=1000, needs=(lambda c: c.subpolicies, "--subpolicies"))
    # fmt: on

    @property
    def scripts(self) -> list[str]:
        return [name for name in self.subpolicies or () if name in maps.SCRIPTS]

    @property
    def subagent_names(self) -> list[str]:
        return [name for name in self.subpolicies or () if name not in maps.SCRIPTS]


class Options(Plugin):
    sections = (OptionSettings,)
    parts: ClassVar = {
        "action_space": "dqn.variants.option_envs:option_space",
        "names": lambda config, env: Names(config.subpolicies),
        "learner": "dqn.variants.options:OptionsLearner",
        "policies": "dqn.variants.options:load_policies",
    }

    def is_on(self, config: Config) -> bool:
        return bool(config.subpolicies)

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        if not given.get("subpolicies"):
            return {}
        if info.spaces["actions"]["type"] == "Discrete":
            # An option's own rewards are summed as it is played, under one discount.
            return {"action_mask": False, "horizon_warm_up": 0}
        has_layers = info.spaces["kind"] == FEATURE_LAYERS
        return {"test_ep": 0.0, **(_OPTIONS_ON_FEATURE_LAYERS if has_layers else {})}

    def check(self, config: Config) -> None:
        for script in config.scripts:
            maps.check_script(script, config.env_name)
        if config.spaces["actions"]["type"] != "Discrete" and config.test_ep:
            raise UsageError("--test_ep draws random actions, which needs a Discrete action space.")
        if config.obeys_masks:
            raise UsageError("--subpolicies needs --action_mask=False.")
        if config.is_multi_agent:
            raise UsageError("--subpolicies needs an environment of one player.")
        if config.save_weight:
            raise UsageError("--save_weight cannot hold sub-policies. The .keras files do.")

    def input_files(self, config: Config, given: Values) -> dict[str, Path | None]:
        return dict.fromkeys(config.subagent_names if "subpolicies" in given else ())

    def labels(self, config: Config) -> list[str]:
        return [f"choosing among {', '.join(config.subpolicies)}"]

    def why_not_one_network(self, config: Config) -> str:
        return (
            "hands its environment to other agents or scripts for a while, which no single network "
            "can do. Export those agents, or use extralife.load."
        )


@dataclass(frozen=True)
class IndependentSettings(Section):
    title = "Several players"
    # fmt: off
    rivals: bool = setting(False, FIXED, "Independent Q-learning: a DQN for each player.",
                           needs=SEVERAL_PLAYERS, shapes_weights=True)
    # fmt: on


class Independent(Plugin):
    sections = (IndependentSettings,)
    parts: ClassVar = {
        "learner": "dqn.variants.independent:IndependentLearners",
        "policies": "dqn.variants.independent:load_policies",
        "replay_count": lambda config: config.players,
    }
    needs = SEVERAL_PLAYERS[1]

    def applies(self, env_name: str, spaces: Spaces) -> bool:
        return "players" in spaces

    def is_on(self, config: Config) -> bool:
        return bool(config.rivals)

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        """A competitive environment has independent learners under any preset."""
        return {"rivals": info.preset_overrides.get("dqn", {}).get("rivals", False)}

    def check(self, config: Config) -> None:
        if config.save_weight:
            raise UsageError(
                "--save_weight holds one agent. Give it when playing one player's file."
            )

    def check_transfer(self, agent: SavedAgent, info: EnvInfo) -> Values:
        refuse_other_players(agent, info)
        return {}

    def labels(self, config: Config) -> list[str]:
        return ["one for each player"]

    def why_not_one_network(self, config: Config) -> str:
        return "holds an agent for each player. Export one from the run's players/."


_FIXED_SUPPORT = (
    lambda c: c.distribution == "c51" and not c.normalize,
    "--distribution=c51 and --normalize=False",
)


def _given_or_preset(name: str, given: Values) -> Any:
    return given.get(name, PRESETS.get(given.get("model", "fast"), {}).get(name))


@dataclass(frozen=True)
class DistributionSettings(Section):
    title = "DQN. Distributional RL"
    # fmt: off
    distribution: str | None = setting(
        None, FIXED, "Learn the distribution of the return, as C51 or QR-DQN does, or none.",
        choices=("c51", "quantile"), shapes_weights=True, picks_algorithm=True)
    atoms: int = setting(51, FIXED, "C51's atoms, or QR-DQN's quantiles.", low=2, high=1000,
                         shapes_weights=True, needs=(lambda c: c.distribution, "--distribution"))
    v_min: float = setting(-10, FIXED, "C51's lowest atom.", low=-NO_BOUND, high=NO_BOUND,
                           shapes_weights=True, needs=_FIXED_SUPPORT)
    v_max: float = setting(10, FIXED, "C51's highest atom. With --normalize, the support follows "
                           "the returns instead.", low=-NO_BOUND, high=NO_BOUND,
                           shapes_weights=True, needs=_FIXED_SUPPORT)
    # fmt: on

    @property
    def has_bounded_values(self) -> bool:
        return self.distribution == "c51"


def _least_weights_with_atoms(config: Config) -> int:
    least: int = config.replace(distribution=None).build("least_weights")
    if config.has_feature_layers:  # its pixels share their weights
        return least
    widths = config.hidden_units or [(config.own_network or {}).get("features", _LEAST_WIDTH)]
    return int(least + widths[-1] * config.build("action_space").n * (config.atoms - 1))


class Distributional(Plugin):
    sections = (DistributionSettings,)
    parts: ClassVar = {
        "q_head": "dqn.variants.distributional:head_for",
        "network_in_training": "dqn.variants.distributional:with_outputs",
        "objective": "dqn.variants.distributional:Objective",
        "least_weights": _least_weights_with_atoms,
    }

    def is_on(self, config: Config) -> bool:
        return bool(config.distribution)

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        """A paper's preset takes the sizes of these methods' papers."""
        if not (distribution := _given_or_preset("distribution", given)):
            return {}
        kind, is_fast = info.spaces["kind"], given.get("model", "fast") == "fast"
        values: Values = {"atoms": 32 if is_fast else 200} if distribution == "quantile" else {}
        if kind == FEATURE_LAYERS and not given.get("subpolicies"):
            values["atoms"] = _ATOMS_FOR_EACH_PIXEL
        if distribution == "c51":  # the paper's support suits only its own games and discount
            is_fixed = given.keys() & {"v_min", "v_max"} or (kind == GREY_FRAMES and not is_fast)
            values["normalize"] = not is_fixed
        return values

    def check(self, config: Config) -> None:
        if config.v_min >= config.v_max:
            raise UsageError(f"--v_min={config.v_min:g} must be below --v_max={config.v_max:g}.")

    def check_given(self, config: Config, given: Values) -> None:
        for name in sorted(given.keys() & {"loss", "min_delta", "max_delta"}):
            raise UsageError(
                f"--{name} would have no effect: --distribution={config.distribution} has its own "
                "loss."
            )

    def labels(self, config: Config) -> list[str]:
        return ["C51" if config.distribution == "c51" else "QR-DQN"]


@dataclass(frozen=True)
class NoisySettings(Section):
    title = "DQN. NoisyNets"
    # fmt: off
    noisy: bool = setting(False, FIXED, "Explore by learned noise on the weights, not by epsilon.",
                          shapes_weights=True, picks_algorithm=True)
    noisy_sigma: float = setting(
        0.5, FIXED, "That noise's first scale, over the root of a layer's inputs.", low=0, high=10,
        shapes_weights=True, needs=(lambda c: c.noisy, "--noisy"))
    # fmt: on


class Noisy(Plugin):
    sections = (NoisySettings,)
    parts: ClassVar = {
        "network": "dqn.variants.noisy:build_network",
        "network_in_training": "dqn.variants.noisy:with_noise",
    }

    def is_on(self, config: Config) -> bool:
        return bool(config.noisy)

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        """A user who gives epsilon a schedule gets it as well as the noise."""
        has_epsilon = given.keys() & {"ep_start", "ep_end", "ep_end_t"}
        is_alone = _given_or_preset("noisy", given) and not has_epsilon
        return {"ep_start": 0.0, "ep_end": 0.0} if is_alone else {}

    def labels(self, config: Config) -> list[str]:
        return ["noisy"]


class Atari100k(Plugin):
    """Keeps a run under another protocol from passing for one of that benchmark."""

    def is_on(self, config: Config) -> bool:
        return bool(config.model == "atari100k")

    def check_given(self, config: Config, given: Values) -> None:
        info = config.env_info
        if not (info and info.game) or config.env_kwargs:
            return
        if info.sticky_actions or len(set(info.frame_skip)) > 1:
            fault = "sticky actions" if info.sticky_actions else "a random frame skip"
            raise UsageError(
                f"{config.env_name} has {fault}, unlike the benchmark of --model=atari100k. Use "
                f"--env_name={benchmark_id(info.game)}"
            )
