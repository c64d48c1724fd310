"""Agent files, loaded policies and the devices that they run on."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import extralife
from dqn.config import get_config
from envs import GymEnvironment
from rlcore import backend
from rlcore.backend import keras
from rlcore.errors import UsageError

from helpers import ROOT, TINY, breakout_frames, q_values
from probes import Colours


def test_an_agent_file_alone_gives_the_same_values_in_a_fresh_process():
    policy = extralife.train("Breakout-v0", run_dir="run", max_step=128, workers=0, **TINY)
    shutil.move("run/last.keras", "alone.bak")
    shutil.rmtree("run")
    np.save("frames.npy", breakout_frames())
    program = (
        "import extralife, numpy; policy = extralife.load('alone.bak');"
        "print([policy.predict(frame).q_values.tolist() for frame in numpy.load('frames.npy')])"
    )
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", program], env=env)
    assert json.loads(output) == q_values(policy, breakout_frames()).tolist()


def test_raw_frames_give_the_states_of_training(breakout_run):
    policy = extralife.load("bricks")
    envs = GymEnvironment(get_config(envs=1, workers=0))
    observations, frames = [envs.reset()[0][0]], [envs.picture()]
    for _ in range(5):
        observations.append(envs.step([1])[0][0])
        frames.append(envs.picture())
    states = np.stack([[observations[0]] * 4, observations[-4:]])
    np.testing.assert_allclose(q_values(policy, frames)[[0, -1]], policy.model(states), atol=1e-5)


def test_a_loaded_policy_is_greedy_unless_told_otherwise(pole_run):
    greedy, random = extralife.load("pole"), extralife.load(Path("pole"), test_ep=1)
    step = greedy.predict(np.zeros(4))
    assert step.action == step.q_values.argmax() and step.value is step.probabilities is None
    assert {greedy.predict(np.zeros(4)).action for _ in range(30)} == {step.action}
    assert {random.predict(np.zeros(4)).action for _ in range(30)} == {0, 1}
    with pytest.raises(UsageError, match="no effect"):
        extralife.load("pole", video="game.mp4")


def test_changing_batch_sizes_do_not_retrace():
    traces = []
    double = backend.compiled(lambda x: traces.append(x) or 2 * x)
    assert [double(np.ones((size, 2))).sum() for size in (1, 5, 3)] == [4, 20, 12]
    assert len(traces) == 1


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_network_that_may_convolve_never_acts_on_a_batch_of_one(rows):
    def act(states, uniform):
        size = backend.keras.ops.shape(uniform)[0]
        return {"sum": states["x"] + uniform, "size": backend.tf.fill([size], size)}

    acting = backend.compiled_for_acting(act, get_config(env_name="Breakout-v0"), 1)
    result = acting({"x": np.arange(rows)}, 10 * np.arange(rows))
    assert result["sum"].tolist() == [0, 11, 22][:rows]
    assert result["size"].tolist() == [max(rows, 2)] * rows


@pytest.mark.parametrize(("saved", "played"), [("NCHW", "NHWC"), ("NHWC", "NCHW")])
@pytest.mark.parametrize("env_name", ["Breakout-v0", "probes:Colours-v0"])
def test_an_agent_saved_in_one_format_plays_in_the_other(env_name, saved, played):
    settings = TINY | dict(max_step=96, screen_width=48, dueling=True, workers=0)
    trained = extralife.train(env_name, run_dir="run", cnn_format=saved, **settings)
    loaded = extralife.load("run", cnn_format=played)
    formats = {layer.data_format for layer in loaded.model.layers if hasattr(layer, "strides")}
    assert formats == {"channels_first" if played == "NCHW" else "channels_last"}
    shape = (210, 160, 3) if env_name == "Breakout-v0" else Colours.observation_space.shape
    noise = np.random.default_rng(0).integers(256, size=(5, *shape), dtype=np.uint8)
    np.testing.assert_allclose(q_values(loaded, noise), q_values(trained, noise), atol=1e-5)


@pytest.fixture
def fake_gpus(monkeypatch):
    """Stands in for `tf.config` on a machine with two GPUs of 12,000 MB, checking signatures."""
    config = mock.create_autospec(backend.tf.config)
    config.LogicalDeviceConfiguration = backend.tf.config.LogicalDeviceConfiguration
    config.list_physical_devices.return_value = [mock.Mock(), mock.Mock()]
    config.get_visible_devices.side_effect = lambda _: config.set_visible_devices.call_args[0][0]
    monkeypatch.setattr(backend.tf, "config", config)
    monkeypatch.setattr(backend.devices.subprocess, "check_output", lambda *_, **__: "12000\n")
    return config, config.list_physical_devices.return_value[0]


def test_a_gpu_is_used_unasked_and_its_memory_grows(fake_gpus):
    config, first = fake_gpus
    backend.set_up_device(get_config())
    assert backend.describe_device(get_config()).startswith("GPU")
    config.set_visible_devices.assert_called_once_with([first], "GPU")
    config.experimental.set_memory_growth.assert_called_once_with(first, True)


def test_gpu_fraction_sets_a_memory_limit(fake_gpus):
    config, first = fake_gpus
    backend.set_up_device(get_config(gpu_fraction="1/3"))
    gpu, (logical,) = config.set_logical_device_configuration.call_args[0]
    assert gpu is first and logical.memory_limit == 4000
    config.experimental.set_memory_growth.assert_not_called()


def test_use_gpu_false_hides_the_gpus(fake_gpus):
    backend.set_up_device(get_config(use_gpu=False))
    assert backend.describe_device(get_config()).startswith("CPU")
    fake_gpus[0].set_visible_devices.assert_called_once_with([], "GPU")


def test_threads_cannot_change_once_tensorflow_has_started(pole_run):
    with pytest.raises(UsageError, match="restart Python"):
        extralife.load("pole", threads=77)


def test_bare_keras_opens_the_nature_network():
    settings = dict(model="nature", memory_size=100, max_step=1, test_step=0, workers=0)
    policy = extralife.train("Breakout-v0", run_dir="run", **settings)
    with zipfile.ZipFile("run/last.keras") as archive:
        assert b"extralife>" not in archive.read("config.json")
    states = np.random.default_rng(0).integers(256, size=(2, 4, 84, 84), dtype=np.uint8)
    opened = keras.saving.load_model("run/last.keras")
    np.testing.assert_allclose(opened(states), policy.q_values(states), atol=1e-6)


def test_the_policy_that_training_returns_is_ready_after_an_evaluation():
    policy = extralife.train("CartPole-v1", max_step=32, test_episodes=3, workers=0)
    assert policy.predict([0, 0, 0.1, 0]).action in (0, 1)
