"""Runs a program in a process of its own, and reads the JSON that it prints last."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


def run(*command: Any, **environment: str) -> Any:
    words = list(map(str, command))
    finished = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    if finished.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{finished.stderr}")
    return json.loads(finished.stdout.splitlines()[-1])


def run_script(python: str, script: str, *arguments: Any) -> Any:
    return run(python, HERE / script, *arguments)


def run_main(*flags: str, tree: Path = ROOT) -> Any:
    """`tree` may be the source of a release."""
    return run(sys.executable, tree / "main.py", "--json", *flags, PYTHONPATH=str(tree))
