"""Sums up a few seeds, as Agarwal et al. (2021) advise."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 5_000


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """Drop the lowest and the highest quarter of the last axis, rounded down, and average."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def bootstrap_interval(strata: Sequence[np.ndarray]) -> tuple[float, float] | None:
    """Return a 95% interval of the interquartile mean, redrawing the seeds within each game."""
    if min(map(len, strata)) < 2:
        return None
    rng = np.random.default_rng(0)
    redrawn = np.hstack([rng.choice(scores, (_RESAMPLES, len(scores))) for scores in strata])
    low, high = np.percentile(interquartile_mean(redrawn), [2.5, 97.5])
    return float(low), float(high)
