"""Imports pysc2 4.0, which fails unaided on Python 3.11 and beside TensorFlow's protobuf.

Take pysc2's modules from here, or import this module before them.
"""

import ast
import importlib
import importlib.abc
import importlib.machinery
import os
import random
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder

__all__ = ["actions", "features", "named_array"]


class _ProtocolRebuilder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Builds s2clientprotocol's modules from the descriptors inside them.

    Their code was generated for protobuf 3, and later versions refuse to run it.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if not (name.startswith("s2clientprotocol.") and name.endswith("_pb2")):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if not spec or b"serialized_pb=" not in Path(str(spec.origin)).read_bytes():
            return None  # freshly generated code needs no help
        return importlib.machinery.ModuleSpec(name, self, origin=spec.origin)

    def exec_module(self, module: Any) -> None:
        nodes = ast.walk(ast.parse(Path(module.__spec__.origin).read_bytes()))
        argument = next(n for n in nodes if getattr(n, "arg", None) == "serialized_pb")
        text = next(n.value for n in ast.walk(argument) if isinstance(n, ast.Constant))
        serialized = text if isinstance(text, bytes) else str(text).encode("latin-1")
        for file in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
            importlib.import_module(file.removesuffix(".proto").replace("/", ".") + "_pb2")
        module.DESCRIPTOR = descriptor_pool.Default().AddSerializedFile(serialized)
        builder.BuildMessageAndEnumDescriptors(module.DESCRIPTOR, vars(module))
        builder.BuildTopDescriptorsAndMessages(module.DESCRIPTOR, module.__name__, vars(module))


sys.meta_path.insert(0, _ProtocolRebuilder())
# Its video writer needs sk-video, which is broken under today's SciPy and NumPy.
sys.modules.setdefault("pysc2.lib.video_writer", types.ModuleType("pysc2.lib.video_writer"))
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Its palettes are shuffled with a second argument, which Python 3.11 removed.
with mock.patch.object(random, "shuffle", lambda items, _=None: random.Random(0).shuffle(items)):
    from pysc2.lib import actions, features, named_array
