"""Signals, crashes, full disks and damage cost at most the work since the last save."""

import errno
import functools
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

import extralife
from dqn.agent import Agent
from dqn.config import get_config
from envs import GymEnvironment
from rlcore.errors import EnvError
from rlcore.storage import agent_file, files
from rlcore.storage.store import Store

from helpers import TINY, contents, flags, is_gone, results, start, wait_until, weights


@functools.cache
def unbroken_weights(stop):
    extralife.train("CartPole-v1", run_dir=f"unbroken-{stop}", stop_step=stop, workers=0, **TINY)
    return weights(f"unbroken-{stop}/last.keras")


def assert_goes_on_like_an_unbroken_run(folder, command):
    """Resume the CartPole run in `folder`, and return the step that it resumed from."""
    saved_step = Store(Path(folder)).find_save().step
    stop = max(saved_step, 320) + 160
    report = command(f"--run_dir={folder}", f"--stop_step={stop}", "--workers=0", "--json").json
    np.testing.assert_equal(weights(f"{folder}/last.keras"), unbroken_weights(stop))
    steps = [row["step"] for row in results(folder)]
    assert steps == sorted(set(steps)) and report["start_step"] == saved_step
    return saved_step


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_to_every_process_saves_first(number, status, command):
    with start(
        "--env_name=CartPole-v1", "--run_dir=run", "--json", *flags(workers=1, **TINY)
    ) as process:
        lines = []
        while not lines or not lines[-1].startswith("step "):
            lines.append(process.stderr.readline())
            assert lines[-1], lines
        workers = psutil.Process(process.pid).children()
        for victim in [*workers, process, process]:
            victim.send_signal(number)
        output, rest = process.communicate()
    assert process.returncode == status and "Traceback" not in rest
    labels = ["Env", "Agent", "Needs", "Schedules", "Device", "Protocol", "Run folder"]
    assert [line.split(":")[0] for line in lines[:-1]] == labels  # and none of TensorFlow's
    assert workers and all(map(is_gone, workers))
    assert assert_goes_on_like_an_unbroken_run("run", command) == json.loads(output)["step"] > 0


def test_kill_9_in_the_midst_of_saving(pole_run, command):
    with start("--run_dir=pole", "--save_interval=0", "--xla=False") as process:
        wait_until(lambda: len(results("pole")) > 2)
        assert "Another process" in command("--run_dir=pole").err
        wait_until(lambda: any(Path("pole").glob(f"*/*{files.PARTIAL_SUFFIX}")))
        process.kill()
    last_row = results("pole")[-1]["step"]
    assert assert_goes_on_like_an_unbroken_run("pole", command) >= last_row > 320
    assert not any(Path("pole").rglob(f"*{files.PARTIAL_SUFFIX}"))


def test_a_worker_stuck_in_its_environment_does_not_outlive_a_killed_parent():
    with start("--env_name=probes:Hangs-v0", *flags(**TINY)) as process:
        assert process.stderr.readline() == "hanging\n"
        (worker,) = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: is_gone(worker), seconds=30)


# One save writes a chunk, the state, results.csv, last.keras and best.keras, in that order.
@pytest.mark.parametrize("failing", ["rows-", "save-", "results", "last", "best"])
def test_a_disk_that_fills_at_any_write(pole_run, command, monkeypatch, failing):
    replace = Path.replace

    def replace_until_full(partial, path):
        is_saving = any(Path("pole/replay").glob("rows-000000000081*"))  # not restoring
        if is_saving and path.name.startswith(failing):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_until_full)
        status, _, message = command("--run_dir=pole", "--stop_step=640", "--workers=0")
    assert status == 1 and "No space left on device. Its last save is intact" in message
    last_row, last_agent = results("pole")[-1]["step"], agent_file.read("pole/last.keras").step
    assert assert_goes_on_like_an_unbroken_run("pole", command) >= max(last_row, last_agent)


@pytest.mark.parametrize("folder", ["state", "replay"])
@pytest.mark.parametrize("damage", ["truncated", "flipped bit"])
def test_a_damaged_newest_save_gives_way_to_the_one_before(pole_run, command, folder, damage):
    newest = max(Path("pole", folder).iterdir())
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content[:100] if damage == "truncated" else content)
    assert "Skipped save-" in command("--run_dir=pole", "--stop_step=1").out
    assert [row["step"] for row in results("pole")] == [160]
    assert agent_file.read("pole").step == agent_file.read("pole/last.keras").step == 160
    assert assert_goes_on_like_an_unbroken_run("pole", command) == 160


def test_with_no_usable_save_the_agents_are_not_overwritten(pole_run, command):
    shutil.rmtree("pole/state")
    before = contents("pole")
    status, _, message = command("--run_dir=pole")
    assert status == 2 and "--checkpoint=pole/last.keras" in message
    assert contents("pole") == before


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("Raises", "the joystick fell off"), ("Dies", "SIGKILL"), ("NaN", "reward of nan")],
)
def test_a_failing_environment_is_named_and_the_run_is_saved(command, fault, cause):
    same = [f"--env_name=probes:{fault}-v0", "--run_dir=run", *flags(**TINY)]
    status, _, message = command(*same)
    assert status == 1 and cause in message and "EOFError" not in message
    assert np.isfinite(weights("run/last.keras")).all()
    assert command(*same, "--stop_step=250", "--json").json["start_step"] == 4 * 49


def test_divergence_stops_the_run_and_keeps_the_last_good_agent(command):
    status, _, message = command(
        "--env_name=probes:Huge-v0",
        "--nonormalize",
        "--run_dir=run",
        "--save_interval=0",
        *flags(**TINY),
    )
    assert status == 1 and "NaN or infinite" in message
    assert agent_file.read("run/last.keras").step >= 192
    assert np.isfinite(weights("run/last.keras")).all()


def test_a_worker_that_dies_between_rounds_does_not_prevent_saving():
    config = get_config(env_name="CartPole-v1", run_dir="run", workers=1, **TINY)
    agent = Agent(config, GymEnvironment(config))
    agent.run_round()
    agent.environment._batches[0][0]._process.kill()
    agent.save_model()
    assert agent_file.read("run").step == 32
    with pytest.raises(EnvError, match="SIGKILL"):
        agent.run_round()


def test_deleting_the_replay_never_goes_back_to_a_save_that_had_none(pole_run, command):
    shutil.rmtree("pole/replay")
    config = get_config(run_dir="pole", workers=0, stop_step=352)
    agent = Agent(config, GymEnvironment(config))
    agent.load_model()
    agent.save_model()
    agent.train()
    shutil.rmtree("pole/replay")
    assert command("--run_dir=pole", "--stop_step=1", "--json").json["start_step"] == 352


@pytest.mark.parametrize("content", [None, "{"])
def test_settings_are_recovered_from_the_save(pole_run, command, content):
    path = Path("pole/config.json")
    original = path.read_text()
    path.unlink() if content is None else path.write_text(content)
    assert command("--run_dir=pole", "--stop_step=1", "--json").json["start_step"] == 320
    assert path.read_text() == original
