"""A Q-network as a player."""

from typing import Any

import numpy as np

from dqn.config import Config
from dqn.history import History
from dqn.networks import build_q_network
from envs.actions import action_decoder
from envs.preprocessing import Preprocessor
from rlcore.backend import compiled, keras
from rlcore.interfaces import Prediction, SavedAgent
from rlcore.seeding import generator


class Policy:
    """Chooses actions from raw observations (`predict`) or from batches of screens (`act`)."""

    def __init__(self, config: Config, model: keras.Model, epsilon: float = 0.0) -> None:
        self.config = config
        self.model = model
        self.epsilon = epsilon
        self.q_values = compiled(model)
        self._history = History(config)
        self._preprocess, self._decode = Preprocessor(config), action_decoder(config)
        self._rng = generator(config.random_seed, "policy")

    @classmethod
    def load(cls, config: Config, agent: SavedAgent, epsilon: float = 0.0) -> "Policy":
        model = build_q_network(config)
        agent.load_weights_into(model)
        return cls(config, model, epsilon)

    def reset(self) -> None:
        """Begin a new episode: the next observation fills the history."""
        self._history.reset()

    def predict(self, observation: Any) -> Prediction:
        """Take one observation as the environment gives it, and return an action that it takes."""
        self._history.add(self._preprocess(observation)[None])
        q_values = self.q_values(self._history.get())
        action = epsilon_greedy(q_values, self.epsilon, self._rng)[0]
        return Prediction(self._decode(action), q_values[0])

    def act(self, screens: np.ndarray, active: np.ndarray, rngs: object) -> np.ndarray:
        """Return the greedy action in each active game."""
        self._history.add(screens)
        actions = np.zeros(len(screens), np.int64)
        actions[active] = self.q_values(self._history.get()[active]).argmax(axis=1)
        return actions


def epsilon_greedy(q_values: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
    games, actions = q_values.shape
    explores = rng.random(games) < epsilon
    return np.where(explores, rng.integers(actions, size=games), q_values.argmax(axis=1))
