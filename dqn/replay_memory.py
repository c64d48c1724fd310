"""The replay buffer, which stores each observation once and rebuilds frame stacks on sampling.

It is a ring of rows, one for each step of all environments. Row t holds the actions taken, their
rewards and the observations that followed; the state they were taken in is the frame stack that
ends at row t - 1. Rows are numbered from the start of the run and never change.
"""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dqn.prioritized import Priorities
from rlcore import machine
from rlcore.errors import UsageError
from rlcore.interfaces import Chunk, State
from rlcore.returns import n_step_return
from rlcore.seeding import generator
from rlcore.settings.config import Config

_CHUNK_BYTES = 8_000_000


def _step_type(config: Config, has_durations: bool = False) -> np.dtype[Any]:
    shape = config.build("action_space").shape
    fields: list[Any] = [
        ("action", np.float32, shape) if shape else ("action", np.int32),
        ("reward", np.float32),
        ("terminal", bool),  # the return ends here: the episode is over or a life is lost
        ("ended", bool),  # this is the next episode's first frame; the final one is in `_finals`
        ("played", bool),  # False if it only holds an episode's first frame, or an absent player's
        ("age", np.uint8),  # earlier frames of this episode, up to history_length - 1
    ]
    if config.get("ez_greedy"):
        fields.append(("explored", bool))  # the action was not the greedy one
    return np.dtype([*fields, ("duration", np.uint16)] if has_durations else fields)


class Batch(NamedTuple):
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray  # the discounted sum over up to n steps
    next_states: np.ndarray  # after those steps
    terminals: np.ndarray
    discounts: np.ndarray  # the weight of the next state's value; 0 if terminal
    weights: np.ndarray  # importance weights; 1 in uniform replay
    slots: np.ndarray  # for `update_priorities`


class ReplayMemory:
    def __init__(self, config: Config, has_durations: bool = False) -> None:
        """With durations, an action is discounted once for each step that it lasted."""
        check_fits(config)
        self._config = config
        self._rng = generator(config.random_seed, "replay")
        self._held_back: list[tuple[Any, ...]] | None = None
        self._has_durations, self._step_type = has_durations, _step_type(config, has_durations)
        encoder, self._blank = config.build("encoder"), config.build("blank_frame")
        self._rounds_frames = encoder.dtype != encoder.stored_dtype  # an old agent's are floats
        self._allocate(config.num_envs, encoder.shape, encoder.stored_dtype)

    def _allocate(self, envs: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._num_envs, self._capacity = envs, self._config.memory_size // envs
        self._frames = np.zeros((self._capacity, envs, *shape), dtype)
        self._steps = np.zeros((self._capacity, envs), self._step_type)
        self._finals: dict[int, dict[int, np.ndarray]] = {}  # by row, then by environment
        self._priorities = None
        if self._config.prioritized:
            self._priorities = Priorities(self._steps.size, self._config.priority_exponent)
        self.count = self.oldest_row = self._next_row = self._saved_rows = 0

    def begin(self, screens: np.ndarray) -> None:
        """Store the first observations of new episodes. Any in progress count as truncated."""
        self._append(self._to_store(screens), np.zeros(len(screens), self._step_type), {})

    def add(
        self,
        screens: np.ndarray,
        rewards: np.ndarray,
        actions: np.ndarray,
        terminals: np.ndarray,
        truncations: np.ndarray | None = None,
        final_screens: Any = None,
        lives_lost: np.ndarray | None = None,
        durations: np.ndarray | None = None,
        absent: np.ndarray | None = None,
        explored: np.ndarray | None = None,
    ) -> None:
        """Store one step of every environment: the actions, and the rewards and frames after them.

        Where an episode has ended, `screens` begins the next one and `final_screens` has its last.
        The step of a player who was `absent` is never sampled. An n-step return stops before an
        action that `explored`, as in Watkins's Q(lambda).
        """
        steps = np.zeros(len(screens), self._step_type)
        steps["action"], steps["reward"] = actions, rewards
        steps["played"] = True if absent is None else ~absent
        steps["terminal"] = np.logical_or(terminals, False if lives_lost is None else lives_lost)
        steps["ended"] = np.logical_or(terminals, False if truncations is None else truncations)
        if durations is not None:
            steps["duration"] = durations
        if explored is not None:
            steps["explored"] = explored
        if final_screens is None and (steps["ended"] & ~steps["terminal"]).any():
            raise ValueError("A truncated episode needs its final observation to bootstrap from.")
        lasts = screens if final_screens is None else final_screens
        finals = {
            env: self._to_store(lasts[env]) for env in np.flatnonzero(steps["ended"]).tolist()
        }
        if self._held_back is None:
            self._append(self._to_store(screens), steps, finals)
        else:
            self._held_back.append((self._to_store(screens), steps, finals))

    def _to_store(self, frames: np.ndarray) -> np.ndarray:
        return np.rint(frames).astype(np.uint8) if self._rounds_frames else np.array(frames)

    @contextlib.contextmanager
    def deferred_inserts(self) -> Iterator[None]:
        """Put off every `add` until the end, so that another thread can sample meanwhile."""
        rows: list[tuple[Any, ...]] = []
        self._held_back = rows
        try:
            yield
        finally:
            self._held_back = None
            for row in rows:
                self._append(*row)

    def _append(self, frames: np.ndarray, steps: np.ndarray, finals: dict[int, np.ndarray]) -> None:
        row = self._next_row
        if row == 0:  # the first observations decide the number of environments and the shape
            self._allocate(len(frames), frames.shape[1:], frames.dtype)
        else:
            ages = self._steps["age"][(row - 1) % self._capacity] + 1
            goes_on = steps["played"] & ~steps["ended"]
            steps["age"] = np.minimum(ages, self._config.history_length - 1) * goes_on
        self._write(row, frames, steps, finals)
        if self._priorities:
            tree = self._priorities.tree
            tree.set(self._slots(row), self._priorities.highest * steps["played"])
            without_state = np.arange(self.oldest_row, min(self._first_drawable_row, row + 1))
            tree.set(self._slots(without_state), 0)

    def _write(
        self, row: int, frames: np.ndarray, steps: np.ndarray, finals: dict[int, np.ndarray]
    ) -> None:
        place = row % self._capacity
        self.count += int(steps["played"].sum() - self._steps["played"][place].sum())
        self._frames[place], self._steps[place] = frames, steps
        self._finals.pop(row - self._capacity, None)
        if finals:
            self._finals[row] = finals
        self._next_row = row + 1
        self.oldest_row = max(self.oldest_row, self._next_row - self._capacity)

    @property
    def _first_drawable_row(self) -> int:
        return self.oldest_row + self._config.history_length if self.oldest_row else 1

    def _slots(self, rows: Any) -> np.ndarray:
        firsts = np.reshape(rows, (-1, 1)) % self._capacity * self._num_envs
        return np.ravel(firsts + np.arange(self._num_envs))

    def holds(self, transitions: int) -> bool:
        """Tell whether it can be sampled, and has that many transitions or no room for more."""
        is_full = self._next_row - self.oldest_row == self._capacity
        rows = reversed(range(self._first_drawable_row, self._next_row))
        can_sample = any(self._steps["played"][row % self._capacity].any() for row in rows)
        return (self.count >= transitions or is_full) and can_sample

    def sample(
        self, importance: float = 1.0, batches: int = 1, horizon: tuple[int, float] | None = None
    ) -> Batch:
        """Draw `batch_size` n-step transitions. `importance` is prioritised replay's beta.

        A `horizon` replaces the config's n and discount.
        Of several batches drawn at once, the i-th is every `batches`-th row from row i.
        """
        if not self.holds(1):
            raise ValueError("The replay memory holds no whole transition yet.")
        size = self._config.batch_size * batches
        if self._priorities:
            slots, weights = self._priorities.draw(size, importance, self._rng)
        else:
            slots, weights = self._draw_uniformly(size), np.ones(size, np.float32)
        places, envs = np.divmod(slots, self._num_envs)
        rows = self.oldest_row + (places - self.oldest_row) % self._capacity

        n_step, discount = horizon or (self._config.n_step, self._config.discount)
        ahead = rows[:, None] + np.arange(n_step + 1)
        window = self._at(self._steps, ahead, envs[:, None])  # [B, n + 1]
        is_missing = (ahead >= self._next_row) | ~window["played"]
        if self._config.get("ez_greedy"):
            is_missing |= window["explored"]
        steps = window[:, :-1]
        rewards, discounts, lengths = n_step_return(
            steps["reward"],
            steps["terminal"],
            steps["ended"] | is_missing[:, 1:],
            discount,
            steps["duration"] if self._has_durations else 1,
        )
        last = self._at(self._steps, rows + lengths - 1, envs)
        next_states = self._states_after(rows + lengths - 1, envs, last["ended"])
        states, actions = self._stacks(rows - 1, envs), steps["action"][:, 0]
        return Batch(
            states, actions, rewards, next_states, last["terminal"], discounts, weights, slots
        )

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        if self._priorities:
            self._priorities.update(slots, td_errors)

    def _draw_uniformly(self, size: int) -> np.ndarray:
        slots = np.empty(0, np.int64)
        while len(slots) < size:
            rows = self._rng.integers(self._first_drawable_row, self._next_row, size)
            drawn = rows % self._capacity * self._num_envs + self._rng.integers(
                self._num_envs, size=size
            )
            slots = np.concatenate([slots, drawn[self._steps.take(drawn)["played"]]])
        return slots[:size]

    def _stacks(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        """Return the frame stacks that end at these rows, padded as `FrameStack` pads them."""
        if (length := self._config.history_length) == 1:
            return self._at(self._frames, rows, envs)[:, None]
        back, ages = np.arange(length)[::-1], self._at(self._steps, rows, envs)["age"][:, None]
        stacks = self._at(self._frames, rows[:, None] - np.minimum(back, ages), envs[:, None])
        if self._blank is not None:
            stacks[back > ages] = self._blank
        return stacks

    def _at(self, ring: np.ndarray, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        """`take` copies whole items, several times faster than indexing with two arrays."""
        slots = rows % self._capacity * self._num_envs + envs
        return np.asarray(ring.reshape(-1, *ring.shape[2:]).take(slots, axis=0))

    def _states_after(self, rows: np.ndarray, envs: np.ndarray, ended: np.ndarray) -> np.ndarray:
        states = self._stacks(rows - ended, envs)
        if ended.any():
            places = zip(rows[ended].tolist(), envs[ended].tolist(), strict=True)
            states[ended, :-1] = states[ended, 1:]
            states[ended, -1] = np.array(
                [self._finals[row][env] for row, env in places], states.dtype
            )
        return states

    def unsaved_chunks(self, flush: bool) -> Iterator[Chunk]:
        chunk_rows = max(_CHUNK_BYTES // (self._frames[0].nbytes + self._steps[0].nbytes), 1)
        start = max(self._saved_rows, self.oldest_row)
        while self._next_row - start >= (1 if flush else chunk_rows):
            stop = min(start + chunk_rows, self._next_row)
            places = np.arange(start, stop) % self._capacity
            finals = [s for row in range(start, stop) for s in self._finals.get(row, {}).values()]
            arrays = {"screens": self._frames[places], "steps": self._steps[places]}
            yield Chunk(start, stop, {**arrays, "finals": np.array(finals)})
            start = self._saved_rows = stop

    def get_state(self) -> State:
        """Return all but the rows, which leave through `unsaved_chunks`."""
        rng = self._rng.bit_generator.state
        state: State = {"rows": [self.oldest_row, self._next_row], "rng": rng}
        if self._priorities:
            slots = self._slots(np.arange(self._first_drawable_row, self._next_row))
            state["priorities"] = self._priorities.tree.leaves[slots].astype(np.float32)
            state["highest_priority"] = self._priorities.highest
        return state

    def set_state(self, state: State, chunks: Iterable[Chunk]) -> bool:
        """Take consecutive chunks that end with the newest row. Tell whether none was missing."""
        oldest_row, next_row = state["rows"]
        oldest_row = max(oldest_row, next_row - self._capacity)  # `memory_size` may have changed
        self._allocate(self._num_envs, self._frames.shape[2:], self._frames.dtype)
        first_row = next_row
        for start, stop, arrays in chunks:
            first_row, finals = min(first_row, start), iter(arrays["finals"])
            rows = zip(range(start, stop), arrays["screens"], arrays["steps"], strict=True)
            for row, frames, steps in rows:
                ended = {env: next(finals) for env in np.flatnonzero(steps["ended"]).tolist()}
                if row >= oldest_row:
                    self._write(row, frames, steps, ended)
        self.oldest_row = max(first_row, oldest_row)
        self._next_row = self._saved_rows = next_row
        self._rng.bit_generator.state = state["rng"]
        if self._priorities:
            slots = self._slots(np.arange(self._first_drawable_row, next_row))
            saved = state["priorities"]
            self._priorities.tree.set(slots, saved[len(saved) - len(slots) :])
            self._priorities.highest = state["highest_priority"]
        return bool(self.oldest_row == oldest_row)


def bytes_per_transition(config: Config) -> int:
    encoder = config.build("encoder")
    step = _step_type(config).itemsize
    tree = 32 if config.prioritized else 0  # at most four nodes a leaf
    return int(math.prod(encoder.shape) * encoder.stored_dtype.itemsize + step + tree)


def replay_bytes(config: Config) -> int:
    """Estimate the memory of a run's replays, once they are full."""
    return int(_replay_count(config) * config.memory_size * bytes_per_transition(config))


def _replay_count(config: Config) -> int:
    return int(config.build("replay_count") or 1)


def check_fits(config: Config) -> None:
    """Refuse a replay that is too small to hold a transition, or would outgrow the memory."""
    smallest = config.num_envs // _replay_count(config) * (config.history_length + 1)
    if config.memory_size < smallest:
        raise UsageError(
            f"--memory_size={config.memory_size} cannot hold a transition of each of "
            f"--envs={config.envs} environments. It must be at least {smallest}."
        )
    if fitting := _smaller_size(config):
        needed = replay_bytes(config) + machine.PROGRAM_BYTES
        raise UsageError(
            f"--memory_size={config.memory_size} needs {machine.format_bytes(needed)}"
            f" of memory, but {machine.format_bytes(machine.free_memory_bytes())} is free. "
            f"--memory_size={fitting} would fit."
        )


def fitted_to_memory(config: Config, given: Collection[str]) -> Config:
    """Shrink a replay whose size neither the user nor a paper chose, if memory is short."""
    is_chosen = "memory_size" in given or config.model != "fast"
    if is_chosen or not (size := _smaller_size(config)) or size < 2 * config.learn_start:
        return config
    print(
        f"Only {machine.format_bytes(machine.free_memory_bytes())} of memory is free, so the "
        f"replay holds {size:,} transitions rather than {config.memory_size:,}.",
        flush=True,
    )
    return config.replace(memory_size=size)


def _smaller_size(config: Config) -> int | None:
    """Return a round size that would fit, or None if the replay fits as it is."""
    free = machine.free_memory_bytes()
    room = max(free - machine.PROGRAM_BYTES, free // 4)  # some of the program is loaded already
    each = _replay_count(config) * bytes_per_transition(config)
    return (
        None if config.memory_size * each <= room else int(float(f"{0.8 * room / each:.2g}")) or 1
    )
