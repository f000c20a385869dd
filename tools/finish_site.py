"""Add the wheel, the 404 page and the search index to _site/. Quarto runs this after each build."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from pagefind.index import IndexConfig, PagefindIndex
from staging.downloads import wheel_address

NOT_SEARCHED = [".cell-output", "nav", ".math", ".download", ".source", ".caption"]


def searchable(name: str, page: str) -> str:
    """The page as the index should read it."""
    page = page.replace(" data-anchor-id=", " id=")  # so that a result can lead to a heading
    if name.startswith("pages/api/"):  # long, and full of code: it would bury the manual
        page = page.replace("<main ", '<main data-pagefind-weight="0.2" ', 1)
        page = page.replace('<h1 class="title">', '<h1 class="title">How it works: ', 1)
    return page


async def write_index(site: Path) -> None:
    shutil.rmtree(site / "pagefind", ignore_errors=True)
    config = IndexConfig(
        root_selector="main", exclude_selectors=NOT_SEARCHED, output_path=str(site / "pagefind")
    )
    async with PagefindIndex(config=config) as index:
        for path in sorted([*site.glob("index.html"), *site.glob("pages/**/*.html")]):
            name = path.relative_to(site).as_posix()
            content = searchable(name, path.read_text(encoding="utf-8"))
            await index.add_html_file(content=content, source_path=name)


if __name__ == "__main__":
    root = Path(__file__).resolve().parents[1]
    built = root / "_site"
    folder = (built / wheel_address(root)).parent
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(list(map(str, build)), cwd=root, check=True)
    shutil.copyfile(root / "site/404.html", built / "404.html")
    asyncio.run(write_index(built))
