"""The one door to TensorFlow: devices, compiled graphs, gradients, weights and event files.

Import `keras` from here, so that its start-up is quiet.
"""

from rlcore.backend.devices import describe_device, set_up_device, uses_xla
from rlcore.backend.events import EventWriter, write_scalars
from rlcore.backend.gradients import minimize, per_example, take_rows
from rlcore.backend.graphs import (
    all_in_one_call,
    call_by_call,
    compiled,
    compiled_by_row,
    compiled_for_acting,
    fused,
    is_tracing_for_xla,
    scan,
    to_device,
)
from rlcore.backend.libraries import Tensor, keras, tf
from rlcore.backend.weights import (
    blend_weights,
    cloned,
    copy_weights,
    state_of,
    weight_blender,
    weight_copier,
    weights_deferred,
)

__all__ = [
    "EventWriter",
    "Tensor",
    "all_in_one_call",
    "blend_weights",
    "call_by_call",
    "cloned",
    "compiled",
    "compiled_by_row",
    "compiled_for_acting",
    "copy_weights",
    "describe_device",
    "fused",
    "is_tracing_for_xla",
    "keras",
    "minimize",
    "per_example",
    "scan",
    "set_up_device",
    "state_of",
    "take_rows",
    "tf",
    "to_device",
    "uses_xla",
    "weight_blender",
    "weight_copier",
    "weights_deferred",
    "write_scalars",
]
