"""A run's config: the sections of its plug-ins, side by side."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from rlcore import schedules
from rlcore.interfaces import EnvInfo
from rlcore.settings.code import is_code, object_of, rate_from
from rlcore.settings.fields import LEARNING, SAVED, Rules, Scope, Section
from rlcore.settings.plugins import Algorithm, Plugin, WrapperPlugin, resolved, rules_of

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class Config:
    """`config[Section]` is one section, and `config.name` a setting or a property of any.

    The other fields are live objects and findings, which are never saved.
    """

    plugins: tuple[Plugin, ...]
    sections: Mapping[type[Section], Section]
    family: Any  # an `EnvFamily`
    algorithm: Algorithm
    make_env: Callable[..., Any] | None = None  # if given, `env_name` is only a label
    env_info: EnvInfo | None = None  # if the environment has been inspected
    starting_agent: Any = None  # the opened `checkpoint`
    provenance: Any = None  # what the environment and the named files are now
    uses_global_random: bool = False
    why_only_one: str | None = None  # why copies of the environment cannot be open together
    resolve_again: Callable[..., "Config"] | None = None  # with further keywords
    library: Any = None  # opens agents of any algorithm, for one that is made of others

    @classmethod
    def of(cls, plugins: Sequence[Plugin], values: Mapping[str, Any], **fields: Any) -> Self:
        """Deal the values out to the sections. Those of other plug-ins are dropped."""
        sections = {
            section: section(**{name: values[name] for name in section.rules() if name in values})
            for plugin in plugins
            for section in plugin.sections
        }
        return cls(tuple(plugins), sections, **fields)

    def __post_init__(self) -> None:
        for plugin in self.active_plugins():
            plugin.check(self)

    def __getitem__(self, section: type[S]) -> S:
        return next(one for one in self.sections.values() if isinstance(one, section))

    def __getattr__(self, name: str) -> Any:
        for section in vars(self).get("sections", {}).values():
            if hasattr(type(section), name) and not name.startswith("__"):
                return vars(self).setdefault(name, getattr(section, name))  # quick from now on
        raise AttributeError(f"This run has no setting {name!r}.")

    def __getstate__(self) -> dict[str, Any]:
        """A worker process needs neither the agents nor the means of opening them."""
        return vars(self) | dict.fromkeys(
            ("make_env", "env_info", "starting_agent", "resolve_again", "library")
        )

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)

    def code(self, name: str) -> Any:
        """Return the user's object that a setting holds, or None if its value is a plain one."""
        return object_of(self.get(name), name) if is_code(self.get(name)) else None

    def replace(self, **changes: Any) -> Self:
        sections = dict(self.sections)
        for kind, section in self.sections.items():
            if own := {name: changes.pop(name) for name in kind.rules() if name in changes}:
                sections[kind] = dataclasses.replace(section, **own)
        return dataclasses.replace(self, sections=sections, **changes)

    def rules(self) -> dict[str, Rules]:
        return rules_of(self.plugins)

    def values(self, *scopes: Scope) -> dict[str, Any]:
        rules = self.rules()
        return {name: getattr(self, name) for name in rules if rules[name].scope in scopes}

    def learning_values(self) -> dict[str, Any]:
        """Return the settings that shape what is learned, as `max_step` does under annealing."""
        anneals = self.learning_rate_schedule in ("linear", "cosine")
        return self.values(*LEARNING) | ({"max_step": self.max_step} if anneals else {})

    def saved_values(self) -> dict[str, Any]:
        """An unused wrapper leaves no trace, so that the run opens where it is not registered."""
        values = self.values(*SAVED)
        for plugin in self.plugins:
            own = {n: rules.default for n, rules in rules_of([plugin]).items() if n in values}
            if isinstance(plugin, WrapperPlugin) and all(values[n] == own[n] for n in own):
                values = {name: value for name, value in values.items() if name not in own}
        return values

    def takes_effect(self, name: str) -> bool:
        rules = self.rules().get(name)
        return rules is not None and (not rules.needs or bool(rules.needs[0](self)))

    def active_plugins(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.is_on(self)]

    def builder_of(self, role: str) -> Plugin | None:
        return next((p for p in reversed(self.active_plugins()) if role in p.parts), None)

    def build(self, role: str, *arguments: Any) -> Any:
        """Build the part that has this role, or return None if no plug-in has one."""
        plugin = self.builder_of(role)
        return plugin and resolved(plugin.parts[role])(self, *arguments)

    def learning_rate_at(self, step: int) -> float:
        rate: float = self.learning_rate
        if is_code(rate):  # read once a round, since a Keras schedule takes longer than an update
            round_start = step - step % (self.num_envs * self.steps_per_batch)
            return rate_from(self.code("learning_rate"), round_start)
        match self.learning_rate_schedule:
            case "exponential":
                decay = self.learning_rate_decay, self.learning_rate_decay_step
                rate = schedules.staircase(step, rate, *decay, self.learning_rate_minimum)
                drop = self.learning_rate_drop_step
                return rate if drop is None or step < drop else rate / 3
            case "linear":
                return schedules.linear(step, rate, 0, self.max_step)
            case "cosine":
                return schedules.cosine(step, rate, self.max_step)
        return rate

    def has_finished(self, step: int, rows: list[dict[str, float]]) -> bool:
        """Tell from a run's step and its results.csv whether it has trained to its end."""
        is_over = step >= self.max_step or self.reaches_stop_score(rows)
        return is_over or any(one.has_finished(self, rows) for one in self.active_plugins())

    def gather(self, hook: str) -> list[str]:
        """Join what the plug-ins return from `labels`, `remarks` or `other_env_names`."""
        return [text for plugin in self.active_plugins() for text in getattr(plugin, hook)(self)]
