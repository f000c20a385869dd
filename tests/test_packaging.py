import os
import subprocess
import sys
import zipfile
from pathlib import Path

import ceta_nb as ceta

ROOT = Path(__file__).parents[1]
USE = """
import ceta_nb as ceta
from ceta_nb.settings import preset_values
print(ceta.__file__, len(ceta.load_dataset("demo").test), preset_values("paper")["epochs"])
"""


def test_the_wheel_holds_the_presets_and_the_demo(demo, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    elsewhere = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", USE], cwd=tmp_path, env=elsewhere, text=True
    )
    assert printed.split() == [
        str(tmp_path / "site/ceta_nb/__init__.py"),
        str(len(demo.test)),
        "10",
    ]
    assert (tmp_path / "site/ceta_nb/py.typed").exists()


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(ceta, name).__doc__ for name in ceta.__all__)
