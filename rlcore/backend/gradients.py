"""The gradient step, and a gradient that XLA would be slow to work out."""

import math
from collections.abc import Callable
from typing import Any

from rlcore.backend.graphs import fused, is_tracing_for_xla
from rlcore.backend.libraries import Tensor, keras, tf
from rlcore.errors import UsageError

_MANY_WEIGHTS = 250_000


def minimize(
    loss_function: Callable[[], tuple[Tensor, Any]], model: keras.Model, optimizer: keras.Optimizer
) -> tuple[Tensor, Any]:
    """Take one gradient step on the first result of `loss_function`, and return both results."""
    with tf.GradientTape() as tape:
        loss, extras = loss_function()
        loss = sum(model.losses, loss)  # of any regularisers

    def apply(gradients: list[Tensor]) -> None:
        optimizer.apply(gradients, model.trainable_variables)

    if model.count_params() > _MANY_WEIGHTS:
        apply = fused(apply)
    apply(tape.gradient(loss, model.trainable_variables))
    return loss, extras


def per_example(loss: Tensor) -> Tensor:
    """Refuse a loss of the user's that would broadcast silently against the importance weights."""
    if len(shape := getattr(loss, "shape", ())) != 1:
        raise UsageError(f"A loss must have one number for each example, not the shape {shape}.")
    return loss


def take_rows(table: Tensor, ids: Tensor) -> Tensor:
    """Return `table[ids]`, with a gradient that under XLA is a product of matrices."""
    if not is_tracing_for_xla():
        return keras.ops.take(table, ids, axis=0)

    def with_gradient(table: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        rows = keras.ops.take(table, ids, axis=0)
        return rows, lambda gradients: _sums_by_id(gradients, ids, *table.shape)

    return tf.custom_gradient(with_gradient)(table)


def _sums_by_id(rows: Tensor, ids: Tensor, count: int, width: int) -> Tensor:
    """An id is split into a block and a place in it, as one whole one-hot could take gigabytes."""
    places = math.ceil(math.sqrt(count / width))
    ids, rows = tf.reshape(ids, [-1]) % count, tf.reshape(rows, [-1, 1, width])
    blocks = tf.one_hot(ids // places, math.ceil(count / places))
    placed = tf.reshape(tf.one_hot(ids % places, places)[:, :, None] * rows, [-1, places * width])
    return tf.reshape(tf.matmul(blocks, placed, transpose_a=True), [-1, width])[:count]
