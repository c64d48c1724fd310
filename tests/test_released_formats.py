"""Runs and agents saved by earlier releases keep opening. Never regenerate these fixtures."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import extralife

from helpers import ROOT, breakout_frames, q_values, results


@pytest.fixture(
    params=sorted((ROOT / "tests" / "fixtures").glob("format-*.tar.xz")), ids=lambda p: p.name
)
def expected(request):
    """Unpacks `run/` and `converted.keras`, and returns the Q-values they gave when saved."""
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("q_values.json").read_text())


def test_agents_give_the_values_that_they_gave(expected):
    assert expected.keys() == {"run/last.keras", "converted.keras"}
    for path, values in expected.items():
        policy = extralife.load(path)
        np.testing.assert_allclose(q_values(policy, breakout_frames()), values, atol=1e-4)


def test_a_run_resumes_whole(expected, command):
    outcome = command("--run_dir=run", "--stop_step=128", "--json", "--workers=0")
    assert outcome.json["start_step"] == 96 and "Note" not in outcome.err
    assert [row["step"] for row in results("run")] == [96, 128]
