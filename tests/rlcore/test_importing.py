import subprocess
import sys

from rlcore.importing import imports_deferred

from helpers import ROOT


def test_a_deferred_module_runs_only_when_it_is_used(tmp_path, monkeypatch, capsys):
    (tmp_path / "slow_to_import.py").write_text("print('running')\nANSWER = 42\n")
    monkeypatch.syspath_prepend(tmp_path)
    with imports_deferred("slow_to_import"):
        import slow_to_import
    assert "slow_to_import" not in sys.modules and not capsys.readouterr().out
    assert slow_to_import.ANSWER == 42 == sys.modules.pop("slow_to_import").ANSWER
    assert capsys.readouterr().out == "running\n"


def test_keras_starts_without_its_plots_and_can_still_draw_them(tmp_path):
    program = f"""
import sys
from rlcore.backend import keras
assert not sys.modules.keys() & {{"scipy.signal", "matplotlib.pyplot"}}
pictures = keras.ops.zeros((1, 4, 4, 3))
keras.visualization.plot_image_gallery(pictures, rows=1, cols=1, path={str(tmp_path / "a.png")!r})
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
    assert (tmp_path / "a.png").stat().st_size
