"""Keras's description of a model, as far as it can be read without Keras."""

import re
from typing import Any

import numpy as np

# The stock layers that neither read files nor hold code. Layers that differ only in their number
# of axes are named without it.
_LAYERS = """
    Activation ActivityRegularization AdaptiveAveragePooling AdaptiveMaxPooling Add
    AdditiveAttention AlphaDropout Attention Average AveragePooling BatchNormalization Bidirectional
    CenterCrop Concatenate Conv ConvLSTM ConvTranspose Cropping Dense DepthwiseConv Dot Dropout ELU
    EinsumDense Embedding Flatten GRU GRUCell GaussianDropout GaussianNoise GlobalAveragePooling
    GlobalMaxPooling GroupNormalization GroupQueryAttention GroupedQueryAttention Identity
    InputLayer LSTM LSTMCell LayerNormalization LeakyReLU Masking MaxPooling Maximum Minimum
    MultiHeadAttention Multiply Normalization PReLU Permute RMSNormalization RNN RandomBrightness
    RandomContrast RandomCrop RandomFlip RandomRotation RandomTranslation RandomZoom ReLU
    RepeatVector Rescaling Reshape Resizing SeparableConv SimpleRNN SimpleRNNCell Softmax
    SpatialDropout SpectralNormalization StackedRNNCells Subtract TimeDistributed UnitNormalization
    UpSampling ZeroPadding
"""
_OPERATIONS = """
    Abs Absolute Add Argmax Cast Clip Concatenate Cos Divide Einsum Elu Exp ExpandDims Flip Gelu
    GetItem Greater GreaterEqual LeakyRelu Less LessEqual Log Log1p LogSoftmax Matmul Max Maximum
    Mean Min Minimum Moveaxis Multiply Negative Normalize OneHot Pad Power ReLU Relu Repeat Reshape
    Rsqrt Selu Sigmoid Sign Silu Sin Softmax Softplus Split Sqrt Square Squeeze Stack Std
    StopGradient Subtract Sum Swapaxes Tanh Tile Transpose TrueDivide Var Where
"""
_INITIALIZERS = """
    Constant GlorotNormal GlorotUniform HeNormal HeUniform Identity LecunNormal LecunUniform Ones
    Orthogonal RandomNormal RandomUniform TruncatedNormal VarianceScaling Zeros
"""
_ALLOWED: dict[str | None, str] = {
    None: "__keras_tensor__ __tuple__ __slice__ __ellipsis__ __numpy__",
    "keras": "DTypePolicy Sequential",
    "keras.src.models.functional": "Functional",
    "keras.layers": _LAYERS,
    "keras.initializers": _INITIALIZERS,
    "keras.regularizers": "L1 L2 L1L2 OrthogonalRegularizer",
    "keras.constraints": "MaxNorm MinMaxNorm NonNeg UnitNorm",
    "keras.src.activations.activations": "ReLU Mish",
    **{f"keras.src.ops.{name}": _OPERATIONS for name in ("core", "math", "nn", "numpy")},
}


def first_foreign(node: Any) -> str | None:
    """Name the first thing in a serialised model that is not on the list of stock ones."""
    if isinstance(node, dict):
        if "class_name" in node:
            name = str(node["class_name"])
            is_listed = re.sub(r"[123]D", "", name) in _ALLOWED.get(node.get("module"), "").split()
            if not is_listed or node.get("registered_name") not in (None, name):
                return name
        node = list(node.values())
    return next(filter(None, map(first_foreign, node)), None) if isinstance(node, list) else None


def canonical(description: dict[str, Any]) -> Any:
    """Number the automatic names afresh, since Keras counts all the layers that a process makes."""
    names: dict[str, str] = {}

    def note(name: Any, kind: str | None) -> None:
        stem = re.sub(r"_\d+$", "", str(name))
        if name and (kind is None or stem.replace("_", "") == kind.lower()):
            names.setdefault(name, f"{stem}_auto{len(names)}")

    def rewritten(node: Any) -> Any:
        match node:
            case {"class_name": "DTypePolicy", "config": {"name": str(policy)}}:
                return policy
            case {"class_name": str(kind), "config": {"name": name}}:
                note(name, kind)
        match node:
            case dict():
                kept = (key for key in node if key not in ("shared_object_id", "compile_config"))
                name = {"name": names[node["name"]]} if str(node.get("name")) in names else {}
                return {key: rewritten(node[key]) for key in kept} | name
            case [str(layer), int(call), int(output)]:  # which tensor is meant
                return [names.get(layer, layer), call, output]
            case list() | tuple():
                return list(map(rewritten, node))
        return node

    note(description.get("name"), None)
    rewritten(description)  # a layer may be referred to before it is described
    return rewritten(description)


def trained_weights(model: Any) -> list[Any]:
    """Return the weights that a copy must keep. Initialising it again gives the others."""
    is_fresh = {
        id(weight): _is_near(weight.numpy(), initial)
        for layer in model._flatten_layers()
        for weight in (*layer._trainable_variables, *layer._non_trainable_variables)
        if (initial := _initial_value(layer, weight)) is not None
    }
    # A weight with no known initialiser is taken to be as trained as the rest.
    if is_fresh and all(is_fresh.values()):
        return []
    return [weight for weight in model.weights if not is_fresh.get(id(weight))]


def _is_near(values: np.ndarray, initial: Any) -> bool:
    """Rounding errors go with an initialiser's range, even in the numbers that it draws near 0."""
    return np.allclose(values, initial, rtol=0, atol=1e-5 * np.max(np.abs(initial), initial=0))


def _initial_value(layer: Any, weight: Any) -> Any:
    """An initialiser holds its seed, so it gives the same numbers again."""
    kind, initializer = type(layer).__name__, getattr(layer, f"{weight.name}_initializer", None)
    if kind == "Normalization":
        return {"mean": 0, "variance": 1}.get(weight.name)
    is_lstm_bias = weight.name == "bias" and getattr(layer, "unit_forget_bias", False)
    if is_lstm_bias or not callable(initializer):  # an LSTM does not use the one that it names
        return None
    initial = np.asarray(initializer(weight.shape))
    if kind == "EinsumDense" and weight.name == "kernel" and initial.any():  # it has its own scale
        return initial * (np.abs(weight.numpy()).max() / np.abs(initial).max())
    return initial
