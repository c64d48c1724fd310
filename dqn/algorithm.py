"""DQN as a plug-in."""

from typing import ClassVar

from dqn.presets import FAST_BY_KIND, FAST_ON_ATARI_ALONE, PRESETS
from dqn.settings import DQNSettings, ReplaySettings
from envs.settings import GREY_FRAMES, check_network, grid_defaults, kind_of_preset
from rlcore.errors import UsageError
from rlcore.interfaces import EnvInfo
from rlcore.networks.algorithm import KerasAlgorithm
from rlcore.networks.settings import NetworkSettings
from rlcore.settings.code import is_code
from rlcore.settings.config import Config
from rlcore.settings.plugins import Values


class OffPolicyAlgorithm(KerasAlgorithm):
    """The base of algorithms with a replay buffer, which takes most of their memory."""

    def bytes_needed(self, config: Config) -> int:
        from dqn.replay_memory import replay_bytes

        return replay_bytes(config)

    def fitted_to_memory(self, config: Config, given: Values) -> Config:
        from dqn.replay_memory import fitted_to_memory

        return fitted_to_memory(config, given)

    def check_training(self, config: Config) -> None:
        from dqn.replay_memory import check_fits

        check_fits(config)

    def labels(self, config: Config) -> list[str]:
        n_step = [f"{config.n_step}-step"] * (config.n_step > 1)
        return n_step + ["prioritised"] * config.prioritized


class DQN(OffPolicyAlgorithm):
    title = "DQN"
    sections = (DQNSettings, NetworkSettings, ReplaySettings)
    parts: ClassVar = {
        "learner": "dqn.agent:build_agent",
        "network": "dqn.networks:build_q_network",
        "q_head": "dqn.networks:QHead",
        "network_in_training": lambda config, network, use: network,
        "policy": "dqn.policy:Policy",
    }
    variants = (
        "dqn.variants.plugins:FeatureLayers",
        "dqn.variants.plugins:QMaps",
        "dqn.variants.plugins:JointActions",
        "dqn.variants.plugins:Options",
        "dqn.variants.plugins:Independent",
        "dqn.legacy.plugin:OldCheckpoints",
        "envs.imported:ImportedAgents",
        "dqn.variants.plugins:Distributional",
        "dqn.variants.plugins:Noisy",
        "dqn.variants.plugins:Atari100k",
    )
    importer = "dqn.legacy.opening"

    def suits(self, info: EnvInfo) -> int:
        return 2 if info.spaces["actions"]["type"] == "Discrete" else 0

    def defaults(self, given: Values, info: EnvInfo) -> Values:
        kind, model = kind_of_preset(info), given.get("model", "fast")
        values = {"test_ep": 0.01} | (
            FAST_BY_KIND.get(kind, {}) if model == "fast" else PRESETS[model]
        )
        if (model, kind) == ("fast", GREY_FRAMES) and "players" not in info.spaces:
            values |= FAST_ON_ATARI_ALONE
            if given.keys() & {"n_step", "discount"}:  # which then hold from the first step
                del values["horizon_warm_up"]
            if any(name.startswith("learning_rate") for name in given):  # the user's own schedule
                del values["learning_rate_drop_step"]
        return values | ({"network": "mlp"} if kind == "vector" else grid_defaults(info))

    def is_mostly_learning(self, config: Config) -> bool:
        is_own = is_code(config.network) and config.has_pixels
        return is_own or config.network in ("nature", "classic", "impala", "data_efficient")

    def check(self, config: Config) -> None:
        if config.spaces["actions"]["type"] == "Box" and config.build("action_space").shape:
            raise UsageError(
                f"DQN needs a Discrete action space, but {config.env_name} has Box. Use "
                "--algo=sac or --algo=ppo."
            )
        check_network(config, is_resized=bool(config.get("layers")))

    def labels(self, config: Config) -> list[str]:
        return ["double"] * config.double_q + ["dueling"] * config.dueling + super().labels(config)
