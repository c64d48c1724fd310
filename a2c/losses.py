"""The objectives, as a loss for each sample [B]."""

from rlcore.backend import Tensor, keras

ops = keras.ops


def policy_gradient_loss(log_prob: Tensor, advantage: Tensor) -> Tensor:
    """-A log pi(a|s) (Williams 1992; Mnih et al. 2016)."""
    _assert_vectors(log_prob, advantage)
    return -advantage * log_prob


def clipped_surrogate_loss(ratio: Tensor, advantage: Tensor, epsilon: float) -> Tensor:
    """-min(r A, clip(r, 1 - e, 1 + e) A) (Schulman et al. 2017, equation 7)."""
    _assert_vectors(ratio, advantage)
    return -ops.minimum(ratio * advantage, ops.clip(ratio, 1 - epsilon, 1 + epsilon) * advantage)


def value_loss(value: Tensor, target: Tensor) -> Tensor:
    _assert_vectors(value, target)
    return ops.square(target - value) / 2


def _assert_vectors(*tensors: Tensor) -> None:
    assert all(len(tensor.shape) == 1 for tensor in tensors), "a column would broadcast silently"
