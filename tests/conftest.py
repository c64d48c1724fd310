import functools
import gc
import json
import math
import re
import shutil
import sys
import time
from concurrent.futures import Future
from typing import NamedTuple

import pytest

import extralife
from envs import registry
from extralife import algorithms, cli
from extralife.sweeping import child, job

import sc2_stand_in
from helpers import TINY, contents, is_gone, process_of, wait_until

# Tracing makes millions of objects, and each full collection goes through all of TensorFlow's.
gc.set_threshold(100_000, 20, 20)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True, scope="session")
def tracing_without_stack_traces():
    """TensorFlow notes the whole Python stack for each operation, and under pytest that is deep."""
    from rlcore.backend import tf

    tf.debugging.disable_traceback_filtering()
    stacks = sys.modules["tensorflow.python.util.tf_stack"]
    stack = stacks.extract_stack()
    stacks.extract_stack = lambda *_, **__: stack


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def only_built_in_plugins(monkeypatch):
    """Whatever a test registers ends with it."""
    for module, name in (
        (algorithms, "ALGORITHMS"),
        (registry, "FAMILIES"),
        (registry, "WRAPPERS"),
    ):
        monkeypatch.setattr(module, name, list(getattr(module, name)))


@pytest.fixture(autouse=True)
def without_xla_unless_asked(request, monkeypatch):
    """It takes seconds to compile, which is longer than most tests train for."""
    if not request.node.get_closest_marker("xla"):
        monkeypatch.setattr("rlcore.networks.algorithm.KerasAlgorithm.suits_xla", lambda *_: False)
        if backend := sys.modules.get("rlcore.backend"):
            monkeypatch.setattr(backend.gradients, "_MANY_WEIGHTS", math.inf)


@pytest.fixture
def command(capfd):
    """Run the command line in this process, which spares importing TensorFlow again."""

    def run(*arguments):
        capfd.readouterr()
        with open(1, "w", closefd=False) as stdout, pytest.MonkeyPatch.context() as patch:
            patch.setattr("sys.stdout", stdout)  # pytest's stand-in would bypass descriptor 1
            status = cli.main(list(arguments))
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def refused(command):
    def check(arguments, cause):
        before = contents(".")
        with pytest.MonkeyPatch.context() as patch:  # or a missed refusal would train for hours
            patch.setattr(
                "rlcore.training.loop._Session._run_round", lambda _: pytest.fail("it trains")
            )
            status, _, message = command(*arguments.split())
        assert status == 2 and re.search(cause, message), message
        assert len(message.splitlines()) <= 2
        assert contents(".") == before
        return message

    return check


@pytest.fixture
def runs_in_this_process(monkeypatch):
    """In place of a sweep's processes or cluster, each of which would import TensorFlow."""

    class InThisProcess:
        cores_each, place = None, "here"

        def __init__(self, *_):
            self.stop = self.close = lambda: None

        def submit(self, one):
            (done := Future()).set_result(job.Outcome(child.carry_out(one.order, time.monotonic())))
            return done

    monkeypatch.setattr("extralife.sweeping.command.Local", InThisProcess)
    monkeypatch.setattr("extralife.sweeping.command.Cluster", InThisProcess)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The stand-in for StarCraft II, installed. No process of it may outlast the test."""
    if sys.platform != "linux":
        pytest.skip("the stand-in is laid out for Linux")
    monkeypatch.setenv("SC2PATH", str(tmp_path / "StarCraft II"))
    folder = sc2_stand_in.install(tmp_path / "StarCraft II")
    yield folder
    processes = filter(None, map(process_of, sc2_stand_in.launched(folder)))
    for process in processes:
        wait_until(functools.partial(is_gone, process), 10)


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    evaluated = TINY | dict(test_step=160, test_episodes=2, workers=0)
    extralife.train("CartPole-v1", run_dir=folder / "pole", stop_step=320, **evaluated)
    extralife.train("Breakout-v0", run_dir=folder / "bricks", max_step=96, workers=0, **TINY)
    return folder


@pytest.fixture
def pole_run(_trained):
    """A CartPole run in `pole/`, evaluated and saved at steps 160 and 320."""
    return shutil.copytree(_trained / "pole", "pole")


@pytest.fixture
def breakout_run(_trained):
    return shutil.copytree(_trained / "bricks", "bricks")
