"""Independent random streams from a run's one seed. Nothing uses a global generator."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *indices])


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))
