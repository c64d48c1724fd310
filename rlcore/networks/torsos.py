"""The layers between a frame stack and an algorithm's heads."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from rlcore.backend import Tensor, keras
from rlcore.interfaces import OBSERVATIONS, Place
from rlcore.networks.inputs import Stack, Stacks
from rlcore.networks.motion import PATCH, MotionConv2D, MotionPatches
from rlcore.networks.own_networks import build_own_network
from rlcore.seeding import draw_seed
from rlcore.settings.code import is_code
from rlcore.settings.config import Config

layers, ops, initializers = keras.layers, keras.ops, keras.initializers


class Architecture(NamedTuple):
    convolutions: tuple[tuple[int, int, int], ...]  # filters, kernel size, stride
    width: int
    initializer: Callable[[int], Any]  # of a seed
    padding: str = "valid"
    sees_motion: bool = False
    normalised: bool = False
    inner_widths: tuple[int, ...] = ()  # of the dense layers before that of `width`
    is_residual: bool = False  # each convolution is followed by pooling and two residual blocks


def _torch_uniform(seed: int) -> Any:
    return initializers.VarianceScaling(1 / 3, "fan_in", "uniform", seed)


_NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_SMALL = Architecture(
    ((16, 8, 4), (32, 4, 2), (32, 3, 1)),
    256,
    initializers.HeNormal,
    padding="same",  # without padding, 64x64 frames lose the edges where paddles are
    sees_motion=True,
    normalised=True,
)
ARCHITECTURES = {
    "small": _SMALL,
    # Muon's cost grows with the square of the width, and at 256 it is half of an update.
    "patches": _SMALL._replace(
        convolutions=((16, PATCH, PATCH), *_SMALL.convolutions[1:]), width=128
    ),
    "nature": Architecture(_NATURE, 512, _torch_uniform),
    "classic": Architecture(_NATURE, 512, lambda seed: initializers.TruncatedNormal(0, 0.02, seed)),
    # van Hasselt et al. 2019.
    "data_efficient": Architecture(((32, 5, 5), (64, 5, 5)), 256, _torch_uniform),
    # Espeholt et al. 2018, figure 3.
    "impala": Architecture(
        ((16, 3, 1), (32, 3, 1), (32, 3, 1)), 256, _torch_uniform, padding="same", is_residual=True
    ),
    # Young and Tian 2019, with normalisation.
    "grid": Architecture(((16, 3, 1),), 128, initializers.HeNormal, "same", normalised=True),
    "mlp": Architecture((), 128, initializers.HeNormal, normalised=True, inner_widths=(128,)),
    "wide": Architecture((), 300, _torch_uniform, inner_widths=(400,)),
}
OWN_NETWORK = "own_network"
_LARGEST_FLATTENED_SIDE = 12
_WIDTH_BESIDE_PICTURES, _WIDTH_AFTER_ACTIONS = 128, 256


def torso_for(config: Config, rng: np.random.Generator, prefix: str = "") -> "Torso":
    """`prefix` goes before the layers' names, where a model has several torsos."""
    if plugged_in := config.build("torso", rng, prefix):
        return cast(Torso, plugged_in)
    if is_code(config.network):
        return OwnTorso(config, rng, prefix)
    architecture = architecture_of(config)._replace(**config.get("layers") or {})
    return Torso(architecture, rng, config.cnn_format, prefix)


def architecture_of(config: Config) -> Architecture:
    """Return that of `--network`, with any `--hidden_units` in place of its dense layers."""
    architecture = ARCHITECTURES["mlp" if is_code(config.network) else config.network]
    if not config.hidden_units:
        return architecture
    *inner, last = config.hidden_units
    return architecture._replace(inner_widths=tuple(inner), width=last)


def interleave_bytes(frames: Tensor) -> Tensor:
    """Transpose bytes [B, 4, H, W] to [B, H, W, 4] by packing each pixel into one integer.

    On a CPU this takes a quarter of the time of a transpose, which saves a tenth of an update.
    """
    wide = ops.cast(frames, "uint32")
    packed = wide[:, 0] + wide[:, 1] * 2**8 + wide[:, 2] * 2**16 + wide[:, 3] * 2**24
    return ops.view(ops.expand_dims(packed, -1), "uint8")


@keras.saving.register_keras_serializable("extralife")
class InterleaveBytes(keras.layers.Layer):
    """Agent files of the `small` network name this layer."""

    def call(self, frames: Tensor) -> Tensor:
        return interleave_bytes(frames)

    def compute_output_spec(self, frames: Tensor) -> Tensor:
        return keras.KerasTensor((frames.shape[0], *frames.shape[2:], 4), "uint8")


class Torso:
    """Makes the layers of one architecture, drawing their initial weights from `rng`."""

    def __init__(
        self,
        architecture: Architecture,
        rng: np.random.Generator,
        cnn_format: str = "NHWC",
        prefix: str = "",
    ) -> None:
        self._architecture = architecture
        self._rng = rng
        self._prefix = prefix
        self._data_format = "channels_first" if cnn_format == "NCHW" else "channels_last"

    def features(self, stacks: Stacks, actions: Tensor = None) -> Tensor:
        """Map stacks [B, T, ...] to features [B, F], in the same order under either format.

        A critic's `actions` join them at the first layer that is not a convolution.
        """
        joined = [] if actions is None else [actions]
        if not self._architecture.convolutions:
            x = _side_by_side([*(stack.flat() for stack in stacks.values()), *joined])
            for number, width in enumerate(self._architecture.inner_widths, start=1):
                name = "l1" if number == 1 else f"l1_{number}"
                x = self._dense(name, width, activation="relu", **self._spread_biases())(x)
            return x
        each = []
        for field, stack in stacks.items():
            if stack.is_picture:
                each.append(self._convolved(stack, field))
            else:
                dense = self._dense("vector", _WIDTH_BESIDE_PICTURES, activation="relu")
                each.append(dense(stack.flat()))
        return _side_by_side([*each, *joined])

    def _convolved(self, stack: Stack, field: str) -> Tensor:
        architecture = self._architecture
        if stack.is_grid or architecture.convolutions == ARCHITECTURES["grid"].convolutions:
            halvings = math.log2(max(stack.frames.shape[2:4]) / _LARGEST_FLATTENED_SIDE)
            halving = (16, 3, 1), *[(32, 3, 2)] * math.ceil(halvings)
            architecture = ARCHITECTURES["grid"]._replace(convolutions=halving)
        if architecture.is_residual:
            x = self._residual_stacks(self._as_channels(stack, field))
            return layers.Flatten(self._data_format)(x)
        name, suffix = f"{self._prefix}l", field.removeprefix(OBSERVATIONS)
        convolutions = list(enumerate(architecture.convolutions))
        if self._cuts_patches(architecture, stack):
            filters = convolutions.pop(0)[1][0]
            x = MotionPatches(filters, draw_seed(self._rng), name=f"{name}1{suffix}")(stack.frames)
            x = layers.Permute((3, 1, 2))(x) if self._data_format == "channels_first" else x
        else:
            x = self._as_channels(stack, field)
        for index, (filters, size, stride) in convolutions:
            motion = index == 0 and architecture.sees_motion
            x = (MotionConv2D if motion else layers.Conv2D)(
                filters,
                size,
                stride,
                architecture.padding,
                self._data_format,
                activation="relu",
                kernel_initializer=self._initializer(),
                name=f"{name}{index + 1}{suffix}",
                **({"frames": stack.frames.shape[1]} if motion else {}),
            )(x)
        return layers.Flatten(self._data_format)(x)

    @staticmethod
    def _cuts_patches(architecture: Architecture, stack: Stack) -> bool:
        """Only grey bytes in whole patches can take the quick way."""
        frames, is_patch = stack.frames, architecture.convolutions[0][1:] == (PATCH, PATCH)
        is_whole = len(frames.shape) == 4 and not any(side % PATCH for side in frames.shape[2:])
        is_bytes = frames.dtype == "uint8" and stack.scale == 1 / 255
        return is_patch and architecture.sees_motion and is_whole and is_bytes

    def head(self, features: Tensor, outputs: int, hidden_name: str, name: str) -> Tensor:
        """Add a hidden layer and a linear output."""
        hidden = self.hidden(features, hidden_name)
        if self._architecture.normalised:
            return near_zero_dense(outputs, self._rng, self._prefix + name)(hidden)
        return self._dense(name, outputs)(hidden)

    def hidden(self, features: Tensor, name: str) -> Tensor:
        inner_widths = self._architecture.inner_widths if self._architecture.convolutions else ()
        for number, width in enumerate(inner_widths, start=1):  # without any, `features` has them
            features = self._dense(f"{name}_{number}", width, activation="relu")(features)
        is_first = not (self._architecture.convolutions or self._architecture.inner_widths)
        biases = self._spread_biases() if is_first else {}
        hidden = self._dense(name, self._architecture.width, **biases)(features)
        if self._architecture.normalised:
            hidden = layers.LayerNormalization(name=f"{self._prefix}{name}_norm")(hidden)
        return layers.ReLU()(hidden)

    def _residual_stacks(self, x: Tensor) -> Tensor:
        layout = {"padding": "same", "data_format": self._data_format}

        def convolve(x: Tensor, filters: int, size: int) -> Tensor:
            return layers.Conv2D(filters, size, kernel_initializer=self._initializer(), **layout)(x)

        for filters, size, _ in self._architecture.convolutions:
            x = layers.MaxPooling2D(3, 2, **layout)(convolve(x, filters, size))
            for _ in range(2):
                inner = convolve(layers.ReLU()(x), filters, size)
                x = layers.Add()([x, convolve(layers.ReLU()(inner), filters, size)])
        return layers.ReLU()(x)

    def _as_channels(self, stack: Stack, field: str) -> Tensor:
        """Return scaled floats, with the stacked frames as channels."""
        x = stack.frames
        _, frames, height, width, *colours = x.shape
        channels = frames * math.prod(colours)
        if self._data_format == "channels_first":
            planes = layers.Permute((1, 4, 2, 3))(x) if colours else x
            x = layers.Reshape((channels, height, width))(planes)
        elif frames == 4 and not colours and x.dtype == "uint8" and field == OBSERVATIONS:
            # The other networks keep to stock operations, so that bare Keras opens them.
            x = (InterleaveBytes() if self._architecture.sees_motion else interleave_bytes)(x)
        else:
            pixels = layers.Permute((2, 3, 1, 4) if colours else (2, 3, 1))(x)
            x = layers.Reshape((height, width, channels))(pixels)
        return layers.Rescaling(stack.scale)(x)

    def _dense(self, name: str, units: int, **options: Any) -> Any:
        name = self._prefix + name
        return layers.Dense(units, kernel_initializer=self._initializer(), name=name, **options)

    def _spread_biases(self) -> dict[str, Any]:
        """With zero biases, ReLU and normalisation would start out blind to the input's size."""
        return {"bias_initializer": initializers.RandomUniform(-0.5, 0.5, draw_seed(self._rng))}

    def _initializer(self) -> Any:
        return self._architecture.initializer(draw_seed(self._rng))


class OwnTorso(Torso):
    """The user's network, followed by any `--hidden_units`."""

    def __init__(self, config: Config, rng: np.random.Generator, prefix: str) -> None:
        super().__init__(ARCHITECTURES["mlp"], rng, prefix=prefix)
        self._config, self._widths = config, config.hidden_units or []

    def features(self, stacks: Stacks, actions: Tensor = None) -> Tensor:
        def part_at(place: Place) -> Tensor:
            stack = stacks[place.field]
            if place.columns:
                stack = stack._replace(frames=stack.frames[:, :, slice(*place.columns)])
            return self._as_channels(stack, place.field) if stack.is_picture else stack.flat()

        places = keras.tree.flatten(self._config.build("env_encoder").places)
        network = build_own_network(self._config, draw_seed(self._rng))
        network.name = self._prefix + OWN_NETWORK
        features = network(list(map(part_at, places)))
        if actions is None:
            return features
        self._widths = self._widths or [_WIDTH_AFTER_ACTIONS]  # or Q would be linear in the action
        return _side_by_side([features, actions])

    def hidden(self, features: Tensor, name: str) -> Tensor:
        for number, width in enumerate(self._widths, start=1):
            features = self._dense(f"{name}_{number}", width, activation="relu")(features)
        return features


def _side_by_side(tensors: list[Tensor]) -> Tensor:
    return layers.Concatenate()(tensors) if len(tensors) > 1 else tensors[0]


def near_zero_dense(units: int, rng: np.random.Generator, name: str) -> Any:
    """Return an output layer whose initial outputs are near 0."""
    small = initializers.VarianceScaling(0.01, seed=draw_seed(rng))
    return layers.Dense(units, kernel_initializer=small, name=name)
