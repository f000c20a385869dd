"""The stored runs as the tables about whole documents."""

from collections.abc import Callable, Mapping

from benchmarks.documents.studies import run
from benchmarks.tables.cells import table
from benchmarks.teaching.studies import PLAIN_SCORER
from ceta_nb.workflows.comparisons.reports import percent

GIVEN = {"Names given": "names", "Raw text": "raw"}
ON_TEST = "Triple F1 on the 100 test documents of re-docred, with one seed and no dev set."


def f1(name: str, split: str = "test", suffix: str = "") -> dict[str, str]:
    return {title + suffix: percent(run(name, split)[key]["f1"]) for title, key in GIVEN.items()}


def scored(first: str, names: Mapping[str, str]) -> list[dict[str, str]]:
    return [{first: title} | f1(name) for name, title in names.items()]


def headline() -> str:
    names = {
        "plain": "14 relations, facts alone",
        "taught": "14 relations, facts and descriptions",
        "rare": "12 rarer relations, facts alone",
        "rare-taught": "12 rarer relations, facts and descriptions",
    }
    return table(scored("Task", names), ON_TEST)


def steps() -> str:
    names = {
        "sentences": "Sentences, and one relation for a pair",
        "sentences-several": "Sentences, and several relations",
        "plain": "Documents",
        "ceta": "Documents, with CETA",
        "taught": "Documents, with the teacher",
    }
    rows = []
    for row, name in zip(scored("Model", names), names, strict=True):
        found = run(name, "test")
        rows.append(
            row
            | {"Minutes to train": f"{found['settings']['seconds'] / 60:.0f}"}
            | {"Peak GB": f"{found['settings']['gigabytes']:.1f}"}
            | {"Documents a second": f"{found['names']['speed']:.1f}"}
        )
    plain = run("plain", "test")
    return table(
        rows,
        f"{ON_TEST} Times are processor time on {plain['hardware']}. The speeds are with the names "
        f"given. With the tagger, the default reads {plain['raw']['speed']:.1f} a second.",
    )


def facts() -> str:
    names = ("facts-0", "facts-1000", "plain")
    rows = scored("Facts", {name: f"{run(name, 'test')['facts']:,}" for name in names})
    is_plain = "second_opinion" in run("facts-0", "test")["settings"]  # only that scorer had it
    return table(rows, ON_TEST + PLAIN_SCORER * is_plain)


DOCUMENT_TABLES: dict[str, Callable[[], str]] = {
    "documents": headline,
    "documents-steps": steps,
    "documents-facts": facts,
}
