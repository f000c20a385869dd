"""The two promises: programs written against a release keep working, and its files keep opening.

tests/scripts/record_release.py wrote the fixtures by running the release itself.
"""

import gzip
import importlib
import inspect
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import torch
import typer
from support import quick_fit, same_weights
from torch.nn import functional as F

import ceta_nb as ceta
from ceta_nb.cli.app import app

pytestmark = pytest.mark.filterwarnings("ignore::ceta_nb.errors.CetaWarning")
SAVED = Path(__file__).parent / "saved"
SURFACE = json.loads(gzip.decompress((SAVED / "surface-8c30065.json.gz").read_bytes()))
RUNS = [
    "arnor", "att", "best", "bigru", "bilstm2", "ce", "ceta", "ceta-if-typed", "ceta-partial",
    "co-regularization", "co-teaching", "cotype-rm", "dsgan", "gce", "logistic", "ngrams",
    "pa-lstm", "partial-label", "ra-bag-att", "rehession", "rl1", "rl2", "sce", "sent",
]  # fmt: skip


def assert_takes(function, recorded):
    """The recorded parameters are there, in their places, and nothing more is required."""
    signature = inspect.signature(function)
    placed = [name for name, kind, _ in recorded if kind.startswith("POSITIONAL")]
    assert list(signature.parameters)[: len(placed)] == placed, function
    signature.bind_partial(*placed)
    named = [(name, needed) for name, kind, needed in recorded if not kind.startswith("VAR")]
    signature.bind(**{name: None for name, _ in named})
    signature.bind(**{name: None for name, needed in named if needed})
    kinds = {parameter.kind.name for parameter in signature.parameters.values()}
    assert {kind for _, kind, _ in recorded if kind.startswith("VAR")} <= kinds, function


def test_a_lost_moved_or_newly_required_parameter_is_noticed():
    recorded = [["a", "POSITIONAL_OR_KEYWORD", True], ["b", "KEYWORD_ONLY", False]]
    assert_takes(lambda a, c=0, *, b=0: None, recorded)
    for changed in (lambda a: None, lambda b=0, a=0: None, lambda a, *, b: None):
        with pytest.raises((AssertionError, TypeError)):
            assert_takes(changed, recorded)


@pytest.mark.parametrize("module", SURFACE["names"])
def test_every_released_name_imports_with_its_members_and_parameters(module):
    for name, outline in SURFACE["names"][module].items():
        value = getattr(importlib.import_module(module), name)
        if outline["parameters"] is not None:
            assert_takes(value, outline["parameters"])
        for member, parameters in outline.get("members", {}).items():
            assert hasattr(value, member), (name, member)
            if parameters is not None:
                assert_takes(getattr(value, member), parameters)


def test_every_module_of_the_release_imports_from_its_old_path():
    from ceta_nb.data.datasets import load_dataset
    from ceta_nb.training import Interrupted

    assert load_dataset is ceta.load_dataset and issubclass(Interrupted, KeyboardInterrupt)
    assert ceta.extractor.Model is ceta.Model
    for module in set(SURFACE["modules"]) - {"ceta_nb.methods.twin"}:
        assert importlib.import_module(module).__all__, module


def test_every_released_command_keeps_its_arguments_and_flags():
    commands = typer.main.get_command(app).commands
    for name, recorded in SURFACE["commands"].items():
        now = commands[name].params
        flags = {flag: p for p in now for flag in p.opts + p.secondary_opts}
        arguments = [p.opts for p in now if p.param_type_name == "argument"]
        assert arguments == [names for kind, names, _ in recorded if kind == "argument"], name
        assert {flag for _, names, _ in recorded for flag in names} <= set(flags), name
        required = {flag for _, names, needed in recorded if needed for flag in names}
        assert all(required & set(p.opts) for p in now if p.required), name


def improved(preset, identity):
    """The settings that were added to a released recipe on purpose."""
    added = {
        "ce": {"average": 300},
        "ceta": {"average": 300, "contest": "relatedness", "predictor": "mean"},
    }
    is_default = (preset, identity["encoder"]) == ("laptop", "bilstm")
    return added.get(identity["method"], {}) if is_default else {}


def test_every_released_recipe_keeps_its_values_and_can_be_asked_for_as_it_was():
    from ceta_nb.recipes import resolve

    assert len(SURFACE["recipes"]) > 1000
    off = {"average": 0, "contest": "labels", "predictor": "last"}
    for key, identity in SURFACE["recipes"].items():
        preset, method, encoder, hiding = (None if name == "-" else name for name in key.split())
        keywords, added = {"hide_names": hiding} if hiding else {}, improved(preset, identity)
        assert resolve(preset, method, encoder, keywords).identity() == identity | added, key
        if added:
            keywords |= {name: off[name] for name in added}
            assert resolve(preset, method, encoder, keywords).identity() == identity, key


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(SAVED / "files-8c30065.tar.xz", folder, filter="data")
    return folder


@pytest.mark.parametrize("name", RUNS)
def test_a_released_model_predicts_the_same_and_its_checkpoint_resumes(files, name):
    rows = ceta.read(files / ("untyped.jsonl" if "if-typed" in name else "typed.jsonl"))
    expected, saved = pd.read_csv(files / name / "chances.csv"), ceta.load(files / name / "model")
    close = {"atol": 1e-4, "check_dtype": False}
    pd.testing.assert_frame_equal(saved.predict_proba(rows[:12]), expected, **close)

    keywords, kept = (
        json.loads((files / "runs.json").read_text())[name],
        files / name / "checkpoint",
    )
    positions = [torch.load(path)["position"] for path in kept.glob("*.pt")]
    assert name == "logistic" or not all(position["finished"] for position in positions)
    resumed = ceta.fit(rows, rows, checkpoint=kept, progress=False, **keywords)
    pd.testing.assert_frame_equal(resumed.predict_proba(rows[:12]), expected, **close)
    for position in positions:  # the time of an epoch shows that it was not trained again
        is_a_model = "dev_f1" in position["history"][0]
        assert not is_a_model or position["history"][0]["seconds"] in set(resumed.history.seconds)


def test_a_released_run_file_is_used_and_not_trained_again(files):
    rows, (path,) = ceta.read(files / "typed.jsonl"), (files / "runs").iterdir()
    data, keywords = ceta.Dataset("rows", rows, rows, rows), (files / "runs.json").read_text()
    systems = {"ce": json.loads(keywords)["ce"]}
    runs = ceta.compare(data, systems, seeds=1, folder=path.parent, progress=False).runs
    assert runs.seconds.tolist() == [json.loads(path.read_text())["seconds"]]
    assert list(path.parent.iterdir()) == [path]


def test_a_released_review_applies(files):
    rows = ceta.read(files / "typed.jsonl")
    reviewed = ceta.apply_review(rows, files / "review.jsonl")
    assert reviewed.extra.reviewed[:3].tolist() == [True, True, False]
    given = rows.label_names()
    assert given[1] != "born_in"
    assert reviewed.label_names()[:3].tolist() == [given[0], "born_in", given[2]]


def test_a_method_written_against_the_released_hooks_gets_what_they_ask_for(demo):
    from ceta_nb.methods.base import LossMethod

    seen = []

    @dataclass(frozen=True, kw_only=True)
    class Hooked(LossMethod):
        def has_peer(self):
            return True

        def wants_candidates(self):
            return True

        def losses(self, z, logits, labels, step):
            seen.append((len(logits), step.candidates[range(len(labels)), labels].all(), step))
            return {"loss": F.cross_entropy(logits[-1], labels)}

    quick_fit(demo.train[:300], method=Hooked)
    assert all(count == 2 and listed for count, listed, _ in seen)
    assert len({float(step.relation_ratio) for *_, step in seen}) > 1


def test_released_twin_logits_still_scale_their_gradient(demo):
    from ceta_nb.methods.base import LossMethod

    @dataclass(frozen=True, kw_only=True)
    class Twinned(LossMethod):
        factor: float = 1

        def twin_factors(self, done):
            return self.factor, self.factor

        def losses(self, z, logits, labels, step):
            return {"loss": F.cross_entropy(step.twin[0], labels) / self.factor}

    rows = {"train": demo.train[:300], "optimizer": "sgd", "precision": "fp32"}
    assert same_weights(*(quick_fit(method=Twinned(factor=f), **rows) for f in (1, 4)))


def test_released_settings_with_a_check_of_their_own_are_still_checked():
    from typing import Annotated

    from ceta_nb.settings import preset_values

    from ceta_nb.methods.base import LossMethod, Step
    from ceta_nb.methods.ceta import Ceta

    @dataclass(frozen=True, kw_only=True)
    class Odd(LossMethod):
        count: Annotated[int, "an odd number", lambda count: count % 2]

        def losses(self, z, logits, labels, step):
            raise NotImplementedError

    assert Odd(count="3").count == 3
    with pytest.raises(ceta.CetaError, match="count must be an odd number, not 2"):
        Odd(count=2)
    braked = Ceta.pick(preset_values("laptop", ["ceta"]))
    assert braked.strength(Step(None, 1, 0, 0.375)) == 0.5
