"""Compiles functions of tensors into graphs that are cheap to call."""

import contextvars
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rlcore.backend.libraries import EagerTensor, Tensor, context, execute, tf
from rlcore.settings.config import Config

_DEFAULT_DEVICE = ""
_tracing_for_xla = contextvars.ContextVar("tracing_for_xla", default=False)


def to_device(arrays: Any) -> Any:
    """Copy arrays, in any nesting, ahead of the call that takes them. Bytes travel as bytes."""
    return tf.nest.map_structure(lambda array: _as_tensor(array, _DEFAULT_DEVICE), arrays)


def _as_tensor(array: Any, device: str | None = None) -> Tensor:
    """A call fetches a tensor without a device. Placing it first costs more than a small call."""
    return array if isinstance(array, EagerTensor) else EagerTensor(array, device)


def compiled(
    function: Callable[..., Any], xla: bool = False, stays_on_device: bool = False
) -> Callable[..., Any]:
    """Turn a function of tensors into a graph that takes and returns NumPy arrays.

    An argument may be a dict or a tuple of arrays. The function is traced once, at the first call;
    the leading axis of each array may then vary. Results that stay on the device are not waited
    for until `np.array` reads them, and can be passed to another such function.
    """
    graph: _Graph | None = None

    def call(*arrays: Any) -> Any:
        nonlocal graph
        graph = graph or _Graph(function, arrays, xla)
        return graph.run(arrays, stays_on_device)

    return call


def compiled_for_acting(
    function: Callable[..., Any], config: Config, rows: int
) -> Callable[..., Any]:
    """Use XLA where it pays, but only for batches of so many rows. It compiles each size anew."""
    if not config.algorithm.suits_xla(config):
        return compiled_by_row(function)
    plain = compiled(function)
    if config.xla is False:
        return plain
    fused = compiled(function, xla=True)

    def call(states: Any, *others: Any) -> Any:
        return (fused if _rows_of(states) == rows else plain)(states, *others)

    return call


def compiled_by_row(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function in which each row of the results depends on that row of the arguments.

    One row is computed as two. For a batch of one, TensorFlow asks oneDNN for a layout of the
    kernel that it convolves a hundred times slower, unless the processor has AVX-512.
    """
    graph = compiled(function)

    def call(*arrays: Any) -> Any:
        if _rows_of(arrays[0]) != 1:
            return graph(*arrays)
        doubled = tf.nest.map_structure(lambda array: np.repeat(array, 2, axis=0), arrays)
        return tf.nest.map_structure(lambda result: result[:1], graph(*doubled))

    return call


def _rows_of(states: Any) -> int:
    return len(next(iter(states.values())) if isinstance(states, dict) else states)


class _Graph:
    """Runs a traced function directly. `tf.function`'s checks take longer than a small network."""

    def __init__(self, function: Callable[..., Any], arrays: Any, xla: bool) -> None:
        tensors = [_as_tensor(array) for array in tf.nest.flatten(arrays)]
        self._shapes = [tuple(tensor.shape[1:]) for tensor in tensors]
        specs = [tf.TensorSpec([None, *t.shape[1:]] if t.ndim else [], t.dtype) for t in tensors]
        structure = tf.nest.map_structure(lambda _: None, arrays)
        self._is_flat = not any(structure)
        # On a CPU a graph keeps to one core and one order, and leaves the other core to acting.
        executor = "" if xla or tf.config.get_visible_devices("GPU") else "SINGLE_THREADED_EXECUTOR"
        with tf.experimental.function_executor_type(executor):
            self._traced = _trace(
                lambda *flat: function(*tf.nest.pack_sequence_as(structure, flat)), specs, xla
            )
            self._context = context.context()
            self._options = sum(self._context.function_call_options.as_attrs().items(), ())
        self._name, self._weights = self._traced.name, self._traced.captured_inputs
        self._count, self._structure = len(self._traced.outputs), self._traced.structured_outputs
        is_dict = isinstance(self._structure, dict)
        is_flat_dict = is_dict and all(isinstance(x, tf.Tensor) for x in self._structure.values())
        self._keys = sorted(self._structure) if is_flat_dict else None

    def run(self, arrays: Any, stays_on_device: bool) -> Any:
        flat = arrays if self._is_flat else tf.nest.flatten(arrays)
        if (shapes := [getattr(array, "shape", ())[1:] for array in flat]) != self._shapes:
            raise ValueError(f"Expected batches of the shapes {self._shapes}, not {shapes}.")
        inputs = [*map(_as_tensor, flat), *self._weights]
        outputs = execute.quick_execute(
            self._name, self._count, inputs, self._options, self._context
        )
        results = list(outputs or ()) if stays_on_device else [x.numpy() for x in outputs or ()]
        if isinstance(self._structure, tf.Tensor):
            return results[0]
        if self._keys:
            return dict(zip(self._keys, results, strict=True))
        return tf.nest.pack_sequence_as(self._structure, results)


def _trace(function: Callable[..., Any], specs: list[Any], xla: bool) -> Any:
    earlier = _tracing_for_xla.set(xla)
    try:
        graph = tf.function(function, input_signature=specs, autograph=False, jit_compile=xla)
        return graph.get_concrete_function()
    finally:
        _tracing_for_xla.reset(earlier)


def is_tracing_for_xla() -> bool:
    """Tell whether the graph being made must do without scatters, such as a gather's gradient.

    To be repeatable on a GPU, XLA runs a scatter one index at a time.
    """
    return _tracing_for_xla.get()


def scan(function: Callable[..., Any], dtypes: Any) -> Callable[..., Any]:
    """Call a function on each row of its arguments, in order, without leaving the graph.

    `dtypes` are those of its results, nested as they are.
    """
    signature = tf.nest.map_structure(tf.as_dtype, dtypes)
    return lambda *columns: tf.map_fn(
        lambda row: function(*row), columns, parallel_iterations=1, fn_output_signature=signature
    )


def call_by_call(function: Callable[..., Any], xla: bool) -> Callable[[Iterable[Any]], Any]:
    """Compile a function to take one list of arguments after another, and stack its results."""
    call = compiled(function, xla, stays_on_device=True)  # so that a GPU need not wait in between
    return lambda each: _stacked([call(*arguments) for arguments in each])


def all_in_one_call(function: Callable[..., Any], dtypes: Any) -> Callable[[Iterable[Any]], Any]:
    """Do the same in one XLA loop, since a small network's update is largely its call."""
    call = compiled(scan(function, dtypes), xla=True)
    return lambda each: call(*_stacked(list(each)))


def _stacked(rows: list[Any]) -> Any:
    return tf.nest.map_structure(lambda *column: np.array(column), *rows)


def fused(function: Callable[..., Any]) -> Any:
    """Give a part of a graph to XLA, which makes many passes into one but convolves slowly."""
    return tf.function(function, autograph=False, jit_compile=tf.test.is_built_with_xla())
