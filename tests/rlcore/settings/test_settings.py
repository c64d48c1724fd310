import dataclasses
import functools
import itertools
import json
from pathlib import Path

import gymnasium
import pytest

import a2c.config
from dqn.config import get_config
from extralife.cli import flags
from rlcore.errors import UsageError

pytestmark = pytest.mark.quick


def from_flags(*arguments):
    return get_config(**flags.parse(list(arguments)).settings)


def test_a_flag_beats_the_preset_which_beats_the_default():
    config = from_flags("--model=nature", "--batch_size=64", "--test_ep=0", "--nodueling")
    assert (config.batch_size, config.test_ep, config.dueling) == (64, 0, False)
    assert (config.train_frequency, config.screen_width, config.discount) == (4, 84, 0.99)


def test_a_flag_beats_the_resumed_run_which_beats_the_preset(pole_run):
    config = from_flags("--run_dir=pole", "--learning_rate=0.5")
    assert (config.env_name, config.batch_size, config.learning_rate) == ("CartPole-v1", 16, 0.5)
    assert config.stop_step is config.workers is None  # the earlier command's, not the run's


def test_an_override_on_resuming_is_logged_and_saved(pole_run, command):
    outcome = command("--run_dir=pole", "--discount=0.5", "--stop_step=352")
    assert "discount changes from 0.997 to 0.5" in outcome.out
    assert json.loads(Path("pole/config.json").read_text())["discount"] == 0.5


@pytest.mark.parametrize(
    ("model", "env_type", "repeat"),
    [
        ("m1", "detail", 4),
        ("m2", "simple", 1),
        ("m3", "detail", 1),
        ("m4", "simple", 1),
        ("m5", "detail", 4),
        ("m6", "detail", 1),
    ],
)
def test_dqn_tensorflows_presets(model, env_type, repeat):
    config = get_config(model=model)
    assert (config.env_type, config.action_repeat) == (env_type, repeat)
    assert (config.memory_size, config.ep_end, config.max_step) == (10**6, 0.1, 5 * 10**7)


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--max_time=90s", 90),
        ("--max_time=1.5m", 90),
        ("--max_time=1h30m", 5400),
        ("--save_interval=20", 20),
        ("--gpu_fraction=1/3", 1 / 3),
        ("--gpu_fraction=2/3", 1 / 2),
        ("--gpu_fraction=3/3", 1),
        ("--gpu_fraction=0.4", 0.4),
        ("--max_step=1e6", 1_000_000),
        ("--learn_start=50000.0", 50_000),
        ("--memory_size=20_000", 20_000),
        ("--max_reward=none", None),
        ("--double_q=true", True),
        ("--run_dir=~/runs/", str(Path.home() / "runs")),
    ],
)
def test_values_as_people_type_them(flag, value):
    assert getattr(from_flags(flag), flag[2:].partition("=")[0]) == value


def test_settings_are_frozen_and_python_callers_get_the_same_checks():
    with pytest.raises(dataclasses.FrozenInstanceError):
        get_config().discount = 1
    with pytest.raises(UsageError, match="Did you mean discount"):
        get_config(discont=0.5)
    with pytest.raises(UsageError, match="True or False"):
        get_config(dueling="no")


def test_default_folders_tell_runs_apart_by_learning_settings_alone():
    def folder(**settings):
        return Path(get_config(**settings).run_dir).as_posix()

    plain = "checkpoints/Breakout-v0/dqn-fast-seed123"
    assert folder() == folder(max_step=5, workers=0, cnn_format="NCHW", batch_size=128) == plain
    assert folder(n_step=2, double_q=True) == f"{plain}-double_q-n_step=2"
    assert folder(hidden_units=[64, 32]) == f"{plain}-hidden_units=64x32"
    assert folder(env_name="ALE/Pong-v5", random_seed=1) == "checkpoints/ALE/Pong-v5/dqn-fast-seed1"
    many = dict(learning_rate=1e-5, target_q_update_step=7, train_frequency=7, steps_per_batch=7)
    long_names = {Path(folder(**many | dict(train_frequency=n))).name for n in (7, 8)}
    assert [len(name) for name in long_names] == [80, 80]


def test_functions_that_differ_get_different_folders():
    def lake(slippery):
        return lambda: gymnasium.make("FrozenLake-v1", is_slippery=slippery)

    partial = functools.partial(gymnasium.make, "FrozenLake-v1", is_slippery=False)
    first, again, *others = (
        get_config(env_name=function).run_dir
        for function in (lake(True), lake(True), lake(False), partial)
    )
    assert first == again and len({first, *others}) == 3


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("linear", [1, 2 / 3, 1 / 2, 0, 0]),
        ("cosine", [1, (1 + 1 / 2) / 2, 1 / 2, 0, 0]),  # a third of the way, the cosine is 1/2
        ("constant", [1] * 5),
    ],
)
def test_learning_rate_schedules(schedule, rates):
    config = get_config(learning_rate=1, learning_rate_schedule=schedule, max_step=600_000)
    steps = 0, 200_000, 300_000, 600_000, 700_000
    assert list(map(config.learning_rate_at, steps)) == pytest.approx(rates)
    with pytest.raises(UsageError, match="needs --learning_rate_schedule=exponential"):
        get_config(learning_rate_schedule=schedule, learning_rate_decay=0.5)


def test_the_rate_drops_late_on_atari_unless_the_user_schedules_it():
    steps = 3_499_999, 3_500_000
    usual, own = get_config(), get_config(learning_rate_minimum=3e-5)
    assert list(map(usual.learning_rate_at, steps)) == pytest.approx([6e-5, 2e-5])
    assert list(map(own.learning_rate_at, steps)) == pytest.approx([3e-5, 3e-5])


@pytest.mark.parametrize(
    "env_name", ["Pendulum-v1", "CartPole-v1", "Pong-v0", "SC2Sim/MoveToBeacon"]
)
def test_every_preset_of_the_policy_gradients_is_within_the_limits(env_name):
    for algo, model in itertools.product(("a2c", "ppo", "reinforce"), ("fast", "paper")):
        assert a2c.config.get_config(env_name=env_name, algo=algo, model=model).model == model


def test_a_setting_that_a_run_has_not_saved_cannot_change_either(pole_run, refused):
    assert "bonus" not in json.loads(Path("pole/config.json").read_text())
    refused("--run_dir=pole --bonus=prediction", "started with --bonus=None")
