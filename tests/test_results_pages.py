"""The places in the docs that the benchmarks fill with tables."""

import json
import re

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from benchmarks import pages
from benchmarks.annotator_errors import ANNOTATOR_TABLES
from benchmarks.building import examples
from benchmarks.building.tables import BUILD_TABLES
from benchmarks.curves import CURVE_TABLES
from benchmarks.documents.tables import DOCUMENT_TABLES
from benchmarks.epochs import EPOCH_TABLES
from benchmarks.gpu.tables import GPU_TABLES
from benchmarks.graphs.__main__ import GRAPH_TABLES
from benchmarks.speed.tables import SPEED_TABLES
from benchmarks.speed.work_tables import WORK_TABLES
from benchmarks.tables import TABLES
from benchmarks.tables.choosing import expected
from benchmarks.tables.recipes import minutes
from benchmarks.teaching.tables import TEACHING_TABLES

PAGE = "Text\n<!-- results: a -->\nold\n<!-- end -->\n<!-- results: b -->\nkept\n<!-- end -->\n"
# These are made from stored figures alone, with no corpus.
STORED = SPEED_TABLES | WORK_TABLES | TEACHING_TABLES | DOCUMENT_TABLES | GPU_TABLES | GRAPH_TABLES
STORED |= ANNOTATOR_TABLES | BUILD_TABLES | {"examples": examples.results}
STORED |= CURVE_TABLES | EPOCH_TABLES


def texts(path):
    if path.suffix == ".md":
        return [path.read_text(encoding="utf-8")]
    return [cell.source for cell in nbformat.read(path, as_version=4).cells]


@pytest.fixture(scope="module")
def copies():
    """For each table's name, what stands between its markers in each file that has it."""
    found = {}
    for path in pages.sources():
        for match in pages.MARKED.finditer("\n".join(texts(path))):
            found.setdefault(match[2], []).append((path, match[0]))
    return found


def unpadded(table):
    """A table without the spaces and hyphens that only line up its columns."""
    return re.sub(r" +|(?<=:)-+|-+(?=:)", "", table)


def test_only_the_named_table_is_replaced(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    nbformat.write(new_notebook(cells=[new_markdown_cell(PAGE)]), tmp_path / "page.ipynb")
    for path in tmp_path.iterdir():
        for _ in range(2):
            pages.fill(path, {"a": "| a\\_1 |\n"})
            assert texts(path) == [PAGE.replace("old\n", "\n| a\\_1 |\n\n")]


def test_every_marker_names_a_table(copies):
    assert set(copies) == {*TABLES, *STORED}


@pytest.mark.parametrize("name", [*TABLES, *STORED])
def test_a_table_is_on_one_page_and_the_same_in_its_copies(name, copies):
    """The README and the notebooks may repeat it, and "front" is their digest of two others."""
    homes = [path for path, _ in copies[name] if path.suffix == ".md" and path.stem != "README"]
    assert len(homes) == (name != "front"), homes
    for path, text in copies[name]:
        assert "|" in text or "unmeasured" in text, f"It is empty in {path.name}"
        assert text == copies[name][0][1], path.name


@pytest.mark.parametrize("name", STORED)
def test_a_table_has_the_stored_figures(name, copies):
    assert unpadded(STORED[name]()) in unpadded(copies[name][0][1])


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("name", ["headline", "recipes"])
def test_a_leading_table_has_the_stored_runs(name, copies, monkeypatch):
    def refuse(task, system, seed, *rest):
        pytest.fail(f"No run of {system.name} with seed {seed} is stored")

    monkeypatch.setattr("ceta_nb.workflows.comparisons.comparing.train_run", refuse)
    advice = f"Run: python -m benchmarks.accuracy {name}"
    assert unpadded(TABLES[name]()) in unpadded(copies[name][0][1]), advice


@pytest.mark.parametrize(
    ("seconds", "shown"), [([18, 19], "0.3"), ([40, 800, 130], "0.7 to 13"), ([175, 180], "3")]
)
def test_minutes_span_the_seeds(seconds, shown):
    assert minutes(pd.DataFrame({"seconds": seconds})) == shown


def test_what_to_expect_has_each_seed_on_test_and_admits_a_missing_run(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.building.studies.RESULTS", tmp_path)
    (tmp_path / "building").mkdir()
    for name, f1 in {"0-1-test": 0.4, "0-0-test": 0.2, "0-0-dev": 1, "1000-0-test": 1}.items():
        run = {"f1": f1, "precision": 0.5, "recall": 0.1, "minutes": 10 * f1, "hardware": "a core"}
        (tmp_path / f"building/facts-{name}.json").write_text(json.dumps(run))
    *_, first, second, _, caption = expected("facts-0", "facts-300").splitlines()
    assert unpadded(first) == "|none|30.0|3|50.0|10.0|20.0,40.0|"
    assert unpadded(second) == "|300|unmeasured|||||"
    assert caption.endswith("on a core.")
