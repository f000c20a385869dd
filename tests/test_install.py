"""Install as a user would, outside the checkout. Run with `pytest -m install`; it takes minutes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_and_a_copied_lesson_executes(tmp_path, source):
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    scripts = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    alone["PATH"] = f"{scripts}{os.pathsep}{alone['PATH']}"

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=alone, text=True)

    run(sys.executable, "-m", "venv", "venv")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(scripts / "pip", "wheel", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(scripts / "pip", "install", "--no-compile", "torch==2.13.0", package)
    assert str(tmp_path) in run(scripts / "python", "-c", "import ceta_nb; print(ceta_nb.__file__)")
    assert "CETA   test" in run(scripts / "ceta", "demo")
    run(scripts / "ceta", "lessons")
    assert len(list(tmp_path.glob("lessons/*.ipynb"))) == len(
        list(ROOT.glob("nbs/lessons/*.ipynb"))
    )
    run(scripts / "jupyter", "execute", "lessons/02_distant_supervision.ipynb")


def test_the_widgets_work_with_colabs_ipywidgets(tmp_path):
    wanted = ["ipywidgets==7.7.1", "ipython_genutils"]
    subprocess.check_call(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, *wanted]
    )
    script = (
        "import ipywidgets, pytest; assert ipywidgets.__version__ == '7.7.1';"
        "files = ['tests/test_widgets.py', 'tests/test_reviewer.py', 'tests/test_explorer.py'];"
        "raise SystemExit(pytest.main(files))"
    )
    first = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.check_call([sys.executable, "-c", script], cwd=ROOT, env=first)
