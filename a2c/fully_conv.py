"""StarCraft's networks: FullyConv (Vinyals et al. 2017, section 4.3), and a lean U-shaped one."""

import math
from typing import Any

import numpy as np

from a2c.config import Config
from envs.sc2.encoding import FeaturePreprocessor
from envs.sc2.layouts import LAYOUTS, SPATIAL_ARGUMENTS, Layer
from envs.sc2.resolution import width_and_height
from rlcore.backend import Tensor, keras
from rlcore.seeding import draw_seed
from rlcore.spatial_torsos import Lookup, SpatialTorso
from rlcore.torsos import near_zero_dense

layers, ops = keras.layers, keras.ops
_UNAVAILABLE = -1e9  # a logit whose probability is exactly 0, and whose gradients stay finite
_FEW_IDS = 5
# A unit is a few pixels of an empty screen, and a click must single one of them out of a thousand.
# Amplifying both ends of the U-shaped network gets it there several times sooner.
_INPUT_GAIN, _LOGIT_GAIN = 4, 5
Outputs = dict[str, Tensor]


def starcraft_layers(config: Config, rng: np.random.Generator) -> tuple[Outputs, Outputs]:
    """Return the inputs, and the outputs: `value` [B, 1] and the logits of an action's parts."""
    layout, record = LAYOUTS[config.layout], FeaturePreprocessor(config).dtype
    inputs = {
        name: keras.Input(record[name].shape, dtype=record[name].base.name, name=name)
        for name in record.names or ()
    }
    player = ops.log1p(ops.cast(inputs["player"], "float32"))
    body = _fully_conv if config.network == "fully_conv" else _unet
    hidden, outputs = body(config, inputs, player, rng)
    for part, size in layout.sizes(math.prod(width_and_height(config.res))).items():
        if part not in SPATIAL_ARGUMENTS:
            outputs[part] = near_zero_dense(size, rng, f"{part}_logits")(hidden)
    outputs["function"] = ops.where(inputs["available"], outputs["function"], _UNAVAILABLE)
    return inputs, outputs | {"value": near_zero_dense(1, rng, "value")(hidden)}


def _fully_conv(
    config: Config, inputs: Outputs, player: Tensor, rng: np.random.Generator
) -> tuple[Tensor, Outputs]:
    """Return the hidden layer [B, 256] and the logits of the arguments that are pixels."""
    layout, torso = LAYOUTS[config.layout], SpatialTorso(rng, config.cnn_format)
    width, height = width_and_height(config.res)

    def embed(view: str, plane: Tensor, layer: Layer) -> Tensor:
        if layer.is_categorical:
            return _lookup(view, layer, max(1, round(math.log2(layer.scale))), rng)(plane)
        return ops.log1p(ops.cast(ops.expand_dims(plane, -1), "float32"))

    maps = [
        torso.plain(_embedded(view, inputs[view], shown, embed), view)
        for view, shown in layout.views.items()
    ]
    everywhere = layers.Reshape((height, width, -1))(layers.RepeatVector(height * width)(player))
    state = layers.Concatenate()([*maps, everywhere])
    dense = layers.Dense(256, "relu", kernel_initializer=torso.he(), name="hidden")
    logits = {
        part: layers.Flatten()(near_zero_dense(1, rng, f"{part}_logits")(state))
        for part in layout.parts
        if part in SPATIAL_ARGUMENTS
    }
    return dense(layers.Flatten()(state)), logits


def _unet(
    config: Config, inputs: Outputs, player: Tensor, rng: np.random.Generator
) -> tuple[Tensor, Outputs]:
    """Return the hidden layer [B, 128] and the logits of the arguments that are pixels."""
    layout, torso = LAYOUTS[config.layout], SpatialTorso(rng, config.cnn_format)
    width, height = width_and_height(config.res)

    def embed(view: str, plane: Tensor, layer: Layer) -> Tensor:
        if not layer.is_categorical:
            return ops.cast(ops.expand_dims(plane, -1), "float32") * (_INPUT_GAIN / layer.scale)
        if layer.scale > _FEW_IDS:
            return _lookup(view, layer, 4, rng)(plane)
        # A fixed plane for each id but 0, which spares the gradient its dearest step.
        return ops.take(_INPUT_GAIN * np.eye(layer.scale, dtype=np.float32)[:, 1:], plane, axis=0)

    fine, summaries = {}, [player / 4]
    for view, shown in layout.views.items():
        fine[view], coarse = torso.u_shaped(_embedded(view, inputs[view], shown, embed), view)
        summaries.append(layers.Flatten()(coarse))
    logits = {}
    for part in (part for part in layout.parts if part in SPATIAL_ARGUMENTS):
        # Each fine feature scores the 2x2 pixels that it stands for.
        blocks = near_zero_dense(4, rng, f"{part}_logits")(fine[part.removesuffix("2")])
        blocks = layers.Reshape((height // 2, width // 2, 2, 2))(blocks * _LOGIT_GAIN)
        logits[part] = layers.Flatten()(layers.Permute((1, 3, 2, 4))(blocks))
    dense = layers.Dense(128, "relu", kernel_initializer=torso.he(), name="hidden")
    return dense(layers.Concatenate()(summaries)), logits


def _embedded(view: str, planes: Tensor, shown: list[Layer], embed: Any) -> Tensor:
    """Map layers [B, L, H, W] to their features side by side [B, H, W, C]."""
    ids = ops.cast(planes, "int32")
    return layers.Concatenate()([embed(view, ids[:, i], layer) for i, layer in enumerate(shown)])


def _lookup(view: str, layer: Layer, dimensions: int, rng: np.random.Generator) -> Lookup:
    return Lookup(layer.scale, dimensions, draw_seed(rng), name=f"{view}_{layer.name}")
