"""What a reader takes away: the package as a wheel, and lessons that need nothing beside them.

The site does not know its own address. A lesson's copy has SITE in its place, and site/page.js
fills it in, and links to the result.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

SITE = "{{site}}"
LESSON_LINKS = re.compile(r"\]\(/(?=pages/|index\.ipynb)([^)#]+)")

NOTE = f"""This lesson was downloaded from [the ceta_nb site]({SITE}), where its links lead.
If this kernel lacks the package, the next cell [installs it]({SITE}index.html#install) from there,
with its dependencies. After such an installation, restart the kernel."""
INSTALL = """from importlib.util import find_spec

found = find_spec("ceta_nb")
if found is None or found.origin is None:  # a mere folder of that name has no origin
    %pip install --quiet {wheel}"""


def wheel_address(root: Path) -> str:
    package = (root / "ceta_nb/__init__.py").read_text(encoding="utf-8")
    [version] = re.findall(r'^__version__ = "(.+)"', package, re.MULTILINE)
    return f"pages/files/ceta_nb-{version}-py3-none-any.whl"


def _on_site(link: re.Match[str]) -> str:
    is_copy = link[1].startswith("pages/files/")
    return f"]({SITE}{link[1] if is_copy else re.sub(r'[.](md|ipynb)$', '.html', link[1])}"


def standalone(lesson: Path, relinked: Callable[[str], str], wheel: str) -> str:
    """The notebook, with its links led to the site, and a cell that installs the package."""
    notebook = json.loads(lesson.read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = LESSON_LINKS.sub(_on_site, relinked("".join(cell["source"])))
    code: dict[str, object] = {
        "source": INSTALL.format(wheel=SITE + wheel),
        "execution_count": None,
        "outputs": [],
    }
    notebook["cells"][1:1] = [
        {"cell_type": "markdown", "id": "downloaded", "metadata": {}, "source": NOTE},
        {"cell_type": "code", "id": "install", "metadata": {}, **code},
    ]
    return json.dumps(notebook, indent=1, ensure_ascii=False)
