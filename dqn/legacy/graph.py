"""What an old checkpoint's graph tells of its settings."""

import re
from typing import Any


def read_keys(nodes: list[Any]) -> dict[str, Any]:
    """Return settings under the names that the folders use, plus `strides`."""
    by_name = {node.name.removeprefix("prediction/"): node for node in nodes}
    convolutions = [by_name.get(f"l{number}/Conv2D") for number in (1, 2, 3)]
    keys: dict[str, Any] = {}
    if first := convolutions[0]:
        keys["cnn_format"] = first.attr["data_format"].s.decode(errors="replace") or "NHWC"
    strides = [max(node.attr["strides"].list.i, default=0) for node in convolutions if node]
    if len(strides) == len(convolutions) and min(strides) > 0:
        keys["strides"] = strides
    if states := by_name.get("s_t"):
        # Before TensorFlow 1.0 a placeholder's shape was saved only as a note, or not at all.
        shapes = [states.attr["shape"].shape, *states.attr["_output_shapes"].list.shape]
        for sizes in ([dim.size for dim in shape.dim] for shape in shapes if len(shape.dim) == 4):
            sides = sizes[2:] if keys.get("cnn_format") == "NCHW" else sizes[1:3]
            keys["screen_height"], keys["screen_width"] = sides
    for node in nodes:  # later generations put the game in their summaries' tags
        for tag in node.attr["value"].tensor.string_val if node.name.endswith("/tags") else ():
            if game := re.search(rb"(\w+-v\d)-(detail|simple)/", tag):
                keys["env_name"], keys["env_type"] = game[1].decode(), game[2].decode()
    return keys
