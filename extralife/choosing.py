"""Decides which agent a command means: the one named, else the newest run, else an old one."""

from pathlib import Path
from typing import Any

from dqn.checkpoints import open_agent, open_one_of
from dqn.config import Config
from dqn.legacy import finding
from envs.lookup import inspect_env
from envs.resolve import PLAYING_RULES
from rlcore import agent_file, run_folder
from rlcore.errors import UsageError
from rlcore.interfaces import SavedAgent
from rlcore.settings import Scope


def choose_agent(given: dict[str, Any]) -> SavedAgent:
    """Open the agent, and leave in `given` the settings that are still to be applied to it."""
    if "checkpoint" in given and "run_dir" in given:
        raise UsageError("--checkpoint and --run_dir both name an agent. Give one.")
    if named := given.get("checkpoint") or given.get("run_dir"):
        return open_agent(named, given)
    env_name = given.setdefault("env_name", Config.env_name)
    inspect_env(env_name)  # an unknown game is a better message than no agents for it
    home, rules = run_folder.runs_of(env_name), Config.rules()
    wanted = {name for name in given if rules[name].scope is not Scope.SESSION}
    runs = sorted(home.glob(f"*/{run_folder.BEST}"), key=lambda path: -path.stat().st_mtime)
    if newest := _first_with(runs, wanted, given):
        for name in wanted - PLAYING_RULES:
            del given[name]  # its work is done, and the best agent may predate its value
        return agent_file.read(newest)
    old = [c for c in finding.find(run_folder.HOME) if c.env_name in (None, env_name)]
    if old and finding.rom_of(env_name):
        return open_one_of(old, given)
    flags = " ".join(f"--{name}={given[name]}" for name in sorted(wanted - PLAYING_RULES))
    raise UsageError(
        f"No trained agent{f' with {flags}' if runs else ''} in {home.absolute()}. Train one "
        "with --is_train, or name one with --checkpoint."
    )


def _first_with(agents: list[Path], wanted: set[str], given: dict[str, Any]) -> Path | None:
    # The rules of play may differ from a run's own, but a run that has them is the better guess.
    for names in (wanted, wanted - PLAYING_RULES):
        for agent in agents:
            saved = run_folder.read_settings(agent.parent) or agent_file.read(agent).settings
            if all(saved.get(name, getattr(Config, name)) == given[name] for name in names):
                return agent
    return None
