"""Fail unless ceta_nb/ is exactly what the notebooks export: nothing stale, edited or orphaned."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# nbdev makes an empty __init__.py for each package. Any other was written by hand.
BY_HAND = [ROOT / "pyproject.toml"]
BY_HAND += [path for path in ROOT.glob("ceta_nb/**/__init__.py") if path.stat().st_size]


def modules(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("ceta_nb/**/*.py")}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / "nbs", copy / "nbs")
        for path in BY_HAND:
            (copy / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / path.relative_to(ROOT))
        subprocess.run(["nbdev-export"], cwd=copy, check=True)
        expected, found = modules(copy), modules(ROOT)
    wrong = sorted(str(path) for path in expected | found if expected.get(path) != found.get(path))
    if wrong:
        sys.exit(f"Not what the notebooks export: {', '.join(wrong)}. Run nbdev-export.")
    print(f"All {len(found)} modules are what the notebooks export.")


if __name__ == "__main__":
    main()
