"""The play mode, and loading an agent."""

import contextlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqn.config import Config
from envs import GymEnvironment
from envs.lookup import inspect_env
from envs.resolve import PLAYING_RULES, resolve_for_playing
from envs.vector import playing_config
from rlcore import agent_file, run_folder
from rlcore.config import parse_path
from rlcore.errors import UsageError
from rlcore.progress import print_summary
from rlcore.settings import Scope

if TYPE_CHECKING:
    from dqn.policy import Policy

_ONLY_FOR_TRAINING = {"restart", "stop_step", "max_time", "save_interval"}
_ONLY_FOR_THE_COMMAND = {"run_dir", "checkpoint", "n_episode", "video", "display", "workers"}


def load(path: str | PathLike[str], overrides: Mapping[str, Any]) -> "Policy":
    for name in overrides.keys() & (_ONLY_FOR_TRAINING | _ONLY_FOR_THE_COMMAND):
        raise UsageError(f"{name} has no effect on loading an agent.")
    agent = agent_file.read(parse_path(path))
    config = resolve_for_playing(Config, agent, overrides, needs_env=False)
    from dqn.policy import Policy
    from rlcore.backend import set_up_device

    set_up_device(config)
    return Policy.load(config, agent, config.test_ep if "test_ep" in overrides else 0.0)


def play(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Play the agent that the settings point to, print its score, and return that as JSON."""
    given = Config.convert_all(settings)
    for name in given.keys() & _ONLY_FOR_TRAINING:
        raise UsageError(f"--{name} is for training; it has no effect with --is_train=False.")
    if "checkpoint" in given and "run_dir" in given:
        raise UsageError("--checkpoint and --run_dir both name an agent to play. Give one.")
    agent = agent_file.read(given.get("checkpoint") or given.get("run_dir") or _newest_agent(given))
    config = resolve_for_playing(Config, agent, given)
    at_once = 1 if config.display else config.n_episode
    games = GymEnvironment(playing_config(config, at_once), pictures=bool(config.video))
    with contextlib.closing(games):
        from dqn.policy import Policy
        from rlcore import backend
        from rlcore.evaluation import Protocol
        from rlcore.play import play

        device = backend.set_up_device(config)
        policy = Policy.load(config, agent)
        origin = f"{agent.step:,} steps of {agent.settings['env_name']}"
        print_summary(
            {
                "Game": config.env_name,
                "Agent": f"{agent.path} ({origin})",
                "Device": device,
                "Protocol": str(Protocol.of(games, config)),
            },
            _remark_on_last(agent),
        )
        report = play(policy, games, config)
    print_summary(report.summary() | ({"Video": config.video} if config.video else {}))
    return {"checkpoint": str(agent.path), **report.to_json()}


def _newest_agent(given: dict[str, Any]) -> Path:
    """Return the best agent of the run saved last, of those trained with the given settings."""
    env_name = given.setdefault("env_name", Config.env_name)
    inspect_env(env_name)  # an unknown game is a better message than no runs of it
    home, rules = run_folder.runs_of(env_name), Config.rules()
    agents = sorted(home.glob(f"*/{run_folder.BEST}"), key=lambda path: path.stat().st_mtime)
    wanted = {name for name in given if rules[name].scope is not Scope.SESSION}
    # The rules of play may differ from a run's own, but a run that has them is the better guess.
    for names in (wanted, wanted - PLAYING_RULES):
        for agent in reversed(agents):
            saved = run_folder.read_settings(agent.parent) or agent_file.read(agent).settings
            if all(saved.get(name) == given[name] for name in names):
                for name in names - PLAYING_RULES:
                    del given[name]  # its work is done, and the best agent may predate its value
                return agent
    flags = " ".join(f"--{name}={given[name]}" for name in sorted(wanted - PLAYING_RULES))
    raise UsageError(
        f"No trained agent{f' with {flags}' if agents else ''} in {home.absolute()}. Train one "
        "with --is_train, or name one with --checkpoint."
    )


def _remark_on_last(agent: agent_file.AgentFile) -> list[str]:
    """Point to a run's last agent, which may not have been evaluated, if it is the further on."""
    if agent.path.name == run_folder.BEST:
        with contextlib.suppress(UsageError):
            last = agent_file.read(agent.path.with_name(run_folder.LAST))
            if last.step > agent.step:
                return [f"The best so far plays; {last.path} has trained for {last.step:,} steps."]
    return []
