"""The sample project of lessons 9 and 11 to 13: maintenance reports, in five kinds of file."""

import csv
import io
import textwrap
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import docx
from reportlab.pdfgen.canvas import Canvas

USES = "feed drain fuel coolant intake exhaust oil steam brake boiler hoist"
THINGS = "pump valve pipe filter motor gasket bearing hose shaft sensor"
FAULTS = (
    "corrosion, overheating, frost, vibration, rust, fatigue, erosion, flooding, friction, damp, "
    "abrasion, cavitation, lightning, condensation"
)
FIRMS = (
    "Norvane, Orrin Mills, Tolmouth Engineering, Velmora Works, Korlin, Denmere Services, "
    "Girnstead Metals, Talvby, Sendenby Motors, Halkel, Quill Industries, Belmar, Jelsar Tools"
)
NEW_NAMES = 3  # the last faults and firms, which only the later reports have
SIZES = {"docs": 64, "later": 40}
COLUMNS = ("head", "relation", "tail", "head_type", "tail_type")


class Topic(NamedTuple):
    """What a sentence may say of the report's part, and what the table then holds."""

    weight: int
    wordings: str
    stated: str | None = None
    listed: str | None = None  # for four in five of them


ABOUT_A_FAULT = (
    Topic(
        3,
        "The {part} was damaged by {name}.|On Monday {name} damaged the {part}.|"
        "The {part} stopped. It had been ruined by {name}.|"
        "We found that {name} had wrecked the {part}.",
        "damaged", "damaged",
    ),
    Topic(1, "The {part} showed no sign of {name}.|The {part} was tested for {name}, and passed."),
)  # fmt: skip
ABOUT_A_FIRM = (
    Topic(3, "{name} repaired it.|It was mended by {name}.|{name} fixed it.", *["repaired"] * 2),
    Topic(3, "{name} had supplied it.|It was bought from {name}.", *["supplied"] * 2),
    Topic(2, "{name} cancelled its repair.|{name} never came to repair it.", listed="repaired"),
)
RELATIONS = (
    ("relation", "description", "head_type", "tail_type", "head_examples", "tail_examples"),
    (
        "damaged", "The {tail} was damaged by {head}.", "fault", "part",
        "corrosion|overheating|vibration|frost|wear|leakage|erosion|flooding",
        "feed pump|drain valve|fuel pipe|air filter|fan motor|door gasket|wheel bearing|oil hose",
    ),
    ("repaired", "{head} repaired the {tail}.", "organization", "part", "", ""),
    ("supplied", "{head} supplied the {tail}.", "organization", "part", "", ""),
)  # fmt: skip


def as_pdf(text: str) -> bytes:
    canvas = Canvas(file := io.BytesIO(), invariant=True)
    for at, line in enumerate(textwrap.wrap(text, 60)):
        canvas.drawString(72, 760 - 15 * at, line)
    canvas.save()
    return file.getvalue()


def as_word(text: str) -> bytes:
    (document := docx.Document()).add_paragraph(text)
    document.save(file := io.BytesIO())
    return file.getvalue()


WRITERS: dict[str, Callable[[str], bytes]] = {
    "pdf": as_pdf,
    "html": lambda text: f"<!doctype html>\n<nav>Home</nav>\n<p>{text}</p>\n".encode(),
    "md": lambda text: f"{text}\n".encode(),
    "txt": lambda text: f"{text}\n".encode(),
    "docx": as_word,
}


def generate_reports() -> tuple[dict[str, str], dict[str, Sequence[Sequence[str]]]]:
    """The text of each report and the rows of each table, by file name."""
    rng, texts = Random(0), dict[str, str]()
    parts = [f"{use} {thing}" for use in USES.split() for thing in THINGS.split()]
    rng.shuffle(parts)
    tables: dict[str, list[Sequence[str]]] = {
        name: [COLUMNS] for name in ("facts.csv", "docs-truth.csv", "later-truth.csv")
    }
    for folder, size in SIZES.items():
        known = slice(-NEW_NAMES if folder == "docs" else None)
        for number in range(1, size + 1):
            part, said = parts.pop(), []
            for kind, names, topics in (
                ("fault", FAULTS, ABOUT_A_FAULT),
                ("organization", FIRMS, ABOUT_A_FIRM),
            ):
                name = rng.choice(names.split(", ")[known])
                (topic,) = rng.choices(topics, [topic.weight for topic in topics])
                said.append(rng.choice(topic.wordings.split("|")).format(part=part, name=name))
                if topic.stated:
                    tables[f"{folder}-truth.csv"].append((name, topic.stated, part, kind, "part"))
                if topic.listed and folder == "docs" and rng.random() < 0.8:
                    tables["facts.csv"].append((name, topic.listed, part, kind, "part"))
            suffix = "docx" if number == size else ("txt", "pdf", "html", "pdf", "md")[number % 5]
            texts[f"{folder}/report-{len(texts) + 1:03}.{suffix}"] = " ".join(said)
    return texts, {**tables, "relations.csv": RELATIONS}


def as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows(rows)
    return file.getvalue().encode()


def write_reports(path: Path) -> None:
    """Write the whole project as one archive."""
    texts, tables = generate_reports()
    files = {name: WRITERS[name.partition(".")[2]](text) for name, text in texts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {n: as_csv(rows) for n, rows in tables.items()}).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
