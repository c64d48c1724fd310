"""Turns a run's `config.json` into the flags that would start another run like it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envs.saved import refuse_saved_imports, settings_from
from extralife import algorithms
from rlcore import run_folder
from rlcore.errors import UsageError


def as_settings(path: Path, typed: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what the preset gives anyway, so that `typed` flags can move its dependents."""
    file = path / run_folder.CONFIG if path.is_dir() else path
    if (saved := run_folder.parse_settings(file)) is None:
        raise UsageError(f"--flagfile={path} does not hold the settings of a run.")
    family = algorithms.family_of(file, saved, {})
    refuse_saved_imports(saved, typed)
    config, rules = settings_from(family.config, saved), family.config.rules()
    wanted = {
        name: getattr(config, name)
        for name in saved
        if rules[name].help and config.takes_effect(name)
    }
    named = ("env_name", "algo", "model", "stages", "subpolicies")
    chosen = {name: wanted[name] for name in named if wanted.get(name)}
    if "env_name" in typed:
        chosen |= {"env_name": typed["env_name"]}
    usual = family.get_config(**chosen, restart=True)
    changed = {name: value for name, value in wanted.items() if value != getattr(usual, name)}
    return changed | chosen
