"""Each public name has a docstring that explains it, and an example that does what it shows."""

import ast
import inspect
import io
import re
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from ipywidgets import Widget
from staging.entries import read_setup, read_topics
from staging.interface import public_interface

import ceta_nb as ceta
from ceta_nb import plots, theory, widgets
from ceta_nb.data.review import Review

ROOT = Path(__file__).resolve().parents[1]
INDEX = ROOT / "docs/reference/index.md"
ENTRIES = [entry for topic in read_topics(INDEX) for entry in topic.entries]
COMMON = re.findall(
    "`(.+?)`", " ".join(re.findall(r"^\| (`.+?) \|", INDEX.read_text("utf-8"), re.M))
)
NAMESPACES = {"ceta": ceta, "plots": plots, "widgets": widgets, "theory": theory}
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
NEEDS_REAL_MODELS = ["ceta.zero_shot", "ceta.build", "Graph.add", "Graph.use", "Graph.retrain"]
NEEDS_RAY = ["ceta.extract_on_ray"]


def members(kind, *sorts):
    own = [each for each in kind.__mro__ if each.__module__.startswith("ceta_nb")]
    found = {name: member for each in own for name, member in vars(each).items()}
    return {n: m for n, m in found.items() if isinstance(m, sorts) and n[0] != "_"}


def public_objects():
    for namespace, module in NAMESPACES.items():
        for name in module.__all__:
            if callable(found := getattr(module, name)):
                yield f"{namespace}.{name}", found
            if inspect.isclass(found):
                methods = members(found, type(public_objects), classmethod, staticmethod)
                yield from ((f"{name}.{each}", getattr(found, each)) for each in methods)


PUBLIC, SHOWN = dict(public_objects()), public_interface(ROOT / "ceta_nb")


def bare_signature(function):
    """Without `self` or annotations."""
    given = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in given if p.name != "self"])


def arguments(function):
    return [str(each).partition("=")[0] for each in bare_signature(function).parameters.values()]


def unexplained(name):
    """The arguments that no comment, docstring or entry names, or leaves to another function."""
    docstring = inspect.getdoc(PUBLIC[name])
    prose = "".join(EXAMPLE.sub("", entry.text) for entry in ENTRIES if entry.name == name)
    quoted = re.findall("`(.+?)`", f"{docstring} {prose}")
    named = re.findall(r"[*\w]+", " ".join(re.findall(r"^([*\w, ]+): ", docstring, re.M)))
    for other in {*quoted, *(f"ceta.{each}" for each in quoted)} & set(PUBLIC) - {name}:
        if not inspect.isclass(PUBLIC[other]):
            named += arguments(PUBLIC[other])
    known = {each.strip("*") for each in (*COMMON, *quoted, *named, *dict(SHOWN[name].comments))}
    return [each for each in arguments(PUBLIC[name]) if each.strip("*") not in known]


def test_each_public_name_has_one_example_that_uses_it():
    assert sorted(entry.name for entry in ENTRIES) == sorted(PUBLIC)
    for entry in ENTRIES:
        [(code, _)], found = EXAMPLE.findall(entry.text), PUBLIC[entry.name]
        assert inspect.isclass(found) or f".{found.__name__}(" in code, entry.name


@pytest.mark.parametrize("name", PUBLIC)
def test_each_argument_is_explained(name):
    assert PUBLIC[name].__doc__
    assert inspect.isclass(PUBLIC[name]) or unexplained(name) == []


def test_the_site_shows_what_python_reports():
    assert set(SHOWN) == set(PUBLIC)
    for name, found in PUBLIC.items():
        assert SHOWN[name].docstring == inspect.getdoc(found), name
        if inspect.isclass(found):
            stored = [each.name for each in fields(found)] if is_dataclass(found) else []
            wanted = {*stored, *members(found, property, cached_property)}
            listed = {attribute for attribute, *_ in SHOWN[name].attributes}
            assert listed >= {each for each in wanted if each[0] != "_"}, name
        else:
            wanted = str(bare_signature(found)).replace("'", '"')
            assert f"({', '.join(SHOWN[name].arguments)})" == wanted, name


def run_cell(code, names):
    """What the code prints, and the value of its last line, as in a notebook."""
    tree = ast.parse(code)
    last = (
        tree.body.pop().value
        if isinstance(tree.body[-1], ast.Expr)
        else ast.parse("None").body[0].value
    )
    with redirect_stdout(io.StringIO()) as out:
        exec(compile(tree, "<example>", "exec"), names)
        value = eval(compile(ast.Expression(last), "<example>", "eval"), names)
    plt.close("all")
    return "".join(f"{line.rstrip()}\n" for line in out.getvalue().splitlines()), value


def run_example(text, names):
    """It prints just what the page shows. If that is nothing, it gives a picture or a widget."""
    code, wanted = EXAMPLE.search(text).groups(default="")
    printed, value = run_cell(code, names)
    assert printed == wanted, code
    drawn = isinstance(value, plt.Axes) and bool(value.has_data() or value.texts)
    assert wanted or drawn or isinstance(value, Widget), code


@pytest.mark.parametrize(
    "example",
    [
        "```python\nprint(1)\n```",
        "```python\nprint(1)\n```\n```text\n2\n```",
        "```python\n1 + 1\n```",
        "```python\nplt.subplots()[1]\n```",
    ],
)
def test_an_example_that_shows_nothing_or_something_else_fails(example):
    with pytest.raises(AssertionError):
        run_example(example, {"plt": plt})


@pytest.fixture(scope="module")
def setup_names():
    run_cell(read_setup(INDEX), names := {})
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
