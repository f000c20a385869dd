"""Fail unless ceta_nb/ is exactly what the notebooks export: nothing stale, edited or orphaned."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BY_HAND = (
    "pyproject.toml",
    "ceta_nb/__init__.py",
    "ceta_nb/plots/__init__.py",
    "ceta_nb/widgets/__init__.py",
)


def modules(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("ceta_nb/**/*.py")}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / "nbs", copy / "nbs")
        for written_by_hand in BY_HAND:
            (copy / written_by_hand).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / written_by_hand, copy / written_by_hand)
        subprocess.run(["nbdev-export"], cwd=copy, check=True)
        expected, found = modules(copy), modules(ROOT)
    wrong = sorted(str(path) for path in expected | found if expected.get(path) != found.get(path))
    if wrong:
        sys.exit(f"Not what the notebooks export: {', '.join(wrong)}. Run nbdev-export.")
    print(f"All {len(found)} modules are what the notebooks export.")


if __name__ == "__main__":
    main()
