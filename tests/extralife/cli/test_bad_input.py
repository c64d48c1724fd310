"""A user's mistake exits with 2, is told in a line or two, and changes nothing on disk."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import extralife
from dqn.config import get_config
from dqn.replay_memory import check_fits
from rlcore.storage import run_folder

from helpers import ROOT, start

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--env_name=Brekout-v0", "Did you mean Breakout-v0"),
        ("--env_name=breakout-v0 --is_train=False", "Did you mean Breakout-v0"),
        ("--env_name=Pong-v5", "Did you mean ALE/Pong-v5"),
        ("--env_name=nowhere:Game-v0", "No module named 'nowhere'"),
        ("--env_name=games/mine.py:Game-v0", "not a module name"),
        ("--env_name=probes:Nothing-v0", "did not register"),
        ("--env_name=envs:Mine-v0", "shadow"),
        ("--env_name=Pendulum-v1 --algo=dqn", "Discrete action space.*Box.*--algo=ppo"),
        ("--env_name=probes:Buttons-v0", "MultiBinary or a Box of floats.*Tuple"),
        ("--algo=ppo --dueling", "--dueling is a setting of DQN"),
        ("--entropy_weight=0.1", "setting of A2C, PPO and REINFORCE, not of DQN"),
        ("--algo=ppo --model=m1", "one of fast, paper"),
        ("--algo=a2c --clip_range=0.1", "needs --algo=ppo"),
        ("--algo=reinforce --gae_lambda=0.5", "needs --algo=a2c or ppo"),
        ("--algo=ppo --network=unet", "for StarCraft"),
        ("--algo=reinforce --envs=1000 --horizon=1e6", "The rollouts need"),
        ("--env_name=Pendulum-v1 --test_ep=0.1", "needs a Discrete action space"),
        ("--res=16", "needs an SC2/ or SC2Sim/"),
        ("--env_name=SC2Sim/MoveToBacon", "Did you mean SC2Sim/MoveToBeacon"),
        ("--env_name=sc2sim/MoveToBeacon", "Did you mean SC2Sim/MoveToBeacon"),
        ("--env_name=SC2Sim/BuildMarines", "needs the real game"),
        ("--env_name=SC2Sim/MoveToBeacon --res=1000", "from 4 to 256"),
        ("--env_name=SC2Sim/MoveToBeacon --res=18", "multiple of 4"),
        ("--env_name=SC2Sim/MoveToBeacon --res=128 --model=paper", "up to 84"),
        ("--env_name=SC2Sim/MoveToBeacon --action_repeat=2", "other than StarCraft"),
        ("--env_name=SC2Sim/MoveToBeacon --replay_dir=replays", "the real game"),
        ("--iters=5", "Use --max_step"),
        ("--lr=1 --learning_rate=2", "contradicts"),
        ("--model=m7", "one of fast, nature, m1"),
        ("--algo=sarsa", "one of dqn, a2c, ppo, reinforce"),
        ("--mode=dance", "one of train, play"),
        ("--mode=play --is_train", "contradicts"),
        ("--mode=convert", "--output"),
        ("--output=agent.keras", "--mode=convert"),
        ("--cpu --use_gpu", "contradicts"),
        ("--saved_format=NCHW", "needs an old checkpoint"),
        ("--is_train=False --load_weight", "no file weights"),
        ("--is_train False", "--is_train=False"),
        ("--is_train=maybe", "is_train"),
        ("Breakout-v0", "Stray word"),
        ("--learning_rat=1", "Did you mean --learning_rate"),
        ("--learning_rate", "Missing value"),
        ("--learning_rate=nan", "a number"),
        ("--batch_size=2.5", "a whole number"),
        ("--batch_size=0", "at least 1"),
        ("--discount=1.5", "at most 1"),
        ("--max_time=soon", "a duration"),
        ("--gpu_fraction=4/3", "i/n"),
        ("--gpu_fraction=0", "i/n"),
        ("--gpu_fraction=0.5 --use_gpu=False", "no effect"),
        ("--cnn_format=HWC", "NHWC, NCHW"),
        ("--min_reward=2", "above --max_reward"),
        ("--prioritized=False --priority_exponent=0.4", "needs --prioritized"),
        ("--max_delta=2", "needs --loss=huber"),
        ("--env_name=CartPole-v1 --screen_width=32", "pixel observations"),
        ("--env_name=CartPole-v1 --network=nature", "needs pixels"),
        ("--model=nature --screen_width=20", "at least 36"),
        ("--memory_size=10", "at least 160"),
        ("--video=game.mp4", "for playing"),
        ("--is_train=False --max_time=1m", "for training"),
        ("--is_train=False --env_name=Pong-v0", r"No trained agent in .*checkpoints.Pong-v0"),
        ("--is_train=False --checkpoint=gone.keras", "no file gone.keras"),
        ("--checkpoint=gone.keras", "no file gone.keras"),
    ],
)
def test_bad_flags(refused, arguments, cause):
    refused(arguments, cause)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gamma", "discount"),
        ("total_timesteps", "max_step"),
        ("total-timesteps", "max_step"),
        ("ent_coef", "entropy_weight"),
        ("env_id", "env_name"),
        ("buffer_size", "memory_size"),
        ("no-cuda", "use_gpu"),
        ("alpha", "temperature"),
        ("n_atoms", "atoms"),
        ("v_mins", "v_min"),
        ("clip_range_vf", None),
        ("test_env", None),
        ("epsilon", None),
    ],
)
def test_other_libraries_names_lead_to_ours_and_nothing_else_is_guessed(refused, theirs, ours):
    with pytest.raises(ValueError, match="no setting") as in_python:
        extralife.train("CartPole-v1", **{theirs: 1})
    for message in (refused(f"--{theirs}=1", "no flag"), str(in_python.value)):
        assert re.findall(r"Did you mean -*(\w+)", message) == [ours] * bool(ours)


def test_other_libraries_names_in_python_and_in_a_sweep(refused):
    with pytest.raises(ValueError, match="Did you mean random_seed"):
        extralife.train("CartPole-v1", seed=3)
    refused("--sweep=gamma=0.9,0.99", "Did you mean discount")


def test_a_variant_given_as_an_algorithm_leads_to_its_flag(refused):
    refused("--algo=QR-DQN", "DQN with --distribution=quantile")


def test_a_file_given_as_a_module_is_told_apart(refused):
    Path("my_tank.py").touch()
    refused("--env_name=my_tank.py:Tank-v0", "write my_game before the colon")


def test_the_real_entry_point_exits_with_2():
    with start("--no_such_flag") as process:
        assert process.communicate() == (
            "",
            "extralife: There is no flag --no_such_flag. See --helpfull.\n",
        )
    assert process.returncode == 2


def test_a_replay_too_large_is_refused_with_a_size_that_fits(refused, monkeypatch):
    monkeypatch.setattr("rlcore.machine.free_memory_bytes", lambda: 4 * 10**9)
    size = re.search(r"=(\d+) would fit", refused("--model=nature", "needs 8.3 GB"))[1]
    assert 300_000 < int(size) < 400_000
    check_fits(get_config(model="nature", memory_size=size))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a screen")
@pytest.mark.parametrize(
    "arguments", ["--run_dir=pole --restart", "--checkpoint=pole --nois_train"]
)
def test_display_without_a_screen(refused, pole_run, monkeypatch, arguments):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    refused(f"--env_name=CartPole-v1 --display {arguments}", "needs a screen")


def test_use_gpu_without_one(refused, monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: [])
    refused("--env_name=CartPole-v1 --use_gpu=True", "finds no GPU")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--run_dir=pole --dueling", "--dueling=False, not True.*--restart"),
        ("--run_dir=pole --env_name=Acrobot-v1", "--env_name=CartPole-v1.*--restart"),
        ("--run_dir=pole --model=nature", "--model=fast"),
        ("--run_dir=pole --restart --model=m9", "--model must be"),
        ("--run_dir=pole/best.keras --env_name=CartPole-v1", "Cannot use"),
        ("--checkpoint=pole --dueling", "trained with --dueling=False"),
        ("--checkpoint=pole --is_train=False --discount=0.5", "cannot take effect"),
        ("--checkpoint=pole --is_train=False --env_name=Acrobot-v1", "does not fit Acrobot-v1"),
        ("--checkpoint=pole --is_train=False --video=game.avi", r"\.mp4 or \.gif"),
        ("--checkpoint=pole --is_train=False --video=pole/config.json/a.mp4", "Cannot write"),
    ],
)
def test_settings_that_do_not_fit_a_run(refused, pole_run, arguments, cause):
    refused(arguments, cause)


def test_a_run_that_is_in_use(refused, pole_run):
    with run_folder.claimed(Path("pole")):
        refused("--run_dir=pole", "Another process.*--run_dir")
        refused("--run_dir=pole --restart --env_name=CartPole-v1", "Another process")


@pytest.mark.parametrize("name", ["config.json", "results.csv"])
def test_someone_elses_files_are_not_overwritten(refused, name):
    Path("mine").mkdir()
    Path("mine", name).write_text('{"precious": true}')
    refused("--env_name=CartPole-v1 --run_dir=mine", "another --run_dir")


def rewrite_description(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(members["extralife.json"])
    change(description)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"extralife.json": json.dumps(description)}).items():
            archive.writestr(name, content)


def test_files_from_a_newer_version(refused, pole_run):
    rewrite_description("pole/best.keras", lambda description: description.update(format=99))
    refused("--is_train=False --checkpoint=pole", "newer extralife.*Upgrade")
    newer_save = Path("pole/state/save-000000099.v99.zst")
    newer_save.touch()
    refused("--run_dir=pole", "newer extralife.*Upgrade")
    newer_save.unlink()
    Path("pole/config.json").write_text('{"format": 99}')
    refused("--run_dir=pole", "newer extralife.*Upgrade")


@pytest.mark.parametrize("damage", ["empty", "truncated", "flipped bit"])
def test_a_damaged_agent(refused, pole_run, damage):
    path = Path("pole/best.keras")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= damage == "flipped bit"
    path.write_bytes(content[: {"empty": 0, "truncated": 5000}.get(damage)])
    ways = "--checkpoint=pole.last.keras.*Resuming the run, with --run_dir=pole"
    refused("--is_train=False --checkpoint=pole", f"best.keras is damaged or is not.*{ways}")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env_name": "planted:CartPole-v1"}, "If you trust that module"),
        ({"video": "planted.mp4"}, "not a setting of a run"),
        ({"history_length": 10**9}, "at most 64"),
        ({"dueling": True}, "damaged"),
        ({"spaces": 5}, "damaged"),
        ({"layers": dict(convolutions=[[9999, 8, 1]] * 3, width=9, padding="same")}, "the limit"),
    ],
)
def test_an_agent_file_cannot_run_code_or_give_orders(refused, pole_run, settings, cause):
    Path("planted.py").write_text("open('ran', 'w')")
    rewrite_description("pole/best.keras", lambda described: described["settings"].update(settings))
    refused("--is_train=False --checkpoint=pole", cause)


def test_the_model_description_in_an_agent_file_is_never_evaluated(pole_run):
    with zipfile.ZipFile("pole/best.keras") as old, zipfile.ZipFile("new.keras", "w") as new:
        for name in old.namelist():
            new.writestr(name, b"not even JSON" if name == "config.json" else old.read(name))
    assert extralife.load("new.keras").predict([0, 0, 0, 0]).q_values.shape == (2,)


@pytest.mark.parametrize("name", ["envs", "dqn"])
def test_a_module_that_shadows_ours_is_named(name):
    Path(f"{name}.py").write_text("raise SystemExit('imported')")
    Path("script.py").write_text("import extralife; extralife.train('CartPole-v1')")
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    error = subprocess.run([sys.executable, "script.py"], env=env, capture_output=True).stderr
    assert f"{name}.py shadows" in error.decode()
