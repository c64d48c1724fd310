"""Deep Q-learning with experience replay (Mnih et al. 2015, algorithm 1).

The agent acts epsilon-greedily, remembers the transition, learns from a batch of the replay, and
now and then copies its weights to the target network.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dqn import losses
from dqn.ez_greedy import EzGreedy
from dqn.networks import OPTIMIZERS, WeightAverage, added_variables
from dqn.off_policy import OffPolicyAgent
from dqn.policy import Policy, epsilon_greedy, is_available
from dqn.replay_memory import ReplayMemory
from envs.observations.frame_stack import network_inputs
from envs.settings import convolves
from rlcore import backend, schedules
from rlcore.backend import Tensor, keras
from rlcore.collector import sample_states
from rlcore.interfaces import Chunk, SavedAgent, State, VectorEnv
from rlcore.networks.mixed_precision import for_training
from rlcore.networks.optimizers import build_optimizer
from rlcore.networks.return_scale import in_standard_units
from rlcore.random_actions import random_action
from rlcore.seeding import draw_seed, generator
from rlcore.settings.code import agent_class
from rlcore.settings.config import Config
from rlcore.storage import agent_file

_HELD_OUT_STATES, _HELD_OUT_STRIDE = 128, 8


class Transitions(NamedTuple):
    """A batch from the replay. `tm1` is before a transition, and `t` up to `n_step` steps later."""

    s_tm1: Tensor
    a_tm1: Tensor
    r_t: Tensor  # the discounted sum of the rewards between; with `normalize`, in standard units
    discount_t: Tensor  # 0 if the episode has terminated
    s_t: Tensor
    q_t: Tensor  # the target network's values of s_t
    weights: Tensor  # of importance sampling


def build_agent(config: Config, environment: VectorEnv, **parts: Any) -> "Agent":
    return agent_class(config, Agent)(config, environment, **parts)


class Agent(OffPolicyAgent):
    """A subclass may replace `predict`, `target` and `loss`, and be trained with `--agent`."""

    def __init__(
        self,
        config: Config,
        environment: VectorEnv,
        network: keras.Model | None = None,
        memory: ReplayMemory | None = None,
        optimizer: keras.Optimizer | None = None,
    ) -> None:
        """`network` maps frame stacks [B, history_length, ...] to Q-values [B, A]."""
        super().__init__(config, environment, memory)
        config = self.config

        def copy() -> keras.Model:
            return (
                backend.cloned(network) if network else in_standard_units(config.build("network"))
            )

        self.q_network, self.target_network = network or copy(), copy()
        self.optimizer = optimizer or build_optimizer(config, self.q_network, OPTIMIZERS)
        if not self.optimizer.built:
            self.optimizer.build(self.q_network.trainable_variables)
        span = config.average_steps
        self._average = WeightAverage(self.q_network, copy(), span) if span else None
        self._played = self._average.model if self._average else self.q_network
        actor_network = copy()  # a frozen copy that acts while `q_network` learns
        others = self.q_network, self.target_network, actor_network
        model = self._played if network else self.normalized(self._played, *others)
        self.policy = Policy(config, model)

        self._source = self._played if config.learns_with_average else self.q_network
        # The same weights, to which a variant may add noise or further outputs.
        uses = {"online": self.q_network, "target": self.target_network, "acting": actor_network}
        views = [config.build("network_in_training", one, use) for use, one in uses.items()]
        self.online, self._target, actor = views
        self._noise_states = added_variables(views, uses.values())
        self._objective = config.build("objective", self) or self
        quick: Any = for_training if network is None else lambda function, *_: function
        act, evaluate = (quick(one, one, config) for one in (actor, self._target))
        self._actor_q_values = backend.compiled_for_acting(act, config, config.num_envs)
        self._copy_to_actor = backend.weight_copier(self._source, actor_network)
        self._target_q_values = backend.compiled(evaluate, stays_on_device=True)
        xla, in_turn = backend.uses_xla(config), backend.scan(self._step_and_copy, ("float32",) * 3)
        step = quick(self._gradient_step, self.q_network, config)
        self._update = backend.compiled(step, xla, stays_on_device=True)
        self._updates = backend.compiled(in_turn, xla, stays_on_device=True)
        # Without XLA, the loops of several agents can each wait for a thread that another holds.
        self._is_grouped = xla and not convolves(config)
        self._copy_to_target = backend.weight_copier(self._source, self.target_network)
        self._ez_greedy = EzGreedy()
        self._held_out_states: np.ndarray | None = None
        if config.starting_agent and self.run.is_new():
            self.start_from(config.starting_agent)

    # 1. Act

    @property
    def epsilon(self) -> float:
        c = self.config
        return schedules.linear(self.step, c.ep_start, c.ep_end, c.ep_end_t, delay=c.learn_start)

    def predict(self, states: np.ndarray, test_ep: float | None = None) -> np.ndarray:
        """Choose an epsilon-greedy action for each state."""
        q_values, self._explored = self._actor_q_values(network_inputs(states)), None
        if test_ep is not None or not self.config.ez_greedy:
            return epsilon_greedy(q_values, self.epsilon if test_ep is None else test_ep, self._rng)
        actions = self._ez_greedy(q_values, self.epsilon, self._rng)
        self._explored = actions != q_values.argmax(axis=1)
        return actions

    def _update_actor_network(self) -> None:
        self._copy_to_actor()

    # 2. Remember: `observe` and `remember`, which DDPG shares, put each transition in the replay.

    # 3. Learn

    def _learn(self, due: range) -> dict[str, float]:
        learn = self._learn_in_groups if self._is_grouped else self._learn_one_by_one
        # Reading a result waits for the device, so that comes after all the updates.
        columns = zip(*list(learn(due)), strict=True)
        slots, loss, mean_qs, td_errors = (np.concatenate(list(map(np.ravel, c))) for c in columns)
        if not np.isfinite(loss).all():
            raise agent_file.DivergedError(self._learned_step)
        self.memory.update_priorities(slots, td_errors)
        return {"loss": float(loss.mean()), "q": float(mean_qs.mean())}

    def _copies_after(self, due: range) -> list[bool]:
        period = self.config.target_q_update_step
        return [schedules.crossed(period, self._step_of(n - 1), self._step_of(n)) for n in due]

    def _learn_in_groups(self, due: range) -> Iterator[tuple[Any, ...]]:
        """For a small network, one call makes many updates and the copies between them."""
        for group, (b, rates) in self._sampled_groups(due):
            columns = b.states, b.actions, b.rewards, b.discounts, b.next_states, (), b.weights
            copies = np.array(self._copies_after(group))
            yield b.slots, *self._updates(Transitions(*columns), rates, copies)

    def _step_and_copy(self, batch: Transitions, rate: Tensor, copies: Tensor) -> Any:
        results = self._gradient_step(batch._replace(q_t=self._target(batch.s_t)), rate)
        copy = functools.partial(backend.copy_weights, self._source, self.target_network)
        keras.ops.cond(copies, copy, lambda: ())
        return results

    def _learn_one_by_one(self, due: range) -> Iterator[tuple[Any, ...]]:
        """For a large one, another thread draws batches and finds their targets' values."""
        steps, copies = list(map(self._step_of, due)), self._copies_after(due)
        # No batch is drawn across a copy, which changes its targets.
        batches = self._prefetcher.batches(self._draw_batch, steps, barriers=copies)
        for (slots, arguments), is_time_to_copy in zip(batches, copies, strict=True):
            yield slots, *self._update(*arguments)
            if is_time_to_copy:
                self.update_target_network()

    def _draw_batch(self, at: int) -> tuple[np.ndarray, tuple[Tensor, ...]]:
        """Return a batch's slots, and the arguments of its update, already on the device."""
        b = self._sample(at)
        s_tm1, s_t = network_inputs(b.states), backend.to_device(network_inputs(b.next_states))
        q_t, rate = self._target_q_values(s_t), np.float32(self.config.learning_rate_at(at))
        batch = Transitions(s_tm1, b.actions, b.rewards, b.discounts, s_t, q_t, b.weights)
        return b.slots, backend.to_device((batch, rate))

    def _gradient_step(self, batch: Transitions, learning_rate: Tensor) -> tuple[Tensor, ...]:
        target = self._objective.target(batch)

        def weighted_loss() -> tuple[Tensor, tuple[Tensor, Tensor]]:
            loss, q_tm1, errors = self._objective.batch_losses(batch, target)
            available = keras.ops.cast(is_available(q_tm1), "float32")
            mean_q = keras.ops.sum(q_tm1 * available) / keras.ops.sum(available)
            return keras.ops.mean(batch.weights * loss), (mean_q, errors)

        self.optimizer.learning_rate = learning_rate
        loss, (mean_q, errors) = backend.minimize(weighted_loss, self.q_network, self.optimizer)
        return loss, mean_q, errors

    def batch_losses(self, batch: Transitions, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each example's loss, its values of all actions, and its TD error."""
        q_tm1 = self.online(batch.s_tm1, training=True)
        errors = losses.td_error(q_tm1, batch.a_tm1, target + self.bonus(batch, q_tm1))
        return backend.per_example(self.loss(batch, q_tm1, errors)), q_tm1, errors

    def bonus(self, batch: Transitions, q_tm1: Tensor) -> Tensor:
        c = self.config
        if c.munchausen:
            return c.munchausen * losses.munchausen_bonus(q_tm1, batch.a_tm1)
        if c.advantage_learning:
            return c.advantage_learning * losses.advantage_bonus(q_tm1, batch.a_tm1)
        return 0.0

    def target(self, batch: Transitions) -> Tensor:
        """Return what Q(s_tm1, a_tm1) should be [B]. No gradient flows through it."""
        c = self.config
        q_t_selector = self.online(batch.s_t) if c.double_q else batch.q_t
        rule = losses.soft_q_learning_target if c.munchausen else losses.q_learning_target
        return rule(batch.r_t, batch.discount_t, batch.q_t, q_t_selector)

    def loss(self, batch: Transitions, q_tm1: Tensor, td_errors: Tensor) -> Tensor:
        """Return each example's loss [B]. `q_tm1` holds the values of all actions [B, A]."""
        c = self.config
        if c.loss == "huber":
            return losses.huber_loss(td_errors, c.min_delta, c.max_delta)
        own = c.code("loss")
        if isinstance(own, keras.Loss):  # which takes targets and predictions, with a last axis
            return own.call(td_errors[:, None], keras.ops.zeros_like(td_errors)[:, None])
        return (own or losses.squared_loss)(td_errors)

    # 4. Copy to the target network

    def update_target_network(self) -> None:
        self._copy_to_target()

    # What the loop asks for

    def schedules(self) -> dict[str, float]:
        return {"epsilon": self.epsilon, **super().schedules()}

    def diagnostics(self, envs: VectorEnv) -> dict[str, float]:
        """Follow Q on fixed states from random play (Mnih et al. 2013, section 5.1)."""
        if self._held_out_states is None:
            rng, space = generator(self.config.random_seed, "held out"), envs.single_action_space
            self._held_out_states = sample_states(
                envs,
                self.config.build("frame_stack"),
                lambda states: np.array([random_action(space, rng, s) for s in states[:, -1]]),
                _HELD_OUT_STATES,
                _HELD_OUT_STRIDE,
                draw_seed(rng),
            )
        return {"mean_max_q": float(self.policy.q_values(self._held_out_states).max(axis=1).mean())}

    def get_state(self) -> State:
        repeats = {"ez_greedy": self._ez_greedy.get_state()} if self.config.ez_greedy else {}
        return super().get_state() | {"held_out_states": self._held_out_states} | repeats

    def set_state(self, state: State, chunks: Iterable[Chunk]) -> list[str]:
        self._held_out_states = state["held_out_states"]
        if "ez_greedy" in state:  # the setting may change on resuming
            self._ez_greedy.set_state(state["ez_greedy"])
        return super().set_state(state, chunks)

    def _variables(self) -> list[Any]:
        networks = [*backend.state_of(self.q_network), *self.target_network.weights]
        average = self._average.model.weights if self._average else []
        return [*networks, *self.optimizer.variables, *average, *self._noise_states]

    def start_from(self, agent: SavedAgent) -> None:
        agent.load_weights_into(self.policy.model)
        self.q_network.set_weights(self._played.get_weights())
        self.update_target_network()
        self._update_actor_network()
        self.step = self._learned_step = agent.step
