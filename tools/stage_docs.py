"""Turn nbs/ and docs/ into the pages that Quarto renders. Quarto runs this before each build.

Nothing is executed, and only the standard library is imported, so the site builds without the
package's dependencies.
"""

import os
import shutil
import sys
from pathlib import Path

from staging.literate import add_chapters
from staging.pages import Site
from staging.reference import add_reference


def stage(root: Path) -> Site:
    """Write index.ipynb and pages/ afresh."""
    shutil.rmtree(root / "pages", ignore_errors=True)
    for name in ("nbs/index.ipynb", "docs/results.md"):  # _quarto.yml names their pages
        if not (root / name).exists():
            sys.exit(f"The site needs {name}.")
    site = Site(root)
    site.add_page(root / "nbs/index.ipynb")
    for path in site.lessons:
        site.add_page(path, order=int(path.name[:2]))
    readme = (root / "README.md").read_text(encoding="utf-8")
    for path in site.manual:  # in the order of the README's table of them
        site.add_page(path, order=readme.find(f"(docs/{path.name}) |") + 1)
    add_reference(site)
    add_chapters(site)
    return site


def copy_katex(root: Path) -> None:
    source = Path(os.environ.get("KATEX_DIR", "/usr/share/javascript/katex"))
    if not (source / "katex.min.js").exists():
        sys.exit(
            f"KaTeX is not in {source}. Install Debian's libjs-katex, or run `npm install katex` "
            "and set KATEX_DIR to the full path of node_modules/katex/dist."
        )
    (root / "site/katex/fonts").mkdir(parents=True, exist_ok=True)
    for path in [*source.glob("katex.min.*"), *source.glob("fonts/*.woff2")]:
        shutil.copyfile(path, root / "site/katex" / path.relative_to(source))


if __name__ == "__main__":
    top = Path(__file__).resolve().parents[1]
    copy_katex(top)
    for link in dict.fromkeys(stage(top).broken):
        print(f"Broken link: {link}", file=sys.stderr)
