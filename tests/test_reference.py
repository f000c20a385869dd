"""docs/reference/ has an entry for each public name, and its examples run."""

import inspect
import io
import re
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from staging.entries import read_entries, read_setup
from staging.interface import public_interface

import ceta_nb as ceta
from ceta_nb import plots, theory, widgets
from ceta_nb.data.review import Review

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs/reference"
ENTRIES = read_entries(FOLDER)
NAMESPACES = {"ceta": ceta, "plots": plots, "widgets": widgets, "theory": theory}
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
NEEDS_REAL_MODELS = ["ceta.zero_shot"]
NEEDS_RAY = ["ceta.extract_on_ray"]  # test_ray.py runs it


def members(kind, *sorts):
    return {n: m for n, m in vars(kind).items() if isinstance(m, sorts) and n[0] != "_"}


def public_objects():
    for namespace, module in NAMESPACES.items():
        for name in module.__all__:
            if callable(found := getattr(module, name)):
                yield f"{namespace}.{name}", found
            if inspect.isclass(found):
                methods = members(found, type(public_objects), classmethod, staticmethod)
                yield from ((f"{name}.{each}", getattr(found, each)) for each in methods)


PUBLIC = dict(public_objects())


def bare_signature(function):
    """Without `self` or annotations."""
    given = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in given if p.name != "self"])


def to_explain(found):
    """A function's arguments, or a class's attributes."""
    if not inspect.isclass(found):
        return [str(p).partition("=")[0] for p in bare_signature(found).parameters.values()]
    stored = [field.name for field in fields(found)] if is_dataclass(found) else []
    return [name for name in stored if name[0] != "_"] + [
        *members(found, property, cached_property)
    ]


def explained(entry):
    """The names in the first column of its tables, where the second says something."""
    cells = re.findall(r"^\| (`[^|]+) \| \S.* \|$", entry.text, re.MULTILINE)
    return [name for cell in cells for name in re.findall("`(.+?)`", cell)]


def test_each_public_name_has_one_entry():
    assert sorted(entry.name for entry in ENTRIES) == sorted(PUBLIC)


def test_the_index_lists_each_page():
    listed = re.findall(r"^\| \[.+\]\((.+)\)", (FOLDER / "index.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted({entry.page.name for entry in ENTRIES})


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_an_entry_explains_each_argument_and_the_result_and_has_an_example(entry):
    found = PUBLIC[entry.name]
    assert sorted(explained(entry)) == sorted(to_explain(found)), f"Edit {entry.page}"
    assert inspect.isclass(found) or "\n**Returns** " in entry.text
    [(code, _)] = EXAMPLE.findall(entry.text)
    assert inspect.isclass(found) or f".{found.__name__}(" in code


def test_the_signatures_on_the_site_are_those_that_python_reports():
    shown = public_interface(ROOT / "ceta_nb")
    assert set(shown) == set(PUBLIC)
    for name, found in PUBLIC.items():
        if not inspect.isclass(found):
            wanted = str(bare_signature(found)).replace("'", '"')
            assert f"({', '.join(shown[name].arguments)})" == wanted, name


def printed_by(code, names):
    with redirect_stdout(io.StringIO()) as out:
        exec(code, names)
    plt.close("all")
    return "".join(f"{line.rstrip()}\n" for line in out.getvalue().splitlines())


def run_example(text, names):
    code, wanted = EXAMPLE.search(text).groups()
    printed = printed_by(code, names)
    assert printed == (wanted or printed), code


@pytest.fixture(scope="module")
def setup_names():
    printed_by(read_setup(FOLDER), names := {})
    return names


@pytest.fixture
def names(setup_names, tmp_path, monkeypatch):
    """What the examples start with, in a folder that holds only the review that one asks for."""
    monkeypatch.chdir(tmp_path)
    Review(setup_names["data"].train, "review.jsonl").decide(0, "NA")
    return dict(setup_names)


def test_the_examples_run_and_print_what_the_pages_show(names):
    """One test, so that parallel workers do not each train the model of the setup."""
    for entry in ENTRIES:
        if entry.name not in NEEDS_REAL_MODELS + NEEDS_RAY:
            run_example(entry.text, own := dict(names))
            if entry.name == "ceta.compare":  # its page says that later examples use this
                names["result"] = own["result"]


@pytest.mark.real
@pytest.mark.parametrize("name", NEEDS_REAL_MODELS)
def test_an_example_with_real_models(name, names):
    run_example(next(entry.text for entry in ENTRIES if entry.name == name), names)


@pytest.mark.real
def test_the_landing_page_leads_to_triples_from_ones_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = nbformat.read(ROOT / "nbs/index.ipynb", 4).cells
    [section] = [cell.source for cell in cells if cell.source.startswith("## Triples from your")]
    first, second = EXAMPLE.finditer(section)
    assert first[2].count("\n") == 4
    run_example(first[0], names := {})
    Path("my_texts").mkdir()
    Path("my_texts/a.txt").write_text("Tomas Reil was born in Graz.", encoding="utf-8")
    run_example(second[0], names)
    assert "Tomas Reil,born_in,Graz" in Path("triples.csv").read_text(encoding="utf-8")
