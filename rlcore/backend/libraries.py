"""Imports TensorFlow and Keras, quietly and quickly."""

import contextlib
import os
from typing import Any

from rlcore.importing import garbage_collector_spared, imports_deferred
from rlcore.streams import silenced

# Some start-up lines ignore the log level.
_quiet = silenced(2) if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3" else contextlib.nullcontext()
# Keras takes two seconds to import these, for audio files and for plots.
_SELDOM_USED = "scipy.signal", "matplotlib.pyplot", "matplotlib.patches"
with _quiet, garbage_collector_spared(), imports_deferred(*_SELDOM_USED):
    import keras
    import tensorflow as tf
    from keras.src.backend.common import global_state
    from tensorboard.plugins.histogram.summary_v2 import histogram_pb
    from tensorflow.python.eager import context, execute
    from tensorflow.python.framework.ops import EagerTensor

__all__ = ["EagerTensor", "context", "execute", "global_state", "histogram_pb", "keras", "tf"]

Tensor = Any
