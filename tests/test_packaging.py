import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat

import ceta_nb as ceta

ROOT = Path(__file__).parents[1]
USE = """
import ceta_nb as ceta
from ceta_nb.config.presets import preset_values
print(ceta.__file__, len(ceta.load_dataset("demo").test), preset_values("paper")["epochs"])
from ceta_nb.cli.app import main
main(["lessons"])
"""


def cells_of(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def test_the_wheel_holds_the_presets_the_demo_and_the_lessons(demo, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    elsewhere = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons/01_quick_start.ipynb").write_text("my notes")
    printed = subprocess.check_output(
        [sys.executable, "-c", USE], cwd=tmp_path, env=elsewhere, text=True
    )
    assert printed.split()[:3] == [
        str(tmp_path / "site/ceta_nb/__init__.py"),
        str(len(demo.test)),
        "10",
    ]
    assert (tmp_path / "site/ceta_nb/py.typed").exists()
    copied, course = (sorted(root.glob("lessons/*.ipynb")) for root in (tmp_path, ROOT / "nbs"))
    assert copied[0].read_text() == "my notes"
    for copy, lesson in zip(copied[1:], course[1:], strict=True):
        assert cells_of(copy, "code") == cells_of(lesson, "code")
    assert "](reference/docs/comparing.md" in copied[9].read_text(encoding="utf-8")
    pages = {page: page.read_text(encoding="utf-8") for page in tmp_path.glob("lessons/**/*.md")}
    for page in set(tmp_path.glob("lessons/**/*.ipynb")) - {copied[0]}:
        pages[page] = "\n".join(cells_of(page, "markdown"))
    for page, text in pages.items():
        for link in re.findall(r"\]\((?!http|#)([\w./-]+\.(?:md|ipynb|png))", text):
            target = (page.parent / link).resolve()
            assert target.exists() and target.is_relative_to(tmp_path / "lessons"), (page, link)
    assert len(pages) > 100


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, ceta_nb.cli.app; print(*{'torch', 'pandas', 'numpy'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(ceta, name).__doc__ for name in ceta.__all__)
