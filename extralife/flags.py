"""The flags, which are the fields of the settings plus a few that choose what the command does."""

import sys
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from absl import flags

from dqn.config import Config
from rlcore.errors import UsageError, suggestion
from rlcore.settings import Scope

_USAGE = """\
Train an agent:  extralife --env_name=Breakout-v0 --is_train
Then watch it:   extralife --env_name=Breakout-v0 --is_train=False --display

Defaults are those of the fast preset on Atari; other presets and environments change them.
"""
_MODES = ("train", "play", "convert")
_COMMAND_SWITCHES = {
    "is_train": "Train (the default), or with --is_train=False play.",
    "load_weight": "The same as --checkpoint=weights.",
    "cpu": "The same as --use_gpu=False.",
    "json": "Print one JSON object on standard output, and all else on standard error.",
    "help": "Show this page.",
}
_COMMAND_WORDS = {
    "mode": "train or play (also called test), as --is_train chooses; or convert an agent.",
    "output": "The .keras file that --mode=convert writes.",
}


class Command(NamedTuple):
    mode: str  # one of `_MODES`, or "help"
    json: bool
    output: str | None
    settings: dict[str, Any]  # only those that were typed, so that none overrides a preset


def parse(arguments: list[str]) -> Command:
    known = _define_flags()
    try:
        _, *stray = known(["extralife", *arguments])
    except flags.UnrecognizedFlagError as error:
        advice = suggestion(f"--{error.flagname}", [f"--{name}" for name in known])
        raise UsageError(
            f"There is no flag --{error.flagname}.{advice or ' See --help.'}"
        ) from None
    except (flags.Error, UnicodeError) as error:
        raise UsageError(f"Cannot read the flags: {error}") from None
    if stray:
        raise UsageError(_explain_stray(stray[0], arguments))
    typed: dict[str, Any] = {name: known[name].value for name in known if known[name].present}
    typed.pop("h", None)  # the short name of --help
    wants_help, as_json = typed.pop("help", False), typed.pop("json", False)
    is_train = typed.pop("is_train", None)
    mode = typed.pop("mode", "play" if is_train is False else "train")
    mode = "play" if mode == "test" else mode
    if mode not in _MODES:
        raise UsageError(f"--mode must be one of {', '.join(_MODES)}, not {mode!r}.")
    if is_train not in (None, mode == "train"):
        raise UsageError(f"--mode={mode} contradicts --is_train={is_train}.")
    output = typed.pop("output", None)
    if (mode == "convert") != bool(output) and not wants_help:
        raise UsageError("--mode=convert and --output=FILE.keras go together.")
    return Command("help" if wants_help else mode, as_json, output, _without_aliases(typed))


def _without_aliases(typed: dict[str, Any]) -> dict[str, Any]:
    """Translate the flags that DQN-tensorflow had earlier on, and that its forks kept."""
    if typed.pop("cpu", False) and typed.setdefault("use_gpu", False):
        raise UsageError("--cpu contradicts --use_gpu=True.")
    if typed.pop("load_weight", False):
        if typed.setdefault("checkpoint", "weights") != "weights":
            raise UsageError("--load_weight and --checkpoint both name an agent. Give one.")
        if "env_name" not in typed and not Path("weights/extralife.json").exists():
            typed["env_name"] = Config.env_name
            print(
                f"weights/ names no game, so the default, {Config.env_name}, applies.",
                file=sys.stderr,
            )
    return typed


def help_page() -> str:
    lines = [_USAGE, "What to do:"]
    lines += [_entry(name, text) for name, text in (_COMMAND_WORDS | _COMMAND_SWITCHES).items()]
    for scope in (Scope.FIXED, Scope.PLAN, Scope.SESSION, Scope.TUNABLE):
        lines.append(f"\n{scope.value}:")
        for name, rules in Config.rules().items():
            if rules.scope is scope and rules.help:
                default = getattr(Config, name)
                choices = f" One of {', '.join(rules.choices)}." if rules.choices else ""
                shown = name if default is None or default is False else f"{name}={default}"
                lines.append(_entry(shown, rules.help + choices))
    return "\n".join(lines)


def _define_flags() -> flags.FlagValues:
    known = flags.FlagValues()
    for name, text in _COMMAND_WORDS.items():
        flags.DEFINE_string(name, None, text, known)
    for name, text in _COMMAND_SWITCHES.items():
        flags.DEFINE_boolean(name, None, text, known, short_name="h" if name == "help" else None)
    for name, rules in Config.rules().items():
        if rules.help:  # all but switches stay text until the settings convert them
            define: Any = (
                flags.DEFINE_boolean if bool in Config.types_of(name) else flags.DEFINE_string
            )
            define(name, None, rules.help, known)
    return known


def _explain_stray(word: str, arguments: list[str]) -> str:
    position = arguments.index(word) if word in arguments else 0
    before = arguments[position - 1] if position else ""
    if before.startswith("--") and "=" not in before:
        return f"Stray word {word!r}. Did you mean {before}={word}, with an equals sign?"
    return f"Stray word {word!r}. Settings are written as --name=value; see --help."


def _entry(flag: str, text: str) -> str:
    indent = " " * 32
    return textwrap.fill(
        text, 100, initial_indent=f"  --{flag} ".ljust(32), subsequent_indent=indent
    )
