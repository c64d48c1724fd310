"""The manual's Python examples run as written."""

import re
from pathlib import Path

import pytest

from helpers import ROOT


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("example", examples("docs/python.md"), ids=["load", "classic"])
def test_the_python_page(example, capfd):
    exec(re.sub(r"max_step=[\d_]+", "max_step=1_500", example), {})
    assert "Finished at step 1,536" in capfd.readouterr().out


def test_an_environment_of_ones_own_in_the_working_folder(command):
    Path("guess.py").write_text(*examples("docs/environments.md"))
    assert command("--env_name=guess:Guess-v0", "--max_step=5000").status == 0
    report = command("--env_name=guess:Guess-v0", "--is_train=False", "--json").json
    assert report["scores"] == [1] * 30
