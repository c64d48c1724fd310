"""Prints how long an old checkpoint takes to load, once TensorFlow is imported.

python benchmarks/old_checkpoint.py PATH [name=value ...]
"""

import importlib
import sys
import time

import extralife

if __name__ == "__main__":
    importlib.import_module("rlcore.backend")
    began = time.perf_counter()
    extralife.load(sys.argv[1], **dict(word.split("=", 1) for word in sys.argv[2:]))
    print(f"loaded in {time.perf_counter() - began:.2f} s")
