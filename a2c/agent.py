"""The actor-critic agent: it samples actions, and turns a rollout into gradient steps."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from a2c import losses
from a2c.distributions import batch_mean, uniform_source
from a2c.networks import RETURN_NORMALIZER, build_optimizer, mean_squares
from a2c.policy import Policy
from a2c.rollouts import (
    Batch,
    Rollout,
    bootstrapped_batch,
    frames_in,
    minibatches,
    monte_carlo_batch,
    network_inputs,
    padded,
)
from rlcore import backend
from rlcore.backend import Tensor, keras
from rlcore.interfaces import OBSERVATIONS, SavedAgent, State
from rlcore.networks.mixed_precision import for_training
from rlcore.networks.normalization import OBSERVATION_NORMALIZER
from rlcore.seeding import generator
from rlcore.settings.config import Config
from rlcore.storage.agent_file import DivergedError

ops = keras.ops
_PPO_METRICS = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_MAX_RETURN = 1e15  # beyond which a sum of squares overflows


class Objective(NamedTuple):
    """Which loss a batch is trained with. The default is on-policy."""

    imitates: bool = False  # behaviour cloning: one pass of maximum likelihood
    trains_critic: bool = True
    is_replay: bool = False  # off-policy: one pass, which leaves the normalisers alone


ON_POLICY = Objective()


class A2CAgent:
    """A subclass may replace `policy_loss` and `value_loss`, and be trained with `--agent`."""

    def __init__(self, config: Config) -> None:
        backend.set_up_device(config)
        self.config = config
        self.model = config.build("network")
        self.optimizer = build_optimizer(config, self.model)
        self.policy = Policy(config, self.model)
        self.steps = 0  # played in training, over all environments
        # With overlap, a frozen copy acts while `model` learns.
        self._actor = config.build("network") if config.overlap else self.model
        self._copy_to_actor = backend.weight_copier(self.model, self._actor)
        self._distribution, self._uniform = config.build("distribution"), uniform_source(config)
        sample = for_training(self._sample, self._actor, config)
        self._act = backend.compiled_for_acting(sample, config, config.num_envs)
        value = for_training(lambda states: self._actor(states)["value"], self._actor, config)
        self._value = backend.compiled_by_row(value)
        self._uses_xla = backend.uses_xla(config)
        self._updates: dict[Objective, Any] = {}
        self._unroll = config.build("sequence_length") or 1
        layers = {layer.name: layer for layer in self.model.layers}
        self._observation_normalizer = layers.get(OBSERVATION_NORMALIZER)
        self._return_normalizer = layers.get(RETURN_NORMALIZER)
        self._acting_rng = generator(config.random_seed, "actions")
        self._learning_rng = generator(config.random_seed, "minibatches")
        self._waiting: Rollout | None = None  # REINFORCE's unfinished episodes
        if config.starting_agent:
            self._start_from(config.starting_agent)

    # Acting

    def step(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Draw an `action` for each state, and return it with `log_prob`, `value` and `memory`."""
        uniform = self._uniform(self._acting_rng, len(states))
        drawn: dict[str, np.ndarray] = self._act(network_inputs(states), uniform)
        if not np.isfinite(drawn["log_prob"]).all():  # or it would surface as an env error
            raise DivergedError(self.steps)
        return drawn

    def get_value(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(self._value(network_inputs(states)))

    def update_actor(self) -> None:
        """Copy the learned weights to the acting network."""
        if self.config.overlap:
            self._copy_to_actor()

    def _sample(self, states: Tensor, uniform: Tensor) -> dict[str, Tensor]:
        outputs = self._actor(states)
        pi = self._distribution(outputs)
        actions = pi.sample(uniform)
        passed_on = {name: outputs[name] for name in outputs.keys() & {"value", "memory"}}
        return {"action": actions, "log_prob": pi.log_prob(actions), **passed_on}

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

    def train(
        self, batch: Batch, part: int | None = None, objective: Objective = ON_POLICY
    ) -> dict[str, float]:
        """Make `epochs` shuffled passes, about `part` steps an update, and return the metrics."""
        imitates, trains_critic, replays = objective
        c, size = self.config, len(batch.returns)
        if not np.abs(batch.returns).max() < _MAX_RETURN:
            raise DivergedError(self.steps)
        rate = c.learning_rate_at(self.steps)
        metrics = {"learning_rate": rate}
        if (variance := batch.returns.var(dtype=np.float64)) > 0:
            metrics["explained_variance"] = 1 - batch.advantages.var(dtype=np.float64) / variance
        if c.normalize_advantages and size > 1:
            # A replayed step that V-trace has weighted down to 0 must stay there.
            centred = batch.advantages - (0 if replays else batch.advantages.mean())
            spread = np.sqrt(np.mean(centred**2)) if replays else centred.std()
            if self._return_normalizer and c.advantage_floor:
                deviation = np.float32(self._return_normalizer.deviation())
                spread = max(spread, c.advantage_floor * deviation)
            batch = batch._replace(advantages=centred / (spread + np.float32(1e-8)))
        if self._return_normalizer and trains_critic and not replays:
            self._return_normalizer.observe(batch.returns)
        reports, update = [], self._update_for(objective._replace(is_replay=False))
        for _ in range(1 if imitates or replays else c.epochs):
            parts = minibatches(size, part or size, self._unroll, self._learning_rng)
            epoch = update(self._arguments(batch, indices, part, rate) for indices in parts)
            reports.append({name: np.mean(values) for name, values in epoch.items()})
            if c.target_kl is not None and reports[-1].get("approx_kl", 0) > c.target_kl:
                break
        metrics |= {name: float(np.mean([r[name] for r in reports])) for name in reports[0]}
        if not math.isfinite(metrics["loss"]):
            raise DivergedError(self.steps)
        if self._observation_normalizer and not replays:  # last, so that the ratios began at 1
            frames = frames_in(batch.states)
            self._observation_normalizer.observe(
                frames[OBSERVATIONS] if frames.dtype.names else frames
            )
        return metrics

    def _arguments(
        self, batch: Batch, indices: np.ndarray, part: int | None, rate: float
    ) -> list[Any]:
        """Return what `_gradient_step` takes for these rows.

        Under XLA they are padded, since each new batch size would be compiled again.
        """
        mask = None
        if self._uses_xla:
            rollout_size = self.config.steps_per_batch * self.config.num_envs
            indices, mask = padded(indices, min(part or rollout_size, rollout_size), self._unroll)
        rows = batch.rows(indices)
        arguments = [
            rows._replace(states=network_inputs(rows.states, self._unroll)),
            np.float32(rate),
        ]
        return arguments if mask is None else [*arguments, mask]

    def _update_for(self, objective: Objective) -> Any:
        """Return a function that makes an epoch's updates, and returns each metric's values."""
        if objective not in self._updates:
            c, plain = self.config, functools.partial(self._gradient_step, objective=objective)
            step = for_training(plain, self.model, c)
            is_small = c.algo == "ppo" and c.algorithm.suits_xla(c) and not objective.imitates
            self._updates[objective] = (
                backend.all_in_one_call(step, dict.fromkeys(_PPO_METRICS, "float32"))
                if is_small and self._uses_xla
                else backend.call_by_call(step, self._uses_xla)
            )
        return self._updates[objective]

    def _gradient_step(
        self,
        batch: Batch,
        learning_rate: Tensor,
        mask: Tensor = None,
        objective: Objective = ON_POLICY,
    ) -> dict[str, Tensor]:
        c, mean = self.config, functools.partial(batch_mean, mask=mask)
        scale = self._return_normalizer.deviation() if self._return_normalizer else 1.0

        def total_loss() -> tuple[Tensor, dict[str, Tensor]]:
            outputs = self.model(batch.states, training=True)
            pi = self._distribution(outputs)
            log_probs, terms = pi.log_prob(batch.actions), {}
            if c.algo == "ppo" and not objective.imitates:
                ratios = ops.exp(log_probs - batch.log_probs)
                terms["approx_kl"] = mean(ratios - 1 - (log_probs - batch.log_probs))
                terms["clip_fraction"] = mean(ops.abs(ratios - 1) > c.clip_range)
            policy_loss = -log_probs if objective.imitates else self.policy_loss(batch, log_probs)
            value_loss = self.value_loss(outputs["value"] / scale, batch.returns / scale)
            policy_loss, value_loss = (
                mean(backend.per_example(x)) for x in (policy_loss, value_loss)
            )
            entropy = pi.mean_entropy(batch.actions, mask)
            value_weight = c.value_loss_weight * objective.trains_critic
            loss = policy_loss + value_weight * value_loss - c.entropy_weight * entropy
            return loss, dict(
                terms, policy_loss=policy_loss, value_loss=value_loss, entropy=entropy
            )

        self.optimizer.learning_rate = learning_rate
        loss, terms = backend.minimize(total_loss, self.model, self.optimizer)
        return {"loss": loss, **terms}

    def policy_loss(self, batch: Batch, log_probs: Tensor) -> Tensor:
        """Return each step's loss [B], from the present policy's log-probability of its action."""
        if self.config.algo != "ppo":
            return losses.policy_gradient_loss(log_probs, batch.advantages)
        ratios = ops.exp(log_probs - batch.log_probs)
        return losses.clipped_surrogate_loss(ratios, batch.advantages, self.config.clip_range)

    def value_loss(self, values: Tensor, returns: Tensor) -> Tensor:
        """Return each step's loss [B]. With `normalize`, both are divided by a running spread."""
        return losses.value_loss(values, returns)

    # Saving

    def get_state(self) -> State:
        return {
            "steps": self.steps,
            "variables": [variable.numpy() for variable in self._variables()],
            "rngs": [rng.bit_generator.state for rng in (self._acting_rng, self._learning_rng)],
            "waiting": self._waiting,
        }

    def set_state(self, state: State) -> None:
        self.steps = state["steps"]
        for variable, value in zip(self._variables(), state["variables"], strict=True):
            variable.assign(value)
        self._acting_rng.bit_generator.state, self._learning_rng.bit_generator.state = state["rngs"]
        self._waiting = state["waiting"] and Rollout(*state["waiting"])
        self.update_actor()

    def _variables(self) -> list[Tensor]:
        return [*backend.state_of(self.model), *self.optimizer.variables]

    def _start_from(self, agent: SavedAgent) -> None:
        agent.load_weights_into(self.model)
        if hasattr(agent, "load_mean_squares_into"):  # an imported one may have RMSprop's state
            agent.load_mean_squares_into(self.model, mean_squares(self.optimizer))
        self.steps = agent.step
        self.update_actor()
