"""What a CPU can show of the GPU's path: its set-up, and the programs that XLA is given."""

from types import SimpleNamespace

import numpy as np
import pytest
from tensorflow.python.eager import context
from tensorflow.python.framework import config as tf_config

import a2c.config
import extralife
from a2c.agent import ON_POLICY, A2CAgent
from a2c.rollouts import Batch, minibatches, padded
from dqn.config import get_config
from rlcore import backend
from rlcore.backend import tf
from rlcore.errors import UsageError

from helpers import TINY


@pytest.fixture
def determinism():
    """A GPU's set-up turns it on for the whole process, and it changes TensorFlow's graphs."""
    yield tf_config.enable_op_determinism
    tf_config.disable_op_determinism()


@pytest.fixture
def start_tensorflow(monkeypatch, determinism):
    """Give `tf.config` a real, new context that has two cards. The result marks it as started."""
    fresh = context.Context()
    cards = [context.PhysicalDevice(f"/physical_device:GPU:{n}", "GPU") for n in range(2)]
    fresh._initialize_physical_devices()
    fresh._physical_devices = [*fresh._physical_devices, *cards]
    fresh._visible_device_list = list(fresh._physical_devices)
    fresh._memory_growth_map = dict.fromkeys(cards)
    monkeypatch.setattr(tf_config, "context", SimpleNamespace(context=lambda: fresh))
    monkeypatch.setattr(backend.devices.subprocess, "check_output", lambda *_, **__: "12000\n")
    yield lambda: setattr(fresh, "_context_handle", object())
    fresh._context_handle = None


def test_a_memory_limit_stands_for_later_calls(start_tensorflow):
    backend.set_up_device(get_config(gpu_fraction=0.4, threads=7))
    start_tensorflow()
    backend.set_up_device(get_config())  # as `load` does after `train`
    backend.set_up_device(get_config(gpu_fraction=0.4))
    (card,) = tf.config.get_visible_devices("GPU")
    assert tf.config.get_logical_device_configuration(card)[0].memory_limit == 4800
    for change in (dict(gpu_fraction=0.5), dict(use_gpu=False)):
        with pytest.raises(UsageError, match="restart Python"):
            backend.set_up_device(get_config(**change))


def test_a_gpu_that_the_calling_program_set_up_is_still_deterministic(start_tensorflow):
    start_tensorflow()
    backend.set_up_device(get_config())
    assert tf_config.is_op_determinism_enabled()


class Traced(Exception):
    """Carries the text of the first update's program, which is then never compiled."""


# Without a device's name, TensorFlow finds one by a random op, which determinism forbids.
@pytest.mark.filterwarnings("ignore:device_name is being deprecated")
@pytest.mark.parametrize(
    ("env_name", "settings"),
    [
        ("CartPole-v1", dict(algo="ppo")),
        ("SC2Sim/DefeatRoaches", dict(res=8, layout="broad")),
        ("CartPole-v1", TINY | dict(double_q=True, dueling=True, munchausen=0.9)),
    ],
)
def test_an_update_holds_no_scatter(env_name, settings, determinism, monkeypatch):
    trace = backend.graphs._trace

    def trace_to_text(function, specs, xla):
        if not xla:
            return trace(function, specs, xla)

        graph = trace(function, specs, xla)
        whole = tf.function(lambda *given: graph(*given), jit_compile=True)
        zeros = [tf.zeros([size or 8 for size in spec.shape], spec.dtype) for spec in specs]
        raise Traced(whole.experimental_get_compiler_ir(*zeros)("hlo", "/device:CPU:0"))

    determinism()
    monkeypatch.setattr(backend.graphs, "_trace", trace_to_text)
    brief = dict(envs=2, steps_per_batch=4, max_step=200, test_step=0, workers=0, xla=True)
    with pytest.raises(Traced) as traced:
        extralife.train(env_name, **settings | brief)
    assert " dot(" in str(traced.value) and " scatter(" not in str(traced.value)


@pytest.mark.parametrize(("count", "width"), [(3, 4), (1851, 11)])
def test_the_gradient_without_a_scatter_is_the_usual_one(count, width):
    rng = np.random.default_rng(0)
    table = tf.Variable(rng.normal(size=(count, width)).astype(np.float32))
    ids = np.int32([[0, count - 1, -1, *rng.integers(count, size=97)]] * 2)
    weights = rng.normal(size=(*ids.shape, width)).astype(np.float32)

    def gradient(ids, weights):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(backend.take_rows(table * 1, ids) * weights)
        return tf.convert_to_tensor(tape.gradient(total, table))

    plain, dense = (backend.compiled(gradient, xla)(ids, weights) for xla in (False, True))
    assert plain.any()
    np.testing.assert_allclose(dense, plain, atol=1e-4)


@pytest.mark.parametrize(("part", "unroll"), [(256, 1), (100, 16)])
def test_minibatches_of_any_batch_are_padded_to_one_size(part, unroll):
    rng = np.random.default_rng(0)
    parts = [rows for size in range(1, 1100, 7) for rows in minibatches(size, part, unroll, rng)]
    assert len({len(padded(rows, part, unroll)[0]) for rows in parts}) == 1


@pytest.mark.xla
def test_padding_changes_no_update():
    settings = dict(env_name="CartPole-v1", algo="ppo", envs=2, steps_per_batch=8, epochs=2)
    plain, compiled = (A2CAgent(a2c.config.get_config(xla=x, **settings)) for x in (False, True))
    update, sizes = compiled._update_for(ON_POLICY), set()
    compiled._updates[ON_POLICY] = lambda each: update(
        sizes.add(len(arguments[0].states)) or arguments for arguments in each
    )
    rng = np.random.default_rng(0)
    for size in (5, 16, 11):  # as when players are absent
        states = rng.normal(size=(size, 1, 4)).astype(np.float32)
        advantages, returns = rng.normal(size=(2, size)).astype(np.float32)
        actions = rng.integers(2, size=size, dtype=np.int32)
        batch = Batch(states, actions, np.full(size, -0.5, np.float32), advantages, returns)
        assert compiled.train(batch) == pytest.approx(plain.train(batch), 1e-3, 1e-6)
    assert sizes == {16}
