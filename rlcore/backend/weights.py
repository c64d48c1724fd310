"""Makes, copies and averages the weights of models."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlcore.backend.graphs import compiled
from rlcore.backend.libraries import Tensor, global_state, keras


def cloned(model: keras.Model) -> keras.Model:
    clone = keras.models.clone_model(model, recursive=True)
    if not clone.built:
        clone.build_from_config(model.get_build_config())
    clone.set_weights(model.get_weights())
    return clone


def state_of(model: keras.Model) -> list[Any]:
    """Return the weights, and then the random states of layers such as Dropout."""
    weights = {id(weight) for weight in model.weights}
    return [*model.weights, *(one for one in model.variables if id(one) not in weights)]


@contextlib.contextmanager
def weights_deferred() -> Iterator[None]:
    """Allocate the weights of the layers built inside only at the end, and none on an error."""
    with keras.StatelessScope():
        try:
            yield
        except BaseException:
            global_state.set_global_attribute("uninitialized_variables", [])
            raise


def weight_copier(source: keras.Model, destination: keras.Model) -> Callable[[], Any]:
    """Return a function that copies the weights across without leaving the device."""
    return compiled(lambda: copy_weights(source, destination))


def copy_weights(source: keras.Model, destination: keras.Model) -> tuple[()]:
    for new, old in zip(source.weights, destination.weights, strict=True):
        old.assign(new)
    return ()


def weight_blender(source: keras.Model, average: keras.Model) -> Callable[[np.float32], Any]:
    """Return an EMA (Polyak) update, which moves the average by this share towards the source."""

    return compiled(lambda share: blend_weights(source, average, share))


def blend_weights(source: keras.Model, average: keras.Model, share: Tensor) -> tuple[()]:
    for new, old in zip(source.weights, average.weights, strict=True):
        if "float" in old.dtype:
            old.assign_add(share * (new - old))
        else:
            old.assign(new)
    return ()
