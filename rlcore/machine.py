"""How many cores and how much memory this process may use."""

import os
from pathlib import Path

import psutil

PROGRAM_BYTES = 1_200_000_000  # TensorFlow, the networks and the workers
_CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a scheduler may grant fewer than the machine has
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def share_of_cores(all_of_them: bool) -> int:
    """Return the default share of the games or of the network, which usually split the cores."""
    return min(cores(), 16) if all_of_them else min(max(cores() // 2, 1), 8)


def free_memory_bytes() -> int:
    free = int(psutil.virtual_memory().available)
    # psutil sees the host's memory from inside a container.
    limit = _CONTAINER_MEMORY_LIMIT.read_text() if _CONTAINER_MEMORY_LIMIT.exists() else "max"
    return min(free, int(limit)) if limit.strip().isdigit() else free


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"
