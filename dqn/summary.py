"""What the start-up summary says of a DQN run."""

from dqn.config import Config
from dqn.replay_memory import bytes_needed, bytes_per_transition
from envs.preprocessing import preprocessor_for
from rlcore.machine import format_bytes

_COMPRESSION = 10  # half the least that random play gave in ten Atari games
_NETWORK_COPIES_ON_DISK = 12  # two saves with optimiser, target and best agent; two agent files


def describe(config: Config, parameters: int) -> dict[str, str]:
    variants = {
        f"choosing among {', '.join(config.subpolicies or ())}": config.subpolicies,
        "double": config.double_q,
        "dueling": config.dueling,
        f"{config.n_step}-step": config.n_step > 1,
        "prioritised": config.prioritized,
    }
    agent = [f"DQN, preset {config.model}", *(name for name in variants if variants[name])]
    replay = config.memory_size * bytes_per_transition(config)
    stored = replay / _COMPRESSION if config.spaces["kind"] in ("atari", "sc2") else replay
    disk = 2 * stored + _NETWORK_COPIES_ON_DISK * 4 * parameters
    return {
        "Game": f"{config.env_name}, {config.envs} at once, seen as {preprocessor_for(config)}",
        "Agent": ", ".join([*agent, f"{parameters:,} weights", f"seed {config.random_seed}"]),
        "Needs": f"about {format_bytes(bytes_needed(config))} of memory for a replay of "
        f"{config.memory_size:,}, and up to {format_bytes(disk)} of disk",
    }
