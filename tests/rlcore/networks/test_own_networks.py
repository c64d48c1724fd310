"""A user's network, optimiser, schedule, loss and agent class."""

import json
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import own_code
import pytest

import extralife
from extralife.commands.train import configure
from rlcore.backend import cloned, keras
from rlcore.errors import UsageError
from rlcore.networks.optimizers import build_optimizer
from rlcore.networks.own_networks import build_own_network
from rlcore.settings.code import Code
from rlcore.settings.layer_graphs import trained_weights

import probes
from helpers import TINY, flags, weights

layers = keras.layers
BRIEF = dict(envs=4, steps_per_batch=8, test_step=0, workers=0, verbose=0)
OFF_POLICY = BRIEF | dict(learn_start=32, batch_size=16, train_frequency=8)


def network_of(env_name="CartPole-v1", **settings):
    return configure(dict(env_name=env_name, **settings)).build("network")


def flat(model):
    return np.concatenate([one.ravel() for one in model.get_weights()])


@pytest.mark.parametrize(
    ("env_name", "settings"),
    [
        ("CartPole-v1", OFF_POLICY | dict(gradient_steps=2, optimizer="adamw")),
        ("CartPole-v1", BRIEF | dict(algo="ppo", epochs=1)),
        ("Pendulum-v1", OFF_POLICY | dict(algo="ddpg")),
    ],
)
def test_stateful_layers_resume_exactly_without_their_code(env_name, settings):
    own = dict(network=own_code.stateful, xla=False, **settings)
    straight = extralife.train(env_name, run_dir="straight", max_step=160, **own)
    extralife.train(env_name, run_dir="broken", max_step=96, **own)
    extralife.train(env_name, run_dir="broken", max_step=160, workers=0, xla=False)
    loaded = extralife.load("broken")
    np.testing.assert_array_equal(flat(loaded.model), flat(straight.model))
    means = [w for w in loaded.model.weights if w.name == "moving_mean"]
    assert means and all(np.abs(mean).max() > 0 for mean in means)  # it trained in training mode
    observation = gymnasium.make(env_name).reset(seed=0)[0]
    first, second = (
        np.hstack([x for x in loaded.predict(observation) if x is not None]) for _ in "12"
    )
    np.testing.assert_array_equal(first, second)  # and it plays without dropout


def test_a_target_network_has_its_own_copy_of_layers_made_outside_the_function():
    from dqn.agent import Agent
    from dqn.config import get_config
    from envs import GymEnvironment

    shared = keras.Sequential([layers.Dense(8), layers.BatchNormalization(momentum=0.5)])
    config = get_config(env_name="CartPole-v1", network=lambda x: shared(x), workers=0, **TINY)
    agent = Agent(config, GymEnvironment(config))
    start = flat(agent.q_network)
    agent.q_network(np.ones((2, 1, 4)), training=True)
    np.testing.assert_array_equal(flat(agent.target_network), start)
    agent.update_target_network()
    np.testing.assert_array_equal(flat(agent.target_network), flat(agent.q_network))
    assert (flat(agent.target_network) != start).any()


def test_a_new_model_follows_the_seed_and_a_trained_one_keeps_its_weights():
    def model():
        return keras.Sequential([keras.Input((4,)), layers.Dense(8, "relu")])

    first, again, other = (
        configure(dict(env_name="CartPole-v1", network=model(), random_seed=s)) for s in (1, 1, 2)
    )
    assert first.run_dir == again.run_dir and first.own_network == again.own_network
    kernels = [one.build("network").trainable_weights[0].numpy() for one in (first, again, other)]
    assert (kernels[0] == kernels[1]).all() and (kernels[0] != kernels[2]).all()

    pretrained = model()
    pretrained.set_weights([np.ones((4, 8)), np.ones(8)])
    pretrained.trainable = False
    config = configure(dict(env_name="CartPole-v1", network=pretrained, normalize=False))
    network = config.build("network")
    assert (network.get_weights()[0] == 1).all() and len(network.trainable_weights) == 2
    assert config.run_dir != first.run_dir


def test_a_partly_trained_model_keeps_that_part_in_every_copy():
    def model():
        scaling = layers.Normalization()
        inner = keras.Sequential([keras.Input((4,)), scaling])
        scaling.set_weights([np.full(4, 5.0), np.full(4, 4.0), np.array(1)])
        new = layers.EinsumDense("ab,bcd->acd", (2, 3))  # as attention has
        return keras.Sequential([keras.Input((4,)), inner, new, layers.Flatten()])

    config = configure(dict(env_name="CartPole-v1", network=model()))
    assert config.network == Code.of(model())
    first, other = (build_own_network(config, seed) for seed in (1, 2))
    assert (flat(first) != flat(other)).any()
    saved = build_own_network(config.replace(network=str(config.network)), 1)
    for network in (first, cloned(first), saved):
        assert not np.any(network([np.full((1, 4), 5, np.float32)]))


def test_a_new_layer_with_weights_near_zero_is_not_taken_for_a_trained_one():
    layer = layers.EinsumDense("ab,bcd->acd", (20, 30))
    layer.build((None, 40))
    assert not trained_weights(layer)


def test_what_a_function_is_given():
    given = []

    def note(inputs):
        given.append(keras.tree.map_structure(lambda x: f"{x.dtype} {x.shape[1:]}", inputs))
        return layers.Concatenate()([layers.Flatten()(x) for x in keras.tree.flatten(inputs)])

    network_of("Breakout-v0", network=note)
    assert given[-1] == "float32 (64, 64, 4)"
    network = network_of(probes.Arm, network=note, algo="dqn", history_length=2)
    assert given[-1] == {"camera": "float32 (64, 64, 6)", "joints": "float32 (4,)"}
    inner = next(layer for layer in network.layers if isinstance(layer, keras.Model))
    states = {
        "observations_camera": np.full((1, 2, 64, 64, 3), 255, np.uint8),
        "observations": np.float32([[[1, 2], [3, 4]]]),
    }
    features = np.array(keras.Model(network.input, inner._inbound_nodes[-1].outputs[0])(states))[0]
    np.testing.assert_allclose(features, [1] * 64 * 64 * 6 + [1, 2, 3, 4], rtol=1e-6)


def test_a_layer_of_ones_own_is_named_again_and_no_file_can_name_one(command, refused):
    arguments = "--env_name=CartPole-v1", "--max_step=32", *flags(**BRIEF)
    assert command(*arguments, "--run_dir=own", "--network=own_code:unusual").status == 0
    refused("--is_train=False --checkpoint=own", "--network=your_module:unusual")
    refused("--run_dir=own", "--network=your_module:unusual")
    assert extralife.load("own", network=own_code.unusual).predict(np.zeros(4)).action in (0, 1)

    assert command(*arguments, "--run_dir=stock", "--network=own_code:stateful").status == 0
    assert len(weights("stock")) - 9 - 1 == 40 + 32 + 18  # but for the normalisers
    saved = json.loads(Path("stock/config.json").read_text())
    Path("edited.json").write_text(json.dumps(saved | {"loss": "this:s"}))
    refused("--flagfile=edited.json --network=own_code:stateful", "--loss must be")
    for old, new, cause in (
        ('"Dropout"', '"Lambda"', "Lambda is not among the stock layers"),
        ('"keras.layers"', '"this"', "not among the stock layers"),
        ('"units": 8', '"units": 8000000000', "damaged"),
    ):
        with zipfile.ZipFile("stock/last.keras") as source, zipfile.ZipFile("a.keras", "w") as copy:
            for name in source.namelist():
                content = source.read(name)
                if name == "extralife.json":
                    described = json.loads(content)
                    own = described["settings"]["own_network"]
                    own["layers"] = own["layers"].replace(old, new)
                    content = json.dumps(described)
                copy.writestr(name, content)
        with pytest.raises(UsageError, match=cause):
            extralife.load("a.keras")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("network=own_code:unflattened", r"shaped \(None, 2, 2\). End it with Flatten"),
        ("network=own_code:no_tensor", "no_tensor must return features .* not None"),
        ("network=own_code:stateles", "Did you mean stateful"),
        ("network=resnet", "or your own as module:name"),
        ("optimizer=own_code:no_optimizer", "must return a Keras optimiser"),
        ("learning_rate=own_code:of_progress", "not the share that remains"),
        ("agent=own_code:Doubled", "a subclass of dqn.agent.Agent"),
    ],
)
def test_code_that_cannot_work_is_refused(flag, cause, refused):
    refused(f"--env_name=CartPole-v1 --workers=0 --{flag}", cause)


def test_an_error_in_a_network_shows_its_line():
    with pytest.raises(UsageError, match=r"(?s)inputs shaped \(None, 4\).*Conv2D\(4, 3\)"):
        network_of(network=own_code.failing)


def test_optimisers_and_schedules():
    def config_of(**settings):
        return configure(dict(env_name="CartPole-v1", envs=1, steps_per_batch=10, **settings))

    decay = keras.optimizers.schedules.PolynomialDecay(0.5, 100, 0.1)
    assert config_of(learning_rate=decay).learning_rate_at(55) == pytest.approx(0.3)
    assert config_of(learning_rate=lambda step: 1 / (1 + step)).learning_rate_at(19) == 1 / 11
    assert config_of(optimizer=keras.optimizers.SGD(decay)).learning_rate_at(50) == pytest.approx(
        0.3
    )
    assert config_of(optimizer=keras.optimizers.SGD).learning_rate == config_of().learning_rate
    assert config_of(optimizer=keras.optimizers.SGD(0.3), learning_rate=0.2).learning_rate == 0.2

    config = config_of(optimizer=lambda: keras.optimizers.AdamW(3e-4, 0.25, clipvalue=1))
    optimizer = build_optimizer(config, config.build("network"), {})
    assert config.learning_rate_at(10**6) == 3e-4
    assert (optimizer.weight_decay, optimizer.clipvalue, optimizer.global_clipnorm) == (
        0.25,
        1,
        None,
    )


def test_a_subclass_a_loss_and_repeated_updates_take_effect():
    def shifted(td_errors):
        return keras.ops.square(td_errors + 2)

    class Noted(own_code.Believer):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(self.optimizer)

    made = []
    settings = OFF_POLICY | dict(
        normalize=False, agent=Noted, loss=shifted, gradient_steps=10, max_step=320
    )
    policy = extralife.train(probes.Pick, run_dir="run", **settings)
    np.testing.assert_allclose(policy.predict([1]).q_values, [5, 5], atol=0.1)
    assert int(made[0].iterations) == (320 - 32) // 8 * 10
    extralife.load("run")  # which needs neither
    with pytest.raises(UsageError, match=r"pass (agent=Noted|loss=shifted)"):
        extralife.train(probes.Pick, run_dir="run", max_step=640)
    settings["agent"] = type("Noted", (own_code.Believer,), {})
    with pytest.raises(UsageError, match="agent=Noted has changed"):
        extralife.train(probes.Pick, run_dir="run", **settings)
