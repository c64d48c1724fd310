"""The actor-critic agent: it samples actions, and turns a rollout into gradient steps."""

import math

import numpy as np

from a2c import losses
from a2c.config import Config
from a2c.distributions import distribution_for, uniform_source
from a2c.importer import OldAgent
from a2c.networks import (
    OBSERVATION_MOMENTS,
    RETURN_MOMENTS,
    build_network,
    build_optimizer,
    mean_squares,
    network_inputs,
)
from a2c.policy import Policy
from a2c.rollouts import Batch, Rollout, bootstrapped_batch, monte_carlo_batch
from rlcore import backend
from rlcore.agent_file import DivergedError
from rlcore.backend import Tensor, keras
from rlcore.interfaces import SavedAgent, State
from rlcore.seeding import generator

ops = keras.ops
_MAX_RETURN = 1e15  # beyond which a sum of squares overflows


class A2CAgent:
    def __init__(self, config: Config) -> None:
        backend.set_up_device(config)
        self.config = config
        self.model = build_network(config)
        self.optimizer = build_optimizer(config, self.model)
        self.policy = Policy(config, self.model)
        self.steps = 0  # played in training, over all the games
        # With overlap, a copy holds still for the games while `model` learns.
        self._actor = build_network(config) if config.overlap else self.model
        self._copy_to_actor = backend.weight_copier(self.model, self._actor)
        self._distribution, self._uniform = distribution_for(config), uniform_source(config)
        self._act = backend.compiled(self._sample)
        self._value = backend.compiled(lambda states: self._actor(states)["value"])
        xla = backend.uses_xla(config)
        self._update = backend.compiled(self._gradient_step, xla, stays_on_device=True)
        layers = {layer.name: layer for layer in self.model.layers}
        self._observation_moments = layers.get(OBSERVATION_MOMENTS)
        self._return_moments = layers.get(RETURN_MOMENTS)
        self._acting_rng = generator(config.random_seed, "actions")
        self._learning_rng = generator(config.random_seed, "minibatches")
        self._waiting: Rollout | None = None  # REINFORCE's unfinished episodes
        if config.starting_agent:
            self._start_from(config.starting_agent)

    # Acting

    def step(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw an action for each state. Return them, their log-probabilities and the values."""
        uniform = self._uniform(self._acting_rng, len(states))
        actions, log_probs, values = self._act(network_inputs(states), uniform)
        if not np.isfinite(log_probs).all():  # before an environment is blamed for such actions
            raise DivergedError(self.steps)
        return actions, log_probs, values

    def get_value(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(self._value(network_inputs(states)))

    def update_actor(self) -> None:
        """Let the games have what has been learned."""
        if self.config.overlap:
            self._copy_to_actor()

    def _sample(self, states: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = self._actor(states)
        pi = self._distribution(outputs)
        actions = pi.sample(uniform)
        return actions, pi.log_prob(actions), outputs["value"]

    # Learning

    def learn(self, rollout: Rollout) -> dict[str, float]:
        """Estimate the advantages as the algorithm does, and train on them."""
        c, part = self.config, self.config.batch_size
        if c.algo == "reinforce":
            part = min(part or rollout.rewards.size, rollout.rewards.size)
            batch, self._waiting = monte_carlo_batch(self._waiting, rollout, c.horizon, part)
        else:
            batch = bootstrapped_batch(rollout, c.gae_lambda)
        return self.train(batch, part) if len(batch.returns) else {}

    def cut_episodes_short(self) -> None:
        """Note that the next rollout does not continue the one before."""
        self._waiting = self._waiting and self._waiting.cut_short()

    def train(self, batch: Batch, part: int | None = None) -> dict[str, float]:
        """Make `epochs` shuffled passes, at most `part` steps an update, and return the metrics."""
        c, size = self.config, len(batch.returns)
        if not np.abs(batch.returns).max() < _MAX_RETURN:
            raise DivergedError(self.steps)
        rate = c.learning_rate_at(self.steps)
        metrics = {"learning_rate": rate}
        if (variance := batch.returns.var(dtype=np.float64)) > 0:
            metrics["explained_variance"] = 1 - batch.advantages.var(dtype=np.float64) / variance
        if c.normalize_advantages and size > 1:
            centred = batch.advantages - batch.advantages.mean()
            batch = batch._replace(advantages=centred / (centred.std() + np.float32(1e-8)))
        if self._return_moments:
            self._return_moments.observe(batch.returns)
        reports = []
        for _ in range(c.epochs):
            order = self._learning_rng.permutation(size)
            for indices in np.array_split(order, math.ceil(size / (part or size))):
                states, *rest = batch.rows(indices)
                reports.append(self._update(network_inputs(states), *rest, np.float32(rate)))
        metrics |= {name: float(np.mean([r[name] for r in reports])) for name in reports[0]}
        if not math.isfinite(metrics["loss"]):
            raise DivergedError(self.steps)
        if self._observation_moments:  # last, so that the ratios above began at 1
            self._observation_moments.observe(batch.states)
        return metrics

    def _gradient_step(
        self,
        states: Tensor,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        returns: Tensor,
        learning_rate: Tensor,
    ) -> dict[str, Tensor]:
        c = self.config
        unit = self._return_moments.deviation() if self._return_moments else 1.0

        def total_loss() -> tuple[Tensor, dict[str, Tensor]]:
            outputs = self.model(states)
            pi = self._distribution(outputs)
            log_probs, terms = pi.log_prob(actions), {}
            if c.algo == "ppo":
                ratios = ops.exp(log_probs - old_log_probs)
                policy_loss = losses.clipped_surrogate_loss(ratios, advantages, c.clip_range)
                terms["approx_kl"] = ops.mean(ratios - 1 - (log_probs - old_log_probs))
                terms["clip_fraction"] = ops.mean(ops.abs(ratios - 1) > c.clip_range)
            else:
                policy_loss = losses.policy_gradient_loss(log_probs, advantages)
            policy_loss, entropy = ops.mean(policy_loss), pi.mean_entropy(actions)
            value_loss = ops.mean(losses.value_loss(outputs["value"] / unit, returns / unit))
            loss = policy_loss + c.value_loss_weight * value_loss - c.entropy_weight * entropy
            return loss, dict(
                terms, policy_loss=policy_loss, value_loss=value_loss, entropy=entropy
            )

        self.optimizer.learning_rate = learning_rate
        loss, terms = backend.minimize(total_loss, self.model, self.optimizer)
        return {"loss": loss, **terms}

    # Saving

    def list_state(self) -> State:
        return {
            "steps": self.steps,
            "variables": [variable.numpy() for variable in self._variables()],
            "rngs": [rng.bit_generator.state for rng in (self._acting_rng, self._learning_rng)],
            "waiting": self._waiting,
        }

    def restore_state(self, state: State) -> None:
        self.steps = state["steps"]
        for variable, value in zip(self._variables(), state["variables"], strict=True):
            variable.assign(value)
        self._acting_rng.bit_generator.state, self._learning_rng.bit_generator.state = state["rngs"]
        self._waiting = state["waiting"] and Rollout(*state["waiting"])
        self.update_actor()

    def _variables(self) -> list[Tensor]:
        return [*self.model.weights, *self.optimizer.variables]

    def _start_from(self, agent: SavedAgent) -> None:
        agent.load_weights_into(self.model)
        if isinstance(agent, OldAgent):
            agent.load_mean_squares_into(self.model, mean_squares(self.optimizer))
        self.steps = agent.step
        self.update_actor()
