"""Chooses the device and its threads, and whether XLA compiles for it."""

import contextlib
import os
import subprocess
from typing import Any

from rlcore import machine
from rlcore.backend.libraries import keras, tf
from rlcore.errors import UsageError
from rlcore.settings.config import Config


def set_up_device(config: Config) -> None:
    """Apply the device settings, which TensorFlow takes only before it computes anything."""
    if keras.backend.backend() != "tensorflow":
        raise UsageError(
            f"extralife needs KERAS_BACKEND=tensorflow, not {keras.backend.backend()}."
        )
    gpus = tf.config.list_physical_devices("GPU")
    if config.use_gpu and not gpus:
        raise UsageError(
            "--use_gpu=True, but TensorFlow finds no GPU. Leave the flag out to use the CPU, or "
            "check the driver and install extralife's cuda extra."
        )
    algorithm = config.algorithm
    usual_threads = machine.share_of_cores(
        algorithm.takes_turns(config) or algorithm.is_mostly_learning(config)
    )
    # Once TensorFlow has started it refuses each change, and the earlier set-up stands.
    with contextlib.suppress(RuntimeError):
        tf.config.set_visible_devices([] if config.use_gpu is False else gpus[:1], "GPU")
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(config.threads or usual_threads)
        tf.config.threading.set_inter_op_parallelism_threads(3)  # actor, learner and targets
    visible = tf.config.get_visible_devices("GPU")
    if (
        config.use_gpu not in (None, bool(visible))
        or config.threads not in (None, tf.config.threading.get_intra_op_parallelism_threads())
        or (visible and not _set_up_gpu(visible[0], config.gpu_fraction))
    ):
        raise UsageError(
            "use_gpu, gpu_fraction and threads cannot change once TensorFlow has started. "
            "Give them in the first call, or restart Python."
        )


def _set_up_gpu(gpu: Any, fraction: float | None) -> bool:
    """Return False if it is too late to limit the memory to this fraction."""
    tf.config.experimental.enable_op_determinism()  # exact resuming needs repeatable kernels
    if fraction is None:
        # A ValueError means that an earlier call, or the calling program, has set a limit.
        with contextlib.suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)
        return True
    limit = tf.config.LogicalDeviceConfiguration(memory_limit=int(fraction * _gpu_megabytes()))
    try:
        tf.config.set_logical_device_configuration(gpu, [limit])
    except RuntimeError:
        return False
    return True


def _gpu_megabytes() -> float:
    # TensorFlow takes its limit in megabytes but does not tell how many there are.
    card = os.environ.get(machine.VISIBLE_GPUS, "0").split(",")[0]
    query = [
        "nvidia-smi",
        f"--id={card}",
        "--query-gpu=memory.total",
        "--format=csv,noheader,nounits",
    ]
    try:
        return float(subprocess.check_output(query, text=True))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(f"--gpu_fraction needs nvidia-smi to size the GPU: {error}") from error


def describe_device(config: Config) -> str:
    if gpus := tf.config.get_visible_devices("GPU"):
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        share = f", {config.gpu_fraction:.0%} of its memory" if config.gpu_fraction else ""
        return f"GPU ({name}){share}, {config.cnn_format}"
    threads = tf.config.threading.get_intra_op_parallelism_threads() or machine.cores()
    unused = "; no GPU, so --gpu_fraction is unused" if config.gpu_fraction else ""
    return f"CPU, {threads} thread(s) per operation, {config.cnn_format}{unused}"


def uses_xla(config: Config) -> bool:
    """On a CPU, XLA's convolutions take twice as long as oneDNN's."""
    if config.xla is None:
        return config.algorithm.suits_xla(config) or bool(tf.config.get_visible_devices("GPU"))
    return config.xla
