"""One article, written as plain text, Markdown, HTML, Word and PDF. Its sentences are made up.

An article is a list of parts: ("heading", text), ("paragraph", text), ("list", items), and
("ruled", rows) or ("unruled", rows) for a table whose first row is its header.
"""

import html
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Article = Sequence[tuple[str, Any]]
RUNNING_HEADER = "The Velmora Gazette, edited by Corin Ashby"


def made_up(sections: int) -> Article:
    """An article with about 500 words in each section, which is one printed page."""
    rng = random.Random(0)

    def name() -> str:
        return "".join(rng.choice("bdklmnrstv") + rng.choice("aeiou") for _ in range(3)).title()

    def sentence() -> str:
        return rng.choice([
            f"{name()} {name()} was born in {name()}, and went to school by the harbour.",
            f"After some years at sea, {name()} {name()} founded {name()} Instruments.",
            f"The board of {name()} Mills moved its headquarters to {name()} that winter.",
        ])  # fmt: skip

    article: list[tuple[str, Any]] = []
    for number in range(sections):
        rows = [[f"{name()} Works", f"{name()} {name()}", name()] for _ in range(4)]
        article += [
            ("heading", f"The mills of {name()}"),
            *(("paragraph", " ".join(sentence() for _ in range(9))) for _ in range(4)),
            ("paragraph", f"{name()} Mills has bought:"),
            ("list", [f"{name()} Works" for _ in range(3)]),
            ("unruled" if number % 2 else "ruled", [["Company", "Founder", "Seat"], *rows]),
        ]
    return article


def write_text(path: Path, article: Article) -> None:
    def part(kind: str, content: Any) -> str:
        if kind == "list":
            return "\n".join(f"- {item}" for item in content)
        return content if isinstance(content, str) else "\n".join(map("\t".join, content))

    path.write_text("\n\n".join(part(*each) for each in article), "utf-8")


def write_markdown(path: Path, article: Article) -> None:
    def part(kind: str, content: Any) -> str:
        if kind == "list":
            return "\n".join(f"* {item}" for item in content)
        if isinstance(content, str):
            return "## " * (kind == "heading") + content
        rows = [content[0], ["---"] * len(content[0]), *content[1:]]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    path.write_text("\n\n".join(part(*each) for each in article) + "\n", "utf-8")


def write_html(path: Path, article: Article) -> None:
    def each_in(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    def part(kind: str, content: Any) -> str:
        if kind == "list":
            return f"<ul>{each_in('li', content)}</ul>"
        if isinstance(content, str):
            return each_in("h2" if kind == "heading" else "p", [content])
        rows = (each_in("td" if number else "th", row) for number, row in enumerate(content))
        return "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"

    body = "\n".join(part(*each) for each in article)
    path.write_text(f"<!doctype html><title>{RUNNING_HEADER}</title>\n{body}\n", "utf-8")


def write_word(path: Path, article: Article) -> None:
    import docx

    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = RUNNING_HEADER
    for kind, content in article:
        if kind == "list":
            for item in content:
                document.add_paragraph(item, "List Bullet")
        elif isinstance(content, str):
            document.add_paragraph(content, "Heading 2" if kind == "heading" else None)
        else:
            table = document.add_table(
                0, len(content[0]), "Table Grid" if kind == "ruled" else None
            )
            for row in content:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
    document.save(str(path))


def write_pdf(
    path: Path, article: Article, columns: int = 1, size: tuple[int, int] = (595, 842)
) -> None:
    """With a running header and page numbers."""
    from reportlab import platypus
    from reportlab.lib.styles import getSampleStyleSheet

    def furnish(canvas: Any, template: Any) -> None:
        canvas.setFont("Helvetica", 10)
        canvas.drawString(56, size[1] - 25, RUNNING_HEADER)
        canvas.drawCentredString(size[0] / 2, 20, str(template.page))

    styles, story = getSampleStyleSheet(), []
    for kind, content in article:
        if kind == "list":
            story += [
                platypus.Paragraph(item, styles["Bullet"], bulletText="•") for item in content
            ]
        elif isinstance(content, str):
            style = styles["Heading2" if kind == "heading" else "BodyText"]
            story.append(platypus.Paragraph(html.escape(content), style))
        else:
            grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")] if kind == "ruled" else []
            story.append(platypus.Table(content, style=grid, repeatRows=1, spaceBefore=10))
    width = (size[0] - 100) / columns
    frames = [platypus.Frame(50 + at * width, 40, width, size[1] - 80) for at in range(columns)]
    pages = platypus.PageTemplate(frames=frames, onPage=furnish)
    platypus.BaseDocTemplate(str(path), pagesize=size, pageTemplates=[pages]).build(story)


WRITERS: dict[str, Callable[[Path, Article], None]] = {
    ".txt": write_text,
    ".md": write_markdown,
    ".html": write_html,
    ".docx": write_word,
    ".pdf": write_pdf,
}
