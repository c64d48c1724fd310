"""Discounted sums of rewards."""

from typing import NamedTuple

import numpy as np


class NStepReturn(NamedTuple):
    rewards: np.ndarray  # r_1 + g r_2 + ... + g^(m-1) r_m
    discounts: np.ndarray  # g^m, or 0 after a terminal step: the weight of the bootstrap value
    lengths: np.ndarray  # m, from 1 to n


def n_step_return(
    r_t: np.ndarray, terminal_t: np.ndarray, last_t: np.ndarray, discount: float
) -> NStepReturn:
    """Sum windows of n steps [B, n], each up to its first terminal or last step.

    A terminal step has no future. A last step (a time limit, the end of the data) has one that
    was not seen, so the caller bootstraps from the state that follows it.
    """
    assert r_t.ndim == 2 and r_t.shape == terminal_t.shape == last_t.shape
    stops = terminal_t | last_t
    stops[:, -1] = True
    lengths = stops.argmax(axis=1) + 1
    offsets = np.arange(r_t.shape[1])
    rewards = np.where(offsets < lengths[:, None], r_t * discount**offsets, 0).sum(axis=1)
    terminal = terminal_t[np.arange(len(lengths)), lengths - 1]
    discounts = np.where(terminal, 0, discount**lengths)
    return NStepReturn(rewards.astype(np.float32), discounts.astype(np.float32), lengths)
