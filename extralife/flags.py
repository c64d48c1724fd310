"""The flags, which are the fields of the settings plus a few that choose what the command does."""

import textwrap
from typing import Any, NamedTuple

from absl import flags

from envs.config import EnvConfig
from extralife import algorithms, old_flags
from rlcore.errors import UsageError, suggestion
from rlcore.settings import Scope, Settings

_USAGE = """\
Train an agent:  extralife --env_name=Breakout-v0 --is_train
Then watch it:   extralife --env_name=Breakout-v0 --is_train=False --display

The algorithm, the preset and the kind of environment change the defaults shown here.
"""
_SCOPES = (Scope.FIXED, Scope.PLAN, Scope.SESSION, Scope.TUNABLE)
_MODES = ("train", "play", "convert", "record")
_COMMAND_SWITCHES = {
    "is_train": "Train (the default), or with --is_train=False play.",
    "json": "Print one JSON object on standard output, and all else on standard error.",
    "help": "Show this page.",
}
_COMMAND_WORDS = {
    "mode": "train or play (also called test), as --is_train chooses; convert an agent; or "
    "record StarCraft demonstrations.",
    "output": "The .keras file that --mode=convert writes, or the folder of --mode=record.",
    "replays": "With --mode=record, a folder of .SC2Replay files to read rather than play.",
}


class Command(NamedTuple):
    mode: str  # one of `_MODES`, or "help"
    json: bool
    output: str | None
    settings: dict[str, Any]  # only those that were typed, so that none overrides a preset
    replays: str | None


def parse(arguments: list[str]) -> Command:
    known = _define_flags()
    try:
        _, *stray = known(["extralife", *arguments])
    except flags.UnrecognizedFlagError as error:
        replaced = old_flags.REPLACED.get(error.flagname)
        advice = (
            f" {replaced}"
            if replaced
            else suggestion(f"--{error.flagname}", [f"--{name}" for name in known])
        )
        raise UsageError(
            f"There is no flag --{error.flagname}.{advice or ' See --help.'}"
        ) from None
    except (flags.Error, UnicodeError) as error:
        raise UsageError(f"Cannot read the flags: {error}") from None
    if stray:
        raise UsageError(_explain_stray(stray[0], arguments))
    typed: dict[str, Any] = {name: known[name].value for name in known if known[name].present}
    typed = old_flags.translate(typed)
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
    replays = typed.pop("replays", None)
    if replays is not None and not (replays and mode == "record"):
        raise UsageError("--replays=FOLDER needs --mode=record. To save replays, use --replay_dir.")
    if mode == "record" and not (output or wants_help):
        raise UsageError("--mode=record needs --output=FOLDER.")
    if mode != "record" and (mode == "convert") != bool(output) and not wants_help:
        raise UsageError("--mode=convert and --output=FILE.keras go together.")
    return Command("help" if wants_help else mode, as_json, output, typed, replays)


def help_page() -> str:
    lines = [_USAGE, "What to do:"]
    lines += [_entry(name, text) for name, text in (_COMMAND_WORDS | _COMMAND_SWITCHES).items()]
    algo_help = (
        f"{', '.join(algorithms.ALGORITHMS)}. Unset: dqn for Discrete actions, ddpg for a bounded "
        "Box, else ppo."
    )
    lines.append(_entry("algo", algo_help))
    shared = [name for name in EnvConfig.rules() if name not in ("algo", "model")]
    for scope in _SCOPES:
        lines += [f"\n{scope.value}:", *_entries(EnvConfig, shared, scope)]
    for family in algorithms.FAMILIES:
        own = [name for name in family.config.rules() if name not in (*shared, "algo")]
        for scope in _SCOPES:
            if entries := _entries(family.config, own, scope):
                lines += [f"\n{family.title}. {scope.value}:", *entries]
    old = ", ".join(f"--{name}" for name in (*old_flags.SWITCHES, *old_flags.RENAMED))
    return "\n".join([*lines, "", textwrap.fill(f"The old programs' {old} work too.", 100)])


def _entries(settings: type[Settings], names: list[str], scope: Scope) -> list[str]:
    entries = []
    for name, rules in settings.rules().items():
        if name in names and rules.scope is scope and rules.help:
            default = getattr(settings, name)
            choices = f" One of {', '.join(rules.choices)}." if rules.choices else ""
            shown = name if default is None or default is False else f"{name}={default}"
            entries.append(_entry(shown, rules.help + choices))
    return entries


def _define_flags() -> flags.FlagValues:
    known = flags.FlagValues()
    for name, text in _COMMAND_WORDS.items():
        flags.DEFINE_string(name, None, text, known)
    for name, text in _COMMAND_SWITCHES.items():
        flags.DEFINE_boolean(name, None, text, known, short_name="h" if name == "help" else None)
    is_switch = dict.fromkeys(old_flags.SWITCHES, True) | dict.fromkeys(old_flags.RENAMED, False)
    for config in (family.config for family in algorithms.FAMILIES):
        given = (name for name, rules in config.rules().items() if rules.help)
        is_switch |= {name: bool in config.types_of(name) for name in given}
    for name in is_switch:  # all but switches stay text until the settings convert them
        define: Any = flags.DEFINE_boolean if is_switch[name] else flags.DEFINE_string
        define(name, None, name, known)
    return known


def _explain_stray(word: str, arguments: list[str]) -> str:
    position = arguments.index(word) if word in arguments else 0
    before = arguments[position - 1] if position else ""
    if before.startswith("--") and "=" not in before:
        return f"Stray word {word!r}. Did you mean {before}={word}, with an equals sign?"
    return (
        f"Stray word {word!r}. Settings are written as --name=value; see --help. If it names the "
        f"experiment, write --run_dir={word}, or --checkpoint for an old one's folder."
    )


def _entry(flag: str, text: str) -> str:
    indent = " " * 32
    return textwrap.fill(
        text, 100, initial_indent=f"  --{flag} ".ljust(32), subsequent_indent=indent
    )
