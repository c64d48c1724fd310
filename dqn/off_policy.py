"""The off-policy base of DQN and DDPG: replay, learning while acting, and whole runs."""

import abc
import contextlib
import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from dqn.networks import WeightAverage
from dqn.normalizer import Normalizer
from dqn.prefetch import Prefetcher
from dqn.replay_memory import Batch, ReplayMemory, replay_bytes
from envs.observations.frame_stack import network_inputs
from envs.settings import FEATURE_LAYERS, GREY_FRAMES
from rlcore import backend, machine
from rlcore.collector import Collector, Transition
from rlcore.errors import UsageError
from rlcore.evaluation.play import PlayReport
from rlcore.interfaces import Chunk, Round, State, VectorEnv
from rlcore.networks.return_scale import in_environment_units
from rlcore.seeding import generator
from rlcore.settings.config import Config
from rlcore.training import loop
from rlcore.training.learner import Learner
from rlcore.training.progress import print_summary
from rlcore.training.run import Run
from rlcore.training.wrapper import wrapped

_MOST_UPDATES_AT_ONCE = 32
_COMPRESSION = 10  # half the least that random play gave in ten Atari games
_NETWORK_COPIES_ON_DISK = 12  # two saves with optimiser, target and best agent; two agent files


class OffPolicyAgent(Learner):
    memory: ReplayMemory
    _average: WeightAverage | None
    _explored: np.ndarray | None = None  # which of `predict`'s latest actions cut n-step returns

    def __init__(
        self, config: Config, environment: VectorEnv, memory: ReplayMemory | None = None
    ) -> None:
        if memory is None and config.builder_of("policies"):
            raise UsageError("These settings call for several agents, so use extralife.train.")
        self.config = config = _with_env_type(config, environment.unwrapped.config.env_type)
        self.history = config.build("frame_stack")
        self.memory = memory or ReplayMemory(config)
        backend.set_up_device(config)
        self.environment = wrapped(environment, config)
        self.collector = Collector(self.environment, self.history)
        self.step = self._learned_step = 0
        self._rng = generator(config.random_seed, "exploration")
        self._learner_thread = ThreadPoolExecutor(1, "learner")
        self._prefetcher = Prefetcher()
        self._normalizer: Normalizer | None = None
        self._reward_scale = np.float32(1)
        self.run = Run(self)

    def normalized(self, played: Any, *copies: Any) -> Any:
        """Apply any `normalize` to the network that is saved, and to every copy of it.

        These go on working in standard units. Return the first as the policy's model, whose values
        are in the environment's.
        """
        if not self.config.normalize:
            return played
        model = in_environment_units(played)
        self._normalizer = Normalizer(self.config, model, copies)
        return model

    # What an algorithm supplies

    @abc.abstractmethod
    def predict(self, states: np.ndarray) -> np.ndarray:
        """Choose an exploring action for each state."""

    @abc.abstractmethod
    def _learn(self, due: range) -> dict[str, float]:
        """Make the run's updates of these numbers, and return their mean metrics."""

    @abc.abstractmethod
    def _update_actor_network(self) -> None:
        """Copy the learned weights to the network that `predict` uses."""

    @abc.abstractmethod
    def _variables(self) -> list[Any]:
        """Return the weights and the optimiser state."""

    def schedules(self) -> dict[str, float]:
        return {"learning_rate": self.config.learning_rate_at(self.step)}

    # Remembering

    def begin(self, screens: np.ndarray) -> None:
        """Take the first observations of new episodes. Any before them count as truncated."""
        self.history.reset()
        self.history.add(screens)
        self.memory.begin(screens)
        if self._normalizer:
            self._normalizer.begin()

    def observe(
        self,
        screens: np.ndarray,
        rewards: np.ndarray,
        actions: np.ndarray,
        terminals: np.ndarray,
        truncations: np.ndarray | None = None,
        final_screens: Any = None,
        lives_lost: np.ndarray | None = None,
        learn: bool = True,
        absent: np.ndarray | None = None,
    ) -> None:
        """Remember a step that the caller has taken, as `ReplayMemory.add` takes it, and learn."""
        starts = np.any([x for x in (terminals, truncations, absent) if x is not None], axis=0)
        rewards = self._clipped(rewards)
        endings = terminals, truncations, final_screens, lives_lost
        self.memory.add(screens, rewards, actions, *endings, None, absent, self._explored)
        self.history.add(screens, starts)
        self.step += len(screens)
        if self._normalizer:
            self._normalizer.add(screens, rewards, starts, absent, truncations)
        if learn:
            self._update_statistics()
            self._learn_up_to(self.step)
            self._update_actor_network()

    def remember(self, t: Transition) -> None:
        """An action may have a `duration` of several steps, whose rewards are clipped already."""
        durations = t.info.get("duration")
        rewards = self._clipped(t.rewards) if durations is None else t.rewards
        endings = t.terminated, t.truncated, t.info["final_obs"], t.info["life_lost"]
        kinds = durations, ~t.valid, self._explored
        self.memory.add(t.observations, rewards, t.actions, *endings, *kinds)
        self.step += len(rewards)
        if self._normalizer:
            self._normalizer.add(t.observations, rewards, t.starts, t.info["absent"], t.truncated)

    def _update_statistics(self) -> None:
        if self._normalizer:
            self._normalizer.update()

    def _clipped(self, rewards: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(rewards, self.config.min_reward, self.config.max_reward))

    # Acting and learning at once

    def run_round(self) -> Round:
        """Collect `steps_per_batch` steps while another thread learns from the rounds before."""
        if self.collector.needs_reset:
            self.begin(self.collector.reset(self.config.env_seed(self.step)))
        with self.learning_meanwhile() as metrics:
            for transition in self.collector.rollout(self.predict, self.config.steps_per_batch):
                self.remember(transition)
        return self.collector.as_round(metrics)

    @contextlib.contextmanager
    def learning_meanwhile(self) -> Iterator[dict[str, float]]:
        """Make the updates that are owed, in another thread. The metrics are there at the end.

        Neither side sees the other's work until then, so timing changes nothing.
        """
        metrics: dict[str, float] = {}
        with self.memory.deferred_inserts():
            learning = self._learner_thread.submit(self._learn_up_to, self.step)
            try:
                yield metrics
            finally:
                metrics |= learning.result()
        self._update_statistics()
        self._update_actor_network()
        metrics |= self.schedules()

    def _learn_up_to(self, step: int) -> dict[str, float]:
        period, repeats = self.config.train_frequency, self.config.gradient_steps
        due = range(self._learned_step // period * repeats + 1, step // period * repeats + 1)
        self._learned_step = step
        if not (due and self.memory.holds(self.config.learn_start)):
            return {}
        if self._normalizer:
            self._reward_scale = self._normalizer.reward_scale()
        metrics = self._learn(due)
        if self._average:
            self._average.update(self._step_of(due[-1]) - self._step_of(due[0] - 1), step)
        if "q" in metrics:
            metrics["q"] *= float(self._reward_scale)
        return metrics

    def _step_of(self, update: int) -> int:
        """Return the agent step at which an update fell due."""
        return int(math.ceil(update / self.config.gradient_steps) * self.config.train_frequency)

    def _groups(self, due: range) -> list[range]:
        """Split updates into those that one call makes, since a small one is mostly its call."""
        size = 1 if self.config.has_pixels else _MOST_UPDATES_AT_ONCE
        return [due[start : start + size] for start in range(0, len(due), size)]

    def _sampled_groups(self, due: range) -> Iterator[tuple[range, tuple[Batch, np.ndarray]]]:
        """Yield each group with its batches, which are drawn while the group before it learns."""
        groups = self._groups(due)
        return zip(groups, self._prefetcher.batches(self._sample_for, groups), strict=True)

    def _sample(self, step: int, batches: int = 1) -> Batch:
        """Draw from the replay. With `normalize`, the rewards are in standard units."""
        c = self.config
        rows = self.memory.sample(c.importance_at(step), batches, c.horizon_at(step, c.discount))
        return rows._replace(rewards=rows.rewards / self._reward_scale)

    def _sample_for(self, due: range) -> tuple[Batch, np.ndarray]:
        """Return these updates' batches [U, B, ...] as networks take them, and learning rates."""
        c, steps = self.config, list(map(self._step_of, due))
        rows = self._sample(steps[0], len(due))
        rows = rows._replace(
            states=network_inputs(rows.states), next_states=network_inputs(rows.next_states)
        )
        batches = backend.keras.tree.map_structure(
            lambda x: x.reshape(c.batch_size, len(due), *x.shape[1:]).swapaxes(0, 1), rows
        )
        return batches, np.array([c.learning_rate_at(at) for at in steps], np.float32)

    # Whole runs

    def train(self) -> loop.TrainReport:
        """Resume or begin the run in `config.run_dir`. A signal is passed on after saving."""
        report = loop.train(self.run, started=time.monotonic())
        report.pass_signal_on()
        return report

    def play(self, n_episode: int | None = None, test_ep: float | None = None) -> PlayReport:
        """Play whole episodes with the current weights; a new agent first loads its run's."""
        if self.step == 0 and not self.run.is_new():
            self.load_model()
        elif self.step == 0 and not self.config.starting_agent:
            print(f"Playing an untrained agent: there is no run in {self.run.folder}.")
        print_summary({}, self.config.gather("remarks"))
        given = {"n_episode": n_episode, "test_ep": test_ep}
        config = self.config.replace(
            **{n: value for n, value in given.items() if value is not None}
        )
        count = 1 if config.display else config.n_episode
        with contextlib.closing(self.environment.for_evaluation(count, bool(config.video))) as envs:
            report: PlayReport = config.build("play", self.policy, envs)
        return report

    def save_model(self) -> None:
        """Save the whole run, as `train` does."""
        self.run.save_now()

    def load_model(self) -> None:
        """Continue from the run's newest save."""
        self.run.load_now()

    # What the loop asks for

    def summary(self) -> dict[str, str]:
        c, replay = self.config, replay_bytes(self.config)
        stored = (
            replay / _COMPRESSION if c.spaces["kind"] in (GREY_FRAMES, FEATURE_LAYERS) else replay
        )
        disk = 2 * stored + _NETWORK_COPIES_ON_DISK * 4 * self.policy.model.count_params()
        memory, disk = map(machine.format_bytes, (replay + machine.PROGRAM_BYTES, disk))
        return {
            "Agent": self.describe_agent(c.algo.upper()),
            "Needs": f"about {memory} of memory for a replay of {c.memory_size:,}, and up to "
            f"{disk} of disk",
            "Schedules": ", ".join(f"{n} {value:.3g}" for n, value in self.schedules().items()),
        }

    def get_state(self) -> State:
        return {
            "steps": [self.step, self._learned_step],
            "variables": [variable.numpy() for variable in self._variables()],
            "rng": self._rng.bit_generator.state,
            "memory": self.memory.get_state(),
            **({"normalizer": self._normalizer.get_state()} if self._normalizer else {}),
            **self.collector.get_state(),
        }

    def set_state(self, state: State, chunks: Iterable[Chunk]) -> list[str]:
        self.step, self._learned_step = state["steps"]
        for variable, value in zip(self._variables(), state["variables"], strict=True):
            variable.assign(value)
        self._update_actor_network()
        self._rng.bit_generator.state = state["rng"]
        if self._normalizer:
            self._normalizer.set_state(state["normalizer"])
        is_whole = self.memory.set_state(state["memory"], chunks)
        missing = "Replay is missing from the folder, and is refilled before learning."
        return ([] if is_whole else [missing]) + self.collector.set_state(state)


def _with_env_type(config: Config, env_type: str) -> Config:
    """`SimpleGymEnvironment` changes what is learned, so its run is the one that the flag makes."""
    if env_type == config.env_type or not config.resolve_again:
        return config.replace(env_type=env_type)
    resolved = config.resolve_again()
    names = (name for name, rules in config.rules().items() if rules.help)
    edits = {n: getattr(config, n) for n in names if getattr(config, n) != getattr(resolved, n)}
    simple = config.resolve_again(env_type=env_type)
    return simple.replace(**edits)
