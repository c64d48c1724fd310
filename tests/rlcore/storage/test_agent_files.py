"""Agent files are refused by stated limits and for their true cause."""

import errno
import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import extralife
from a2c.config import get_config
from a2c.networks import build_network
from envs.resolving.agent_limits import check_sizes
from rlcore.backend import keras, tf
from rlcore.errors import UsageError
from rlcore.settings.fields import SAVED
from rlcore.storage import agent_file

from helpers import ROOT
from old_program import OldAgent

pytestmark = pytest.mark.quick

DESCRIPTION, WEIGHTS = "extralife.json", "model.weights.h5"
PLAY = "--is_train=False --checkpoint="
EVERY_WAY_IN = """
import contextlib, json, sys, extralife, extralife.cli
modes = ["--eval", "--is_train", "--mode=convert --output=a.keras", "--mode=export --output=a"]
for path in sys.argv[1:]:
    for mode in modes:
        assert extralife.cli.main([f"--checkpoint={path}", *mode.split()]) == 2
    try:
        extralife.load(path)
    except ValueError as error:
        print(error, file=sys.stderr)
assert "tensorflow" not in sys.modules
"""


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def described(members, spaces=(), step=0, **settings):
    description = json.loads(members[DESCRIPTION]) | {"step": step}
    description["settings"] |= settings
    for part, changes in dict(spaces).items():
        description["settings"]["spaces"][part] |= changes
    return members | {DESCRIPTION: json.dumps(description)}


def with_weights(members, change):
    with h5py.File(content := io.BytesIO(members[WEIGHTS]), "r+") as weights:
        change(weights)
    return members | {WEIGHTS: content.getvalue()}


def test_oversized_files_are_refused_everywhere_before_tensorflow_is_imported(
    pole_run, breakout_run
):
    pole, bricks = members_of("pole/best.keras"), members_of("bricks/best.keras")
    wide = described(pole, {"observations": {"shape": [3_000_000]}})
    parts = {"type": "Tuple", "parts": [{"type": "Bytes", "shape": [10**6]}] * 30}
    frames = dict(screen_height=512, screen_width=512, history_length=64, network="nature")
    Path("outside").write_bytes(bytes(4))

    def dataset(*arguments, **options):
        return with_weights(pole, lambda h5: h5.create_dataset("more", *arguments, **options))

    cases = [
        (described(pole, {"observations": {"shape": [3 * 10**7]}}), "the limit is 25,000,000"),
        (described(pole, {"observations": parts}), "the limit is 25,000,000"),
        (described(pole, {"observations": {"shape": ["x", 10**10]}}), "not a size"),
        (described(pole, {"observations": {"type": "Ball"}}), "malformed"),
        (described(pole, {"actions": {"n": 5_000_000}}), "the limit is 4,000,000"),
        (described(pole, {"actions": {"n": 500_000}}), "weights, and the limit is the 17,"),
        (described(bricks, **frames), "weights, and the limit is the 544,"),
        (described(pole, step=float("inf")), "its step is beyond the limits"),
        (pole | {DESCRIPTION: pole[DESCRIPTION] + b" " * 10**7}, "the limit is 4,000,000"),
        (pole | {DESCRIPTION: "[" * 200_000}, "nesting.*the limit is 100"),
        (pole | {"config.json": bytes(3 * 10**7)}, "once unpacked; the limit is 2"),
        (pole | dict.fromkeys(map(str, range(3000)), ""), "too many members; the limit is 100"),
        (pole | {"subagents/0.keras": zipped(wide)}, "subagents.0.keras is damaged.*the limit"),
        (dataset((10**6, 10**6), "f4"), "bytes of weights declared; the limit"),
        (dataset((9,), "f4", compression="gzip"), "not stored plainly"),
        (dataset((1,), "f4", external=[("outside", 0, 4)]), "not stored plainly"),
        (with_weights(pole, lambda h5: h5.update(x=h5py.ExternalLink("outside", "/"))), "a link"),
    ]
    paths = [f"{number}.keras" for number in range(len(cases))]
    for path, (members, _) in zip(paths, cases, strict=True):
        Path(path).write_bytes(zipped(members))
    Path("weights").mkdir()
    np.save("weights/l1_w.npy", np.zeros(5, np.float32))
    Path("weights", DESCRIPTION).write_text(wide[DESCRIPTION])
    paths, causes = [*paths, "weights"], [*(cause for _, cause in cases), "the limit is the 5 "]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", EVERY_WAY_IN, *paths], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for message, cause in zip(done.stderr.splitlines(), np.repeat(causes, 5), strict=True):
        assert re.search(cause, message), message


def test_a_digest_is_of_the_weights_and_reads_only_what_is_within_the_limits(pole_run):
    members = members_of("pole/best.keras")
    Path("copy.keras").write_bytes(zipped(described(members, step=7)))
    copy = agent_file.read("copy.keras")
    assert copy.digest == agent_file.read("pole/best.keras").digest
    huge = with_weights(members, lambda h5: h5.create_dataset("more", (10**6, 10**6), "f4"))
    Path("copy.keras").write_bytes(zipped(huge))
    with pytest.raises(UsageError, match="the limit"):
        _ = copy.digest


@pytest.mark.parametrize(
    "settings",
    [
        dict(env_name="Pong-v0", network="small", screen_height=8, screen_width=8),
        dict(env_name="Pong-v0", network="nature", screen_height=43, screen_width=200),
        dict(env_name="SC2Sim/MoveToBeacon", network="fully_conv", layout="lean", res=16),
    ],
)
def test_a_real_network_is_never_below_the_bound_on_its_weights(settings):
    config = get_config(algo="ppo", **settings)
    count = build_network(config).count_params()
    agent = agent_file.AgentFile(Path("real"), 0, config.values(*SAVED), count)
    check_sizes(config.algorithm, agent, count)
    with pytest.raises(UsageError, match="call for at least"):
        check_sizes(config.algorithm, agent, count // 10)


def test_other_tools_files_are_named_and_not_called_damaged(refused):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.save("plain.keras")
    model.save_weights("a.weights.h5")
    variables = tf.train.Checkpoint(x=tf.Variable(1.0))
    variables.save("tf2/dqn")
    tf.saved_model.save(variables, "saved")
    files = {
        "ppo.zip": zipped({"data": "{}", "parameter_list": "[]", "parameters": ""}),
        "a.cleanrl_model": zipped({"a/data.pkl": ""}),
        "a.onnx": b"\x08\x08\x12\x07tf2onnx",
        "a.tflite": b"\x1c\0\0\0TFL3",
        "notes.txt": b"hello",
        "vecnormalize.pkl": pickle.dumps(Path()),
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    for path, cause in {
        "plain.keras": "a plain Keras model, such as --mode=export",
        "a.weights.h5": "HDF5",
        "tf2": "TensorFlow 2 checkpoint",
        "tf2/dqn-1": "TensorFlow 2 checkpoint",
        "saved": "SavedModel",
        "ppo.zip": "Stable-Baselines 2",
        "a.cleanrl_model": "PyTorch",
        "a.onnx": "ONNX",
        "a.tflite": "LiteRT",
        "notes.txt": "neither an extralife agent",
    }.items():
        for mode in (PLAY, "--algo=ppo --checkpoint="):
            assert "damaged" not in refused(f"{mode}{path}", cause)
    assert "corrupt" not in refused(f"{PLAY}vecnormalize.pkl", "not a pickled array")


def test_a_full_temporary_folder_is_not_blamed_on_the_agent(pole_run, command, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = OldAgent().save("old")
    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setattr("shutil.copyfile", full)
    for checkpoint in ("pole", old):
        status, _, message = command(
            "--mode=convert", f"--checkpoint={checkpoint}", "--output=a.keras"
        )
        assert status == 1 and re.search("temporary folder.*No space left.*TMPDIR", message)


def test_a_damaged_last_agent_never_makes_a_stale_one_the_default(pole_run):
    Path("pole/last.keras").write_bytes(b"PK")
    assert agent_file.read("pole").path.name == "best.keras"  # the save was evaluated
    members = described(members_of("pole/best.keras"), step=160)
    Path("pole/best.keras").write_bytes(zipped(members))
    Path("pole/results.csv").write_text("step,seconds,score\n160,1,9\n")
    with pytest.raises(UsageError, match=r"last.keras is damaged.*=pole.best.keras.*Resuming"):
        extralife.load("pole")
