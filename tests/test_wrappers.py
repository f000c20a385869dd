"""A scorer that wraps another passes on what that one knows, and the whole has a digest."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import quick_fit

import ceta_nb as ceta
from ceta_nb.evaluation.shift import Offsets
from ceta_nb.scorers.consensus import Consensus
from ceta_nb.scorers.wrappers import Adapted, Ensemble, innermost

WRAPS = {
    "adapted": lambda scorer: Adapted(scorer, Offsets([0.0, 0.0, 0.0])),
    "ensemble": lambda scorer: Ensemble({"only": scorer}),
    "consensus": lambda scorer: Consensus(scorer, innermost(scorer), [1.0] * 3, 0, 1),
}


@pytest.fixture
def saved(tmp_path, own_answers):
    """The archive holds a tiny model of two kinds, with their triples. Never rewrite it."""
    shutil.unpack_archive(Path(__file__).parent / "saved/zero-shot-3.zip", tmp_path)
    return tmp_path


def assert_finds_as_recorded(model, folder, kind, columns=None):
    asked = json.loads((folder / "asked.json").read_bytes())[kind]
    found, expected = model.extract(**asked), pd.read_csv(folder / f"{kind}.csv")
    assert len(expected) >= 5
    columns = columns or list(expected)
    pd.testing.assert_frame_equal(found[columns], expected[columns], atol=1e-4, check_dtype=False)


@pytest.mark.parametrize("kind", ["claims", "listed"])
def test_a_saved_zero_shot_model_still_finds_the_same(saved, kind):
    model = ceta.load(saved / kind)
    assert model.scorer.kind == kind
    assert_finds_as_recorded(model, saved, kind)


@pytest.mark.parametrize("wrap", WRAPS)
def test_a_wrapped_model_finds_its_own_names_and_cites_the_same_words(saved, wrap):
    model = ceta.load(saved / "listed")
    wrapped = replace(model, scorer=WRAPS[wrap](model.scorer))
    assert not wrapped.scorer.follows_counts
    assert_finds_as_recorded(wrapped, saved, "listed", ["head", "tail", "head_start", "tail_start"])


def test_a_digest_follows_the_weights_and_outlasts_saving(demo, saved):
    model, same, other = (quick_fit(demo.train[:60], encoder="cnn", seed=s) for s in (0, 0, 1))
    shifted = replace(model, scorer=Adapted(model.scorer, Offsets(np.ones(9).tolist())))
    listed = ceta.load(saved / "listed")
    fewer = replace(listed, scorer=replace(listed.scorer, facts=listed.scorer.facts[1:]))
    assert model.digest == same.digest
    models = [model, replace(other, settings=model.settings), shifted, listed, fewer]
    assert len({each.digest for each in models}) == len(models)
    for each in models:
        each.save(saved / "again")
        assert ceta.load(saved / "again").digest == each.digest
