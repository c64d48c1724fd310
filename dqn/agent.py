"""The DQN agent: act, remember, learn, and now and then copy to the target network."""

import dataclasses
import math
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from dqn import losses, summary
from dqn.config import Config
from dqn.held_out import collect_held_out_states
from dqn.history import History
from dqn.networks import build_optimizer, build_q_network
from dqn.policy import Policy, epsilon_greedy, is_available
from dqn.replay_memory import ReplayMemory
from envs import GymEnvironment
from envs.history import network_inputs
from rlcore import agent_file, backend, loop, schedules
from rlcore.backend import Tensor, keras
from rlcore.errors import UsageError
from rlcore.interfaces import NEW_EPISODES, Chunk, Games, Round, SavedAgent, State
from rlcore.play import PlayReport, play
from rlcore.run import Run
from rlcore.seeding import generator

_BATCHES_AHEAD = 8


class Agent:
    def __init__(self, config: Config, environment: GymEnvironment) -> None:
        self.config = config = dataclasses.replace(config, env_type=environment.config.env_type)
        self.environment = environment
        self._games: Any = environment  # as it is stepped in training
        if config.subpolicies and type(self) is Agent:
            raise UsageError("With subpolicies, use extralife.train, which also loads them.")
        self.history = History(config)
        self.memory = ReplayMemory(config)
        backend.set_up_device(config)

        self.q_network = build_q_network(config)
        self.target_network = build_q_network(config)
        self._actor_network = build_q_network(config)  # holds still while `q_network` learns
        self.optimizer = build_optimizer(config, self.q_network)
        played = build_q_network(config) if config.average_steps else self.q_network
        self.policy = Policy(config, played)
        self._blend_into_average = backend.weight_blender(self.q_network, played)
        self._actor_q_values = backend.compiled(self._actor_network)
        self._target_q_values = backend.compiled(self.target_network, stays_on_device=True)
        self._update = backend.compiled(
            self._gradient_step, backend.uses_xla(config), stays_on_device=True
        )
        self._update_actor_network = backend.weight_copier(self.q_network, self._actor_network)
        self.update_target_network = backend.weight_copier(self.q_network, self.target_network)

        self.step = self._learned_step = 0
        self._rng = generator(config.random_seed, "exploration")
        self._games_are_under_way = False
        self._held_out_states: np.ndarray | None = None
        self._learner_thread = ThreadPoolExecutor(1, "learner")
        self._drawing_thread = ThreadPoolExecutor(1, "batches")
        self.run = Run(self)
        if config.starting_agent and self.run.is_new():
            self._start_from(config.starting_agent)

    # Acting and remembering

    @property
    def epsilon(self) -> float:
        c = self.config
        return schedules.linear(self.step, c.ep_start, c.ep_end, c.ep_end_t, delay=c.learn_start)

    def begin(self, screens: np.ndarray) -> None:
        """Take the first screens of new games. Any games before them count as truncated."""
        self.history.reset()
        self.history.add(screens)
        self.memory.begin(screens)

    def predict(self, states: np.ndarray, test_ep: float | None = None) -> np.ndarray:
        """Choose an epsilon-greedy action for each state."""
        epsilon = self.epsilon if test_ep is None else test_ep
        return epsilon_greedy(self._actor_q_values(network_inputs(states)), epsilon, self._rng)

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
        durations: np.ndarray | None = None,
    ) -> None:
        """Remember one step of every game, as `ReplayMemory.add` takes it, and learn if due."""
        if durations is None:  # the rewards of a stretch were clipped one by one
            rewards = np.clip(rewards, self.config.min_reward, self.config.max_reward)
        self.memory.add(
            screens, rewards, actions, terminals, truncations, final_screens, lives_lost, durations
        )
        self.history.add(
            screens, np.logical_or(terminals, False if truncations is None else truncations)
        )
        self.step += len(screens)
        if learn:
            self._learn_up_to(self.step)
            self._update_actor_network()

    # Learning

    def _learn_up_to(self, step: int) -> dict[str, float]:
        """Make the updates that fall due by this step, and return their mean metrics."""
        c, period = self.config, self.config.train_frequency
        due = range((self._learned_step // period + 1) * period, step + 1, period)
        self._learned_step = step
        if not due or not self.memory.holds(c.learn_start):
            return {}
        copies = [schedules.crossed(c.target_q_update_step, at - period, at) for at in due]
        updates, drawn = [], deque[Future[tuple[np.ndarray, Any]]]()
        for index in range(len(due)):
            # Draw ahead, but not past a copy, which changes the target network's values.
            ahead = index + len(drawn)
            while ahead < min(index + _BATCHES_AHEAD, len(due)) and not any(copies[index:ahead]):
                drawn.append(self._drawing_thread.submit(self._draw_batch, due[ahead]))
                ahead += 1
            slots, arguments = drawn.popleft().result()
            updates.append((slots, *self._update(*arguments)))
            if copies[index]:
                self.update_target_network()
        # Reading a result waits for the device, so that comes after all the updates.
        slots, loss, mean_qs, td_errors = map(np.array, zip(*updates, strict=True))
        if not np.isfinite(loss).all():
            raise agent_file.DivergedError(step)
        self.memory.update_priorities(slots.ravel(), td_errors.ravel())
        self._update_average(len(due) * period, step)
        return {"loss": float(loss.mean()), "q": float(mean_qs.mean())}

    def _draw_batch(self, at: int) -> tuple[np.ndarray, tuple[Tensor, ...]]:
        """Return a batch's slots, and the arguments of its update, already on the device."""
        c = self.config
        batch = self.memory.sample(schedules.linear(at, c.importance_start, 1, c.importance_end_t))
        s_t = backend.to_device(network_inputs(batch.next_states))
        arguments = (
            network_inputs(batch.states),
            batch.actions,
            batch.rewards,
            batch.discounts,
            self._target_q_values(s_t),
            s_t,
            batch.weights,
            np.float32(c.learning_rate_at(at)),
        )
        return batch.slots, backend.to_device(arguments)

    def _update_average(self, steps: int, at: int) -> None:
        if self.config.average_steps:
            span = min(self.config.average_steps, at / 20)  # early on, weights soon grow stale
            self._blend_into_average(np.float32(1 - math.exp(-steps / span)))

    def _gradient_step(
        self,
        s_tm1: Tensor,
        a_tm1: Tensor,
        r_t: Tensor,
        discount_t: Tensor,
        q_t: Tensor,
        s_t: Tensor,
        weights: Tensor,
        learning_rate: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        c = self.config
        q_t_selector = self.q_network(s_t) if c.double_q else q_t

        def weighted_loss() -> tuple[Tensor, tuple[Tensor, Tensor]]:
            q_tm1 = self.q_network(s_tm1)
            if c.munchausen:
                target = losses.soft_q_learning_target(r_t, discount_t, q_t, q_t_selector)
                target += c.munchausen * losses.munchausen_bonus(q_tm1, a_tm1)
            else:
                target = losses.q_learning_target(r_t, discount_t, q_t, q_t_selector)
            error = losses.td_error(q_tm1, a_tm1, target)
            if c.loss == "huber":
                loss = losses.huber_loss(error, c.min_delta, c.max_delta)
            else:
                loss = losses.squared_loss(error)
            available = keras.ops.cast(is_available(q_tm1), "float32")
            mean_q = keras.ops.sum(q_tm1 * available) / keras.ops.sum(available)
            return keras.ops.mean(weights * loss), (mean_q, error)

        self.optimizer.learning_rate = learning_rate
        loss, (mean_q, error) = backend.minimize(weighted_loss, self.q_network, self.optimizer)
        return loss, mean_q, error

    # Both at once

    def run_round(self) -> Round:
        """Play `steps_per_batch` steps while another thread learns from the rounds before.

        Neither side sees the other's work until the round ends, so timing changes nothing.
        """
        if not self._games_are_under_way:
            # A seed of its own for each step, so that a resumed run does not repeat its games.
            self.begin(self._games.reset(seed=self.config.random_seed + self.step * 2**32)[0])
        all_actions, scores = [], []
        self._games_are_under_way = False  # a failure would leave the games out of step
        with self.memory.holding_still():
            learning = self._learner_thread.submit(self._learn_up_to, self.step)
            try:
                for _ in range(self.config.steps_per_batch):
                    actions = self.predict(self.history.get())
                    screens, rewards, terminals, truncations, info = self._games.step(actions)
                    endings = terminals, truncations, info["final_obs"], info["life_lost"]
                    self.observe(screens, rewards, actions, *endings, False, info.get("duration"))
                    all_actions.append(actions)
                    scores += info["score"][(terminals | truncations) & ~info["crashed"]].tolist()
            finally:
                metrics = learning.result()
        self._games_are_under_way = True
        self._update_actor_network()
        metrics |= {
            "epsilon": self.epsilon,
            "learning_rate": self.config.learning_rate_at(self.step),
        }
        return Round(metrics, scores, np.stack(all_actions))

    # Whole runs

    def train(self) -> loop.TrainReport:
        """Resume or begin the run in `config.run_dir`. A signal is passed on after saving."""
        report = loop.train(self.run, started=time.monotonic())
        report.pass_signal_on()
        return report

    def play(self, n_episode: int | None = None, test_ep: float | None = None) -> PlayReport:
        """Play whole games with the current weights; a new agent first loads its run's."""
        if self.step == 0 and not self.run.is_new():
            self.load_model()
        elif self.step == 0 and not self.config.starting_agent:
            print(f"Playing an untrained agent: there is no run in {self.run.folder}.")
        given = {"n_episode": n_episode, "test_ep": test_ep}
        changes: Any = {name: value for name, value in given.items() if value is not None}
        config = dataclasses.replace(self.config, **changes)
        games = self.environment.for_playing(
            1 if config.display else config.n_episode, bool(config.video)
        )
        try:
            return play(self.policy, games, config)
        finally:
            games.close()

    def save_model(self) -> None:
        """Save the whole run, as `train` does."""
        self.run.save_now()

    def load_model(self) -> None:
        """Continue from the run's newest save."""
        self.run.load_now()

    # What the loop asks for

    def summary(self) -> dict[str, str]:
        device = backend.describe_device(self.config)
        rate = self.config.learning_rate_at(self.step)
        return {
            **summary.describe(self.config, self.q_network.count_params()),
            "Schedules": f"epsilon {self.epsilon:.3g}, rate {rate:.3g}",
            "Device": f"{device}; {self.environment.workers} worker process(es)",
        }

    def diagnostics(self, games: Games) -> dict[str, float]:
        if self._held_out_states is None:
            self._held_out_states = collect_held_out_states(games, self.config)
        return {"mean_max_q": float(self.policy.q_values(self._held_out_states).max(axis=1).mean())}

    def agent_file(self) -> bytes:
        return agent_file.to_bytes(self.policy.model, self.config, self.step)

    def list_state(self) -> State:
        games = self._games.list_state() if self._games_are_under_way else None
        return {
            "steps": [self.step, self._learned_step],
            "variables": [variable.numpy() for variable in self._variables()],
            "rng": self._rng.bit_generator.state,
            "memory": self.memory.list_state(),
            "history": self.history.get(),
            "games": games,
            "held_out_states": self._held_out_states,
        }

    def restore_state(self, state: State, chunks: Iterable[Chunk]) -> list[str]:
        self.step, self._learned_step = state["steps"]
        for variable, value in zip(self._variables(), state["variables"], strict=True):
            variable.assign(value)
        self._update_actor_network()
        self._rng.bit_generator.state = state["rng"]
        self._held_out_states = state["held_out_states"]
        self.history.restore(state["history"])
        remarks = []
        if not self.memory.restore_state(state["memory"], chunks):
            remarks.append("Replay is missing from the folder, and is refilled before learning.")
        self._games_are_under_way = state["games"] is not None
        if self._games_are_under_way:
            self._games.restore_state(state["games"])
        else:
            remarks.append(NEW_EPISODES)
        return remarks

    def _variables(self) -> list[Any]:
        networks = [self.q_network, self.target_network]
        average = self.policy.model.weights if self.config.average_steps else []
        return [*(w for n in networks for w in n.weights), *self.optimizer.variables, *average]

    def _start_from(self, agent: SavedAgent) -> None:
        agent.load_weights_into(self.q_network)
        self.policy.model.set_weights(self.q_network.get_weights())
        self.update_target_network()
        self._update_actor_network()
        self.step = self._learned_step = agent.step
