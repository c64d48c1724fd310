"""Writes a model in each format, and opens the file again in that format's own runtime."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rlcore.backend import keras, tf

Arrays = dict[str, np.ndarray]
Runner = Callable[[Arrays], Arrays]


def write(model: keras.Model, path: Path) -> Runner:
    if path.suffix == ".keras":
        model.save(path)
        return _open_keras(path)
    specs = keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), model.input)
    kind, opener = _FORMATS[path.suffix]
    options: Any = {}
    if kind == "litert":  # or the file might need TensorFlow's own operations beside it
        options = {"target_spec": {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS]}}
    model.export(str(path), kind, verbose=False, input_signature=[specs], **options)
    return opener(path)


def _open_keras(path: Path) -> Runner:
    with zipfile.ZipFile(path) as members:
        if b"extralife>" in members.read("config.json"):
            raise ValueError("a layer of extralife's own is left in it")
    model = keras.saving.load_model(path)
    return lambda inputs: _arrays(model(inputs if len(inputs) > 1 else next(iter(inputs.values()))))


def _open_saved_model(path: Path) -> Runner:
    loaded = tf.saved_model.load(str(path))
    return lambda inputs: _arrays(loaded.signatures["serving_default"](**inputs))


def _open_onnx(path: Path) -> Runner:
    import onnxruntime

    session = onnxruntime.InferenceSession(path.read_bytes())
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _open_tflite(path: Path) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    run = Interpreter(model_content=path.read_bytes()).get_signature_runner("serving_default")
    return lambda inputs: _arrays(run(**inputs))


def _arrays(outputs: dict[str, Any]) -> Arrays:
    return {name: np.array(output) for name, output in outputs.items()}


_FORMATS = {
    "": ("tf_saved_model", _open_saved_model),
    ".onnx": ("onnx", _open_onnx),
    ".tflite": ("litert", _open_tflite),
}
