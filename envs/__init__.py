"""Gymnasium environments and the vector runner. Nothing here imports TensorFlow."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.vector import GymEnvironment, SimpleGymEnvironment

__all__ = ["GymEnvironment", "SimpleGymEnvironment"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` can read `envs.config` without waiting for them."""
    if name not in __all__:
        raise AttributeError(f"module 'envs' has no attribute {name!r}")
    from envs import vector

    return getattr(vector, name)
