from dataclasses import replace

import numpy as np
import pytest
from support import corpus_of

import ceta_nb as ceta

KINDS = ["uniform", "class", "pair"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_the_share_of_changed_rows_is_the_rate(demo, kind, rate):
    changed = ceta.inject_noise(demo.train, rate, kind).label_ids != demo.train.label_ids
    assert changed.mean() == pytest.approx(rate, abs=0.03 if kind == "pair" else 0.001)


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_and_the_input_is_untouched(demo, kind):
    before = demo.dev.label_ids.copy()
    first, again, other = (ceta.inject_noise(demo.dev, 0.4, kind, s).label_ids for s in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert (demo.dev.label_ids == before).all()


def test_the_first_truth_is_kept(demo):
    clean = replace(demo.dev, extra=demo.dev.extra[[]])
    twice = ceta.inject_noise(ceta.inject_noise(clean, 0.5), 0.5, seed=1)
    assert list(twice.extra["true_label"]) == list(clean.label_names())
    assert "true_label" not in clean.extra


def test_uniform_noise_spreads_evenly(demo):
    negatives = demo.train[demo.train.label_ids == 0]
    counts = np.bincount(ceta.inject_noise(negatives, 1).label_ids)
    assert counts[0] == 0 and counts[1:].min() > 0.7 * counts[1:].max()


def test_class_noise_permutes_the_labels_alike_in_every_split(demo):
    moves = set()
    for corpus in (demo.train, demo.dev):
        flipped = ceta.inject_noise(corpus, 1, "class")
        moves |= set(zip(corpus.label_ids, flipped.label_ids, strict=True))
    assert len(moves) == len({new for _, new in moves}) == len(demo.train.labels)


def test_a_pair_flips_whole_to_one_label_in_any_row_order(demo):
    noisy = ceta.inject_noise(demo.train, 0.3, "pair")
    frame = noisy.to_frame().assign(flipped=noisy.label_ids != demo.train.label_ids)
    assert (frame.groupby(["head", "tail"]).flipped.nunique() == 1).all()
    assert (frame[frame.flipped].groupby(["head", "tail"]).label.nunique() == 1).all()
    backwards = ceta.inject_noise(demo.train[::-1], 0.3, "pair")
    assert (backwards.label_ids[::-1] == noisy.label_ids).all()


def test_a_pair_that_has_every_label_still_gets_one():
    corpus = corpus_of(*[("Ada met Bo", (0, 3), (8, 10), label) for label in ("met", "NA")])
    assert len(set(ceta.inject_noise(corpus, 1, "pair").label_ids)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((30,), "share from 0 to 1"), ((0.3, "gauss"), "uniform, class"), ((0.3, "pair", -1), "seed")],
)
def test_bad_arguments_are_refused(demo, arguments, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.inject_noise(demo.dev, *arguments)


@pytest.mark.parametrize(("label", "message"), [(None, "line 1: no label"), ("met", "none to")])
def test_a_corpus_needs_two_labels(label, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.inject_noise(corpus_of(("Ada met Bo", (0, 3), (8, 10), label)), 0.3)
