"""The manual's commands and examples run as written, at tiny settings."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from extralife.cli import flags

import old_starcraft_program
from helpers import ROOT, SUPPORT
from old_program import OldAgent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_PROGRAMS = ("pip ", "make ", "tensorboard ", "HFO/", "python -m ", "python benchmarks/")
TINY = {
    "train": "--envs=2 --steps_per_batch=2 --stop_step=1 --test_episodes=1 --test_max_steps=1",
    "play": "--n_episode=1 --test_max_steps=2",
    "record": "--n_episode=1",
}


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return [
        body
        for kind, body in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL)
        if kind == language
    ]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    ours = [line for line in lines if not line.startswith(OTHER_PROGRAMS)]
    assert all(line.startswith("python main.py ") for line in ours), page
    return [shlex.split(line, comments=True)[2:] for line in ours]


def shrunk(arguments):
    parsed = flags.parse(arguments)
    env_name, tiny = parsed.settings.get("env_name", ""), TINY.get(parsed.mode, "").split()
    if env_name.startswith("HFO/"):
        return [*arguments, "--stop_step=1", "--steps_per_batch=2"]
    if "replays" in parsed.options or parsed.mode in ("report", "list"):
        return arguments
    if parsed.mode == "train" and env_name.startswith(("SC2/", "gfootball/", "Retro/")):
        tiny.append("--envs=1")  # each is slow to start
    if "seeds" in parsed.options:
        tiny.append("--seeds=1")
    if parsed.mode == "train" and parsed.settings.get("model") == "paper":
        tiny.append("--res=8")
    return [
        *arguments,
        *tiny,
        *["--workers=0"] * (parsed.mode != "record" and "Retro/" not in env_name),
    ]


@pytest.fixture
def what_the_page_assumes(page, request, monkeypatch, runs_in_this_process):
    for block in blocks(page, "") + blocks(page, "python"):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            Path(named[1]).write_text(block)
    if page.stem in ("starcraft", "methods", "migration"):
        request.getfixturevalue("home")
    if page.stem == "scores":
        shutil.copytree(ROOT / "checkpoints/shipped", "checkpoints/shipped")
    if page.stem == "starcraft":
        shutil.copy(ROOT / "checkpoints/shipped/SC2Sim/MoveToBeacon/agent.keras", ".")
    if page.stem == "migration":
        OldAgent().save()
        old_starcraft_program.save(old_starcraft_program.random_variables())
    if page.stem == "other-tools":
        shutil.unpack_archive(ROOT / "tests/fixtures/sb3.tar.xz", filter="data")
        shutil.copytree("sb3/sac", "logs/sac/Pendulum-v1_1")
        shutil.copy("sb3/sac/Pendulum-v1.zip", "my_agent.zip")
    if page.stem == "teams":
        monkeypatch.syspath_prepend(SUPPORT / "fakes")
        monkeypatch.setattr("envs.football.half_field.SECONDS_BETWEEN_ARRIVALS", 0)
        Path("HFO/bin/teams/base/config/formations-dt").mkdir(parents=True)
        Path("server.json").write_text('{"players": 2, "features": 21, "endings": [1]}')


@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.stem)
def test_a_pages_commands(page, what_the_page_assumes, command):
    for arguments in commands(page):
        status, _, message = command(*shrunk(arguments))
        if " extra: pip install" in message:
            pytest.skip(message)
        if "--replays=my_replays" in arguments:  # no replay file is in the repository
            assert status == 2 and "my_replays" in message
        else:
            assert status == 0, f"{arguments}: {message}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.stem
)
def test_a_pages_python(page, command, runs_in_this_process):
    if page.stem == "export":
        pytest.importorskip("onnxruntime")
        assert command(*commands(page)[0]).status == 0
    for example in blocks(page, "python"):
        brief = re.sub(
            r'max_step=[\d_]+|max_time="\w+"',
            "max_step=256, test_episodes=1, test_max_steps=9",
            example,
        )
        names = {"__name__": "example"}
        exec(brief.replace("range(100)", "range(10)"), names)
        assert names.keys() & {"policy", "agent", "actions", "Guess"}


def test_the_environment_of_ones_own_is_learned(command):
    Path("guess.py").write_text(blocks("docs/own-environment.md", "python")[0])
    for arguments in (one for one in commands("docs/own-environment.md") if "guess" in one[0]):
        outcome = command(*arguments, "--json")
    assert outcome.json["scores"] == [1] * 30


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    if page.stem not in ("migration", "performance"):  # which name other programs' too
        known = {*flags._define_flags()}
        named = set(re.findall(r"`--(\w+)", text))
        assert not named - known - {f"no{name}" for name in known}
