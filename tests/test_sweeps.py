"""Seeds and grids, on this machine and on Ray."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import extralife
from extralife.sweeping import grid
from extralife.sweeping.local import Local
from rlcore import agent_file

from helpers import ROOT, TINY, flags, is_gone, start, wait_until, weights

POLE = flags(env_name="CartPole-v1", run_dir="runs", **TINY)


def test_a_grid_has_a_named_run_for_each_combination():
    runs = grid.plan(
        {"env_name": "CartPole-v1", "run_dir": "runs"},
        "1, 2",
        ["algo=dqn,ppo", "discount=0.5,0.25"],
    )
    assert len({run.folder for run in runs}) == 8
    assert runs[-1].folder == Path("runs/CartPole-v1-ppo-fast-seed2-discount=0.25")
    assert (runs[-1].config.algo, runs[-1].config.random_seed, runs[-1].config.discount) == (
        "ppo",
        2,
        0.25,
    )
    assert not Path("runs").exists()
    runs = grid.plan({"env_name": "CartPole-v1"}, None, ["bonus=none,prediction", "dueling=0,true"])
    assert [(run.config.bonus, run.config.dueling) for run in runs[1:3]] == [
        (None, True),
        ("prediction", False),
    ]


@pytest.mark.parametrize(
    ("cores", "free", "place", "cores_each"),
    [(8, 99, "4 at", 2), (8, 7, "2 at", 4), (8, 1, "1 at", None), (3, 99, "3 at", 1)],
)
def test_as_many_train_at_once_as_cores_and_memory_allow(
    cores, free, place, cores_each, monkeypatch
):
    monkeypatch.setattr("rlcore.machine.cores", lambda: cores)
    monkeypatch.setattr("rlcore.machine.free_memory_bytes", lambda: free)
    local = Local(runs=4, bytes_each=3, parallel=None)
    assert local.place.startswith(place) and local.cores_each == cores_each


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            f"--seeds={','.join(map(str, range(100)))} --sweep=n_step=1,2,3",
            "300 runs.*limit is 256",
        ),
        ("--seeds=1,two", "With --random_seed=two: .*must be a number"),
        ("--seeds=1,,2", "like --seeds=1,2,3"),
        ("--seeds=1,2 --seed=3", "its values are swept"),
        ("--sweep=learning_rate=1e-4,0.0001", "in the grid twice"),
        ("--sweep=learning_rat=1,2", "Did you mean learning_rate"),
        ("--sweep=max_step=1,2", "cannot be swept"),
        ("--sweep=algo=dqn,ppo --dueling", "With --algo=ppo: --dueling is a setting of DQN"),
        ("--seeds=1,2 --is_train=False", "needs --mode=train"),
        ("--seeds=1,2 --ray_cpus=2", "needs --ray_address"),
        ("--parallel=2", "needs --seeds or --sweep"),
        ("--seeds=1,2 --ray_address=local", "running cluster's HOST:PORT"),
        ("--seeds=1,2 --ray_address=auto", "running cluster's HOST:PORT"),
    ],
    ids=range(13),
)
def test_a_bad_grid_is_refused_before_any_run_begins(arguments, cause, refused):
    refused(f"--env_name=CartPole-v1 {arguments}", cause)


def test_a_failed_run_is_reported_and_the_others_finish(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    games = "--sweep=env_name=probes:Raises-v0,probes:Corridor-v0"
    status, out, _ = command(games, "--json", *flags(run_dir="runs", max_step=320, **TINY))
    failed, finished = json.loads(out)["runs"]
    assert status == 1 and failed["state"] == "failed" and "joystick fell off" in failed["error"]
    assert (finished["state"], finished["step"]) == ("finished", 320)
    assert "Traceback" in Path(failed["run_dir"], "log.txt").read_text()


def test_an_interrupted_sweep_saves_and_the_same_command_resumes_it(command):
    with start(*POLE, "--seeds=1,2", "--parallel=1", "--save_interval=0.1") as sweep:
        wait_until(lambda: list(Path("runs").glob("*/last.keras")))
        children = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait(60) == 130 and sweep.stdout.read().count("  unfinished") == 2
    assert all(map(is_gone, children))
    (first,) = Path("runs").glob("*/last.keras")
    assert "Saved at step" in first.with_name("log.txt").read_text()

    last_step = agent_file.read(first).step + 64
    again = [*POLE, "--seeds=1,2", f"--max_step={last_step}", "--json"]
    assert [run["step"] for run in command(*again).json["runs"]] == [last_step] * 2
    assert "2 run(s), 0 to train" in command(*again).err
    extralife.train(
        "CartPole-v1", run_dir="alone", random_seed=1, max_step=last_step, workers=0, **TINY
    )
    np.testing.assert_array_equal(weights(first), weights("alone/last.keras"))


def test_a_run_goes_on_elsewhere_when_its_ray_node_is_killed():
    pytest.importorskip("ray")
    # Loopback alone, since Ray asks cloud-metadata addresses; and no process outlives the test.
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    if (
        sys.platform != "linux"
        or subprocess.run([*isolated, "true"], capture_output=True).returncode
    ):
        pytest.skip("no network namespace can be made")
    script = [sys.executable, ROOT / "tests" / "two_ray_nodes.py"]
    finished = subprocess.run([*isolated, *script], capture_output=True, text=True, timeout=400)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    story = json.loads(finished.stdout.splitlines()[-1])
    assert "No Ray cluster answers" in story["before_the_cluster"]
    assert [run["state"] for run in story["runs"]] == ["finished"] * 2
    log = Path(story["interrupted"], "log.txt").read_text()
    assert log.count("(new)") == 1 and log.count("(at step") == 1
