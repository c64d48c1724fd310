"""Settings that come from a file, which has no say in what is imported or what a command does."""

from collections.abc import Mapping
from typing import Any, TypeVar

from envs.config import EnvConfig
from rlcore.errors import UsageError
from rlcore.settings import Scope

C = TypeVar("C", bound=EnvConfig)


def settings_from(
    cls: type[C], saved: Mapping[str, Any], given: Mapping[str, Any] | None = None
) -> C:
    """Lay given settings over saved ones."""
    rules = cls.rules()
    for name in saved:
        if name not in rules or rules[name].scope is Scope.SESSION:
            raise UsageError(f"The saved settings hold {name!r}, which is not a setting of a run.")
    try:
        return cls(**{**saved, **(given or {})})
    except (AttributeError, KeyError, TypeError) as error:
        raise UsageError(f"The saved settings are damaged: {error!r}") from error


def saved_env_name(saved: Mapping[str, Any]) -> str:
    name = str(saved.get("env_name"))
    if "@" in name:
        raise UsageError(
            f"This was trained from Python, on a function that makes {name.split('@')[0]}. Pass "
            "that function again, or to play name an environment with --env_name."
        )
    if ":" in name:  # no file gets to choose what code is imported
        raise UsageError(
            f"This was trained on {name}, which means importing a module. If you trust that "
            f"module, add --env_name={name}"
        )
    return name


def refuse_saved_imports(saved: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Have the user name again any environment that is a module or a function."""
    stages = ",".join(EnvConfig.convert("stages", saved.get("stages")) or ())
    if ":" in stages and "stages" not in given:
        raise UsageError(
            f"This run's stages import modules. If you trust them, add --stages={stages}"
        )
    if not given.keys() & {"env_name", "stages"}:
        saved_env_name(saved)
