"""What SAC, DDPG and TD3 share: critics that learn from the replay, and an actor that follows."""

import abc
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ddpg import losses
from ddpg.networks import Networks
from ddpg.noise import RED, ColouredNoise, as_uniform
from ddpg.policy import Policy
from dqn.networks import WeightAverage
from dqn.off_policy import OffPolicyAgent
from dqn.replay_memory import Batch
from envs.observations.frame_stack import network_inputs
from rlcore import backend
from rlcore.backend import Tensor, keras
from rlcore.interfaces import SavedAgent, VectorEnv
from rlcore.networks.mixed_precision import for_training
from rlcore.networks.optimizers import build_optimizer
from rlcore.seeding import generator
from rlcore.settings.config import Config
from rlcore.storage.agent_file import DivergedError

ops = keras.ops


class Transitions(NamedTuple):
    """A batch from the replay. `tm1` is before a transition, and `t` up to `n_step` steps later."""

    s_tm1: Tensor
    a_tm1: Tensor
    r_t: Tensor  # the discounted sum of the rewards between; with `normalize`, in standard units
    discount_t: Tensor  # 0 if the episode has terminated
    s_t: Tensor
    noise: Tensor  # standard normal [B, A], for the actions in s_t
    weights: Tensor  # of importance sampling


class ActorCriticAgent(OffPolicyAgent):
    def __init__(
        self, config: Config, environment: VectorEnv, build: Callable[[Config], Networks]
    ) -> None:
        super().__init__(config, environment)
        self.actor, self.critic, self._model = build(config)
        self.target_actor, self.target_critic, self._targets = build(config)
        self.actor_optimizer = build_optimizer(config, self.actor, {})
        self.critic_optimizer = build_optimizer(config, self.critic, {})
        span = config.average_steps
        self._average = WeightAverage(self._model, build(config).both, span) if span else None
        self._played = self._average.model if self._average else self._model
        acting = build(config).actor  # a frozen copy that acts while `actor` learns
        copies = self._model, self._targets, acting
        self.policy = Policy(config, self.normalized(self._played, *copies))
        act = for_training(acting, acting, config)
        self._act = backend.compiled_for_acting(act, config, config.num_envs)
        self._copy_to_acting = backend.weight_copier(self.actor, acting)
        self._noise = ColouredNoise(config.noise_exponent, config.random_seed)
        self._red_noise = ColouredNoise(RED, config.random_seed)
        in_turn = backend.scan(self._gradient_step, ("float32",) * 2)
        for networks in (self._model, self._targets):
            in_turn = for_training(in_turn, networks, config)
        self._update = backend.compiled(in_turn, backend.uses_xla(config), stays_on_device=True)
        if config.starting_agent and self.run.is_new():
            self.start_from(config.starting_agent)

    # What an algorithm supplies

    @abc.abstractmethod
    def _explore(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Turn the actor's outputs and standard normal noise into actions."""

    @abc.abstractmethod
    def target(self, batch: Transitions) -> Tensor:
        """Return what Q(s_tm1, a_tm1) should be [B]. No gradient flows through it."""

    @abc.abstractmethod
    def _update_actor(self, batch: Transitions) -> None:
        """Take a gradient step of the actor."""

    # Acting

    def predict(self, states: np.ndarray) -> np.ndarray:
        """Act at random until learning starts, and then with noise. The bounds are -1 and 1."""
        c = self.config
        shape = len(states), *self.environment.single_action_space.shape
        env_step = self.step // c.num_envs
        if self.step < c.learn_start:
            actions = self._rng.uniform(-1, 1, shape)
            if red := math.ceil(c.red_warm_up * len(states)):
                actions[:red] = as_uniform(self._red_noise.at(env_step, shape)[:red])
            return actions.astype(np.float32)
        noise = (
            self._noise.at(env_step, shape) if c.noise_exponent else self._rng.normal(size=shape)
        )
        outputs = self._act(network_inputs(states))
        if not np.isfinite(outputs).all():  # or it would surface as an env error
            raise DivergedError(self.step)
        return self._explore(outputs, noise).astype(np.float32)

    def _update_actor_network(self) -> None:
        self._copy_to_acting()

    # Learning

    def _learn(self, due: range) -> dict[str, float]:
        updates = [self._update_at(group, *drawn) for group, drawn in self._sampled_groups(due)]
        # Reading a result waits for the device, so that comes after all the updates.
        slots, errors, q_values = map(np.concatenate, zip(*updates, strict=True))
        if not np.isfinite(loss := np.square(errors, dtype=np.float64).mean() / 2):
            raise DivergedError(self._learned_step)
        self.memory.update_priorities(slots.ravel(), np.abs(errors).mean(axis=2).ravel())
        return {"loss": float(loss), "q": float(q_values.mean())}

    def _update_at(
        self, due: range, b: Batch, rates: np.ndarray
    ) -> tuple[np.ndarray, Tensor, Tensor]:
        """Return each update's slots, TD errors and mean value."""
        c = self.config
        rng = generator(c.random_seed, "target noise", due[0] * c.train_frequency)
        noise = rng.standard_normal(b.actions.shape).astype(np.float32)
        batches = Transitions(
            b.states, b.actions, b.rewards, b.discounts, b.next_states, noise, b.weights
        )
        errors, mean_qs = self._update(batches, rates, np.array(due) % c.policy_delay == 0)
        return b.slots, errors, mean_qs

    def _gradient_step(
        self, batch: Transitions, learning_rate: Tensor, moves_actor: Tensor
    ) -> tuple[Tensor, Tensor]:
        target = self.target(batch)

        def critic_loss() -> tuple[Tensor, tuple[Tensor, Tensor]]:
            q_tm1 = self.critic([batch.s_tm1, batch.a_tm1], training=True)
            errors = losses.td_errors(q_tm1, target)
            loss = backend.per_example(self.critic_loss(batch, q_tm1, errors))
            return ops.mean(batch.weights * loss), (errors, ops.mean(q_tm1))

        def move_actor_and_targets() -> None:
            self._update_actor(batch)
            backend.blend_weights(self._model, self._targets, self.config.tau)

        self.critic_optimizer.learning_rate = self.actor_optimizer.learning_rate = learning_rate
        _, (errors, mean_q) = backend.minimize(critic_loss, self.critic, self.critic_optimizer)
        ops.cond(moves_actor, move_actor_and_targets, lambda: None)
        return errors, mean_q

    def critic_loss(self, batch: Transitions, q_tm1: Tensor, td_errors: Tensor) -> Tensor:
        """Return each example's loss [B], from each critic's values and errors [B, K]."""
        return ops.sum(ops.square(td_errors), axis=1) / 2

    # What the loop asks for

    def _variables(self) -> list[Any]:
        optimizers = [*self.actor_optimizer.variables, *self.critic_optimizer.variables]
        average = self._average.model.weights if self._average else []
        return [*backend.state_of(self._model), *self._targets.weights, *optimizers, *average]

    def start_from(self, agent: SavedAgent) -> None:
        agent.load_weights_into(self.policy.model)
        for model in (self._model, self._targets):
            model.set_weights(self._played.get_weights())
        self._update_actor_network()
        self.step = self._learned_step = agent.step
