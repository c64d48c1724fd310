"""The manual's Python examples run as written."""

import re
from pathlib import Path

import pytest

from helpers import ROOT


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("example", examples("docs/python.md")[:2], ids=["load", "classic"])
def test_the_python_page(example, capfd):
    exec(re.sub(r"max_step=[\d_]+", "max_step=1_500", example), {})
    assert "Finished at step 1,536" in capfd.readouterr().out


def test_the_runner_by_hand(capfd):
    exec(examples("docs/python.md")[2], {})
    assert float(capfd.readouterr().out.split()[-2]) > 25  # random play scores 22


def test_the_starcraft_page():
    names = {}
    exec(examples("docs/starcraft.md")[0].replace("100_000", "1, test_step=0"), names)
    assert names["observation"].game_loop == [8]


def test_an_environment_of_ones_own_in_the_working_folder(command):
    Path("guess.py").write_text(*examples("docs/environments.md"))
    assert command("--env_name=guess:Guess-v0", "--max_step=5000").status == 0
    report = command("--env_name=guess:Guess-v0", "--is_train=False", "--json").json
    assert report["scores"] == [1] * 30
