"""Record what a release offers and saves, for tests/test_released.py to hold later ones to.

    PYTHONPATH=CHECKOUT python tests/scripts/record_release.py COMMIT

It runs against the release itself, and writes two new files in tests/saved/. It never replaces one.
"""

import gzip
import importlib
import inspect
import json
import re
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from itertools import product
from pathlib import Path

import typer

import ceta_nb as ceta
from ceta_nb.cli.app import app
from ceta_nb.data.review import Review
from ceta_nb.encoders.names import ENCODERS
from ceta_nb.methods.names import METHODS
from ceta_nb.recipes import resolve

SAVED, CHECKOUT = Path(__file__).parents[1] / "saved", Path(ceta.__file__).parents[1]


def parameters(function):
    """Each parameter's name, its kind, and whether it must be given."""
    with suppress(TypeError, ValueError):
        listed = inspect.signature(function).parameters.values()
        return [[p.name, p.kind.name, p.default is p.empty] for p in listed]


def outline(value):
    """The parameters of a function, or of a class and each of its public members."""
    if not inspect.isclass(value):
        return {"parameters": parameters(value) if inspect.isroutine(value) else None}
    ours = [base for base in value.__mro__ if base.__module__.startswith("ceta_nb")]
    names = sorted({name for base in ours for name in vars(base) if name[0] != "_"})
    members = {name: getattr(value, name, None) for name in names}
    return {
        "parameters": parameters(value),
        "members": {n: parameters(m) if inspect.isroutine(m) else None for n, m in members.items()},
    }


def promised_names():
    """The public names, and whatever the manual or a lesson imports."""
    names = {"ceta_nb": set(ceta.__all__)}
    for module in ("plots", "widgets", "theory"):
        names[f"ceta_nb.{module}"] = set(importlib.import_module(f"ceta_nb.{module}").__all__)
    pages = [*CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("**/README.md")]
    for path in [*pages, *CHECKOUT.glob("nbs/lessons/*.ipynb")]:
        text = path.read_text(encoding="utf-8")
        for module, listed in re.findall(r"from (ceta_nb\.[\w.]+) import ([\w, ]+)", text):
            names.setdefault(module, set()).update(listed.replace(",", " ").split())
    return names


def commands():
    return {
        name: [[p.param_type_name, sorted(p.opts + p.secondary_opts), p.required] for p in c.params]
        for name, c in typer.main.get_command(app).commands.items()
    }


def recipes():
    """The settings of every preset, method and encoder that go together."""
    found = {}
    presets, hiding = ("demo", "laptop", "paper", "best"), (None, "always")
    for key in product(presets, (None, *METHODS), (None, *ENCODERS), hiding):
        with suppress(ceta.CetaError):
            recipe = resolve(*key[:3], {"hide_names": key[3]} if key[3] else {})
            found[" ".join(name or "-" for name in key)] = recipe.identity()
    return found


def surface():
    paths = sorted(CHECKOUT.glob("ceta_nb/**/[a-z]*.py"))
    modules = [".".join(path.relative_to(CHECKOUT).with_suffix("").parts) for path in paths]
    return {
        "names": {
            module: {n: outline(getattr(importlib.import_module(module), n)) for n in sorted(names)}
            for module, names in promised_names().items()
        },
        "modules": modules,
        "commands": commands(),
        "recipes": recipes(),
    }


TINY = {
    "hidden_size": 2, "word_size": 2, "position_size": 1, "type_size": 1, "classifier_size": 0,
    "epochs": 3, "batch_size": 32,
}  # fmt: skip
FEATURES = {"brown_clusters": 4, "hidden_size": 2, "epochs": 3, "batch_size": 32}
SELECTOR = {"selector_epochs": 2, "pretrain_epochs": 1, "selector_size": 2, "min_rows": 15_000}
RUNS = {
    **{name: TINY | {"method": name} for name in METHODS},
    "ceta": TINY | {"brake": 0.25, "classifiers": 3, "classifier_size": 2},
    "ceta-partial": TINY | {"partial": "detached", "update": "alternating", "hide_names": "both"},
    "ceta-if-typed": TINY | {"hide_names": "if-typed", "preset": "laptop", "vectors": None},
    "rl1": TINY | SELECTOR | {"method": "rl1"},
    "dsgan": TINY | SELECTOR | {"method": "dsgan"},
    "rl2": TINY | {"method": "rl2", "selector_epochs": 1, "rounds": 1},
    "sent": TINY | {"method": "sent", "rounds": 1},
    "logistic": {"method": "logistic", "brown_clusters": 4},
    "rehession": FEATURES | {"method": "rehession"},
    "cotype-rm": FEATURES | {"method": "cotype-rm", "round_steps": 300},
    "ngrams": {"encoder": "ngrams", "hidden_size": 2, "epochs": 3},
    **{name: TINY | {"encoder": name} for name in ("bilstm2", "bigru", "pa-lstm")},
    "best": TINY | {"preset": "best", "members": "ngrams, visible-lstm", "vectors": None},
}


def stop_half_way(history):
    if len(history) == 2:
        raise KeyboardInterrupt


def saved_files(folder):
    """For each run a model, its predictions and an unfinished checkpoint. A run file, a review."""
    demo = ceta.load_dataset("demo").train
    rows = demo[demo.to_frame().label.isin(["NA", "born_in", "works_for"])][:120]
    rows.save(folder / "typed.jsonl")
    untyped = rows.to_frame().drop(columns=["head_type", "tail_type", "mentions"])
    ceta.read(untyped).save(folder / "untyped.jsonl")
    runs = {name: {"preset": "demo", "precision": "fp32"} | run for name, run in RUNS.items()}
    for name, run in runs.items():
        rows = ceta.read(folder / ("untyped.jsonl" if "if-typed" in name else "typed.jsonl"))
        model = ceta.fit(rows, rows, progress=False, **run)
        model.save(folder / name / "model")
        model.predict_proba(rows[:12]).to_csv(folder / name / "chances.csv", index=False)
        with suppress(KeyboardInterrupt):
            kept = {"checkpoint": folder / name / "checkpoint", "on_epoch": stop_half_way}
            ceta.fit(rows, rows, progress=False, **kept, **run)
    rows = ceta.read(folder / "typed.jsonl")
    data = ceta.Dataset("rows", rows, rows, rows)
    ceta.compare(data, {"ce": runs["ce"]}, seeds=1, folder=folder / "runs", progress=False)
    review = Review(rows, folder / "review.jsonl")
    for row, label in [(0, rows.label_names()[0]), (1, "born_in"), (2, "works_for"), (2, None)]:
        review.decide(row, label)
    (folder / "runs.json").write_text(json.dumps(runs), encoding="utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ceta.CetaWarning)
    with gzip.open(SAVED / f"surface-{sys.argv[1]}.json.gz", "xt") as file:
        json.dump(surface(), file)
    with tempfile.TemporaryDirectory() as scratch:
        saved_files(Path(scratch))
        shutil.make_archive(SAVED / f"files-{sys.argv[1]}", "xztar", scratch)
