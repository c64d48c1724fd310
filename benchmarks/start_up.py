"""Prints how long `--help` takes."""

import statistics
import subprocess
import sys
import timeit
from pathlib import Path

if __name__ == "__main__":
    command = [sys.executable, str(Path(__file__).resolve().parents[1] / "main.py"), "--help"]
    seconds = timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=10)
    print(f"--help: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
