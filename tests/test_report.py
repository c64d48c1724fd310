"""Reports, from run folders written by hand."""

import csv
import html
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dqn.config import get_config
from extralife.reporting.estimates import bootstrap_interval, interquartile_mean
from extralife.reporting.plots import band
from extralife.reporting.published import published_scores
from rlcore.settings import SAVED

REPORT = ["--mode=report", "--run_dir=runs"]


def write_run(name, scores, env_name="CartPole-v1", **changes):
    settings = get_config(env_name=env_name, max_step=300).values(*SAVED) | changes
    (folder := Path("runs", name)).mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"format": 1, **settings}))
    rows = [f"{100 * n},{60 * n},{score}\n" for n, score in enumerate(scores, start=1)]
    (folder / "results.csv").write_text("".join(["step,seconds,score\n", *rows]))


def test_the_interquartile_mean_by_hand():
    assert interquartile_mean(np.array([100, 1, 2, 3, 6, 5, 0, -50])) == (1 + 2 + 3 + 5) / 4
    assert interquartile_mean(np.array([1, 2, 9])) == 4


def test_the_bootstrap_redraws_within_each_game():
    assert bootstrap_interval([np.array([0, 4])]) == (0, 4)  # each end has a chance of 1/4
    assert bootstrap_interval([np.array([0, 0]), np.array([4, 4])]) == (2, 2)
    assert bootstrap_interval([np.array([1, 2]), np.array([3])]) is None


def test_a_band_spans_only_what_every_run_has_covered():
    places, values = band(
        [(np.array([0, 2, 9]), np.array([0, 4, 4])), (np.array([1, 3]), np.array([5, 7]))]
    )
    assert places.tolist() == [1, 2, 3] and values.tolist() == [[2, 4, 4], [5, 6, 7]]


def test_seeds_are_grouped_and_unfinished_or_damaged_runs_do_not_stop_it(command):
    for seed, scores in enumerate([[9, 500, 10], [9, 9, 20], [9, 30], [9, 9, 400]]):
        write_run(f"a/{seed}", scores, random_seed=seed)
    write_run("b", [1, 2, 300], learning_rate=1e-4)
    write_run("b.old1", [1], learning_rate=1e-4)
    write_run("new", [])
    write_run("shorter copy", [9], random_seed=1)
    Path("runs/b").rename("elsewhere")
    Path("runs/b").symlink_to("../elsewhere")
    Path("runs/loop").symlink_to(".")
    write_run("broken", ["nan"])
    outcome = command(*REPORT, "--output=table.csv", "--json")
    assert outcome.json["left_out"].keys() == {"b.old1", "new", "broken", "shorter copy"}
    with Path("table.csv").open() as file:
        slow, usual = csv.DictReader(file)
    assert (slow["group"], slow["iqm"], slow["iqm_low"]) == (
        "dqn learning_rate=0.0001",
        "300.0",
        "",
    )
    expected = dict(runs=4, unfinished=1, min_step=200, iqm=25, mean=115, learning_rate=0.003)
    assert {name: float(usual[name]) for name in expected} == expected
    assert 10 <= float(usual["iqm_low"]) < 25 < float(usual["iqm_high"]) <= 400
    assert command(*REPORT, "--output=plot.png").status == 0
    colours = {colour[:3] for _, colour in Image.open("plot.png").getcolors(10**6)}
    assert {(31, 119, 180), (255, 127, 14)} < colours


def test_names_stay_text_and_the_page_needs_nothing_else(command):
    name = "=1+1<script>alert(1)<"
    write_run(name, [1, 2], checkpoint="<b>$\\oops$")
    write_run("plain", [3])
    for output in ("page.html", "table.csv", "plot.png"):
        assert command(*REPORT, f"--output={output}").status == 0
    page = Path("page.html").read_text()
    assert html.escape(name) in page and "<script" not in page and "<b>" not in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.*?)"', page))
    assert "Settings that differ" in page and "Stable-Baselines3 DQN, 50k steps" in page
    with Path("table.csv").open() as file:
        assert [row["names"] for row in csv.DictReader(file)] == ["plain", f"'{name}"]


def test_atari_games_are_also_summed_up_together(command):
    write_run("pong", [14.6], "PongNoFrameskip-v4")  # a human's
    write_run("breakout", [1.7], "BreakoutNoFrameskip-v4")  # random play's
    across = command(*REPORT, "--output=page.html", "--json").json["groups"][-1]
    assert (across["env_name"], across["iqm"]) == ("Atari, human-normalised", 0.5)


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        (dict(env_name="BreakoutNoFrameskip-v4"), ("Rainbow, 50M steps", 418)),
        (dict(env_name="PongNoFrameskip-v4", model="nature"), ("The 2015 DQN, 50M steps", 18.9)),
        (dict(env_name="ALE/Breakout-v5"), ("Dopamine DQN, 50M steps", 186)),
        (dict(env_name="Breakout-v0"), None),
        (dict(env_name="BreakoutNoFrameskip-v4", action_repeat=2), None),
        (dict(env_name="SC2/MoveToBeacon"), ("DeepMind's baseline", 26)),
        (dict(env_name="SC2Sim/MoveToBeacon"), None),
    ],
)
def test_published_scores_appear_only_under_the_same_rules(settings, first):
    assert next(iter(published_scores(get_config(**settings))), None) == first


def test_mistakes_are_refused(pole_run, refused, command):
    refused("--mode=report --run_dir=nowhere --output=a.html", "no run with a score in nowhere")
    refused("--mode=report --run_dir=pole --output=a.pdf", "must end in .html")
    refused("--mode=report --run_dir=pole --output=pole/results.csv", "belongs to a run")
    refused("--mode=report --run_dir=pole --output=a.csv --algo=ppo", "no effect")
    (group,) = command("--mode=report", "--run_dir=pole", "--output=a.csv", "--json").json["groups"]
    assert (group["names"], group["max_step"], group["unfinished"]) == ("pole", 320, 1)
