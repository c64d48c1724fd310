"""Gathers the runs that differ only in their seed, and names each group by what sets it apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from envs.atari import rom_of
from envs.config import EnvConfig
from envs.sc2.maps import is_simulated
from extralife.reporting.estimates import bootstrap_interval, interquartile_mean
from extralife.reporting.runs import Record
from rlcore.evaluation import score_label
from rlcore.human_scores import human_normalised
from rlcore.settings import SAVED, as_text

ALL_GAMES = "Atari, human-normalised"
_ALIKE_DESPITE = {"env_name", "random_seed", "max_step", "test_step", "test_episodes"}


@dataclass
class Group:
    env_name: str
    settings: dict[str, Any]
    runs: list[Record]
    label: str = ""

    @property
    def config(self) -> EnvConfig:
        return self.runs[0].config

    @property
    def measure(self) -> str:
        return score_label(is_simulated(self.env_name))

    @cached_property
    def final_scores(self) -> list[np.ndarray]:
        """For each game, every seed's latest evaluation."""
        by_game = defaultdict(list)
        for run in self.runs:
            game, score = run.config.env_name, run.scores[-1]
            is_normalised = self.env_name == ALL_GAMES
            by_game[game].append(human_normalised(rom_of(game), score) if is_normalised else score)
        return list(map(np.array, by_game.values()))

    @cached_property
    def iqm(self) -> float:
        return float(interquartile_mean(np.hstack(self.final_scores)))

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        return bootstrap_interval(self.final_scores)


def without_repeats(records: Sequence[Record]) -> tuple[list[Record], dict[str, str]]:
    """Keep the longest of runs with the same seed and settings, and say why the others go."""
    kept: dict[str, Record] = {}
    left_out = {}
    for record in sorted(records, key=lambda record: -record.steps[-1]):
        c = record.config
        first = kept.setdefault(repr((c.env_name, c.random_seed, _settings_of(c))), record)
        if first is not record:
            left_out[record.name] = f"It has the seed and the settings of {first.name}."
    return [record for record in records if record.name not in left_out], left_out


def group_runs(records: Sequence[Record]) -> dict[str, list[Group]]:
    """Return each environment's groups, best first."""
    by_env: dict[str, dict[str, Group]] = defaultdict(dict)
    for record in records:
        settings, env_name = _settings_of(record.config), record.config.env_name
        is_standard = human_normalised(rom_of(env_name), 0) is not None
        for name in [env_name, *[ALL_GAMES] * is_standard]:
            by_env[name].setdefault(repr(settings), Group(name, settings, [])).runs.append(record)
    tables = {name: list(by_env[name].values()) for name in sorted(by_env) if name != ALL_GAMES}
    if across := [group for group in by_env[ALL_GAMES].values() if len(group.final_scores) > 1]:
        tables[ALL_GAMES] = across
    for groups in tables.values():
        for group in groups:
            group.label = _label(group, groups)
        groups.sort(key=lambda group: -group.iqm)
    return tables


def differing(groups: Sequence[Group]) -> list[str]:
    """Return the settings that have more than one value among the groups that have them."""
    names = dict.fromkeys(name for group in groups for name in group.settings)
    return [n for n in names if len({repr(g.settings[n]) for g in groups if n in g.settings}) > 1]


def _settings_of(config: EnvConfig) -> dict[str, Any]:
    rules = config.rules()
    return {
        name: value
        for name, value in config.values(*SAVED).items()
        if rules[name].help and name not in _ALIKE_DESPITE and config.takes_effect(name)
    }


def _label(group: Group, groups: Sequence[Group]) -> str:
    """The algorithm and the preset say most, so only what differs within those is added."""
    algo, model = group.config.algo, group.config.model
    kin = [other for other in groups if (other.config.algo, other.config.model) == (algo, model)]
    words = [f"{n}={as_text(group.settings[n])}" for n in differing(kin) if n in group.settings]
    return " ".join([algo if model == "fast" else f"{algo} {model}", *words])
