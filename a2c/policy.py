"""An actor-critic network as a player."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from a2c.config import Config
from a2c.distributions import distribution_for, uniform_source
from a2c.networks import build_network, network_inputs
from envs.actions import action_decoder
from envs.history import History
from envs.preprocessing import preprocessor_for
from rlcore.backend import Tensor, compiled, keras
from rlcore.interfaces import Prediction, SavedAgent
from rlcore.seeding import generator


class Policy:
    """Chooses actions from raw observations (`predict`) or from batches of screens (`act`)."""

    def __init__(self, config: Config, model: keras.Model, epsilon: float = 0.0) -> None:
        self.config = config
        self.model = model
        self.epsilon = epsilon
        self._distribution, self._uniform = distribution_for(config), uniform_source(config)
        self._choose = compiled(self._choose_in_graph)
        self._history = History(config)
        self._preprocess, self._decode = preprocessor_for(config), action_decoder(config)
        self._rng = generator(config.random_seed, "policy")

    @classmethod
    def load(cls, config: Config, agent: SavedAgent, epsilon: float = 0.0) -> "Policy":
        model = build_network(config)
        agent.load_weights_into(model)
        return cls(config, model, epsilon)

    def reset(self) -> None:
        """Begin a new episode: the next observation fills the history."""
        self._history.reset()

    def predict(self, observation: Any) -> Prediction:
        """Take one observation as the environment gives it, and return an action that it takes."""
        self._history.add(self._preprocess(observation)[None])
        chosen = self._choose(network_inputs(self._history.get()), self._uniform(self._rng, 1))
        action, probabilities = chosen["action"][0], chosen.get("probabilities", [None])[0]
        if self._rng.random() < self.epsilon:
            action = self._rng.integers(self.config.action_count)
        return Prediction(self._decode(action), None, float(chosen["value"][0]), probabilities)

    def act(
        self, screens: np.ndarray, active: np.ndarray, rngs: Sequence[np.random.Generator]
    ) -> np.ndarray:
        """Return an action for each active game."""
        self._history.add(screens)
        uniform = np.concatenate([self._uniform(rng, 1) for rng in compress(rngs, active)])
        chosen = self._choose(network_inputs(self._history.get()[active]), uniform)["action"]
        actions = np.zeros((len(screens), *chosen.shape[1:]), chosen.dtype)
        actions[active] = chosen
        return actions

    def _choose_in_graph(self, states: Tensor, uniform: Tensor) -> dict[str, Tensor]:
        outputs = self.model(states)
        pi = self._distribution(outputs)
        action = pi.mode() if self.config.greedy else pi.sample(uniform)
        chosen = {"action": action, "value": outputs["value"], "probabilities": pi.probabilities()}
        return {name: tensor for name, tensor in chosen.items() if tensor is not None}
