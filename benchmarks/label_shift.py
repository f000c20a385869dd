"""Measure the corrections for label shift.

    python -m benchmarks.label_shift simulate MODEL [dev|test]   S0 to S5, for a SemEval model
    python -m benchmarks.label_shift cross-fit MODEL             within dev, for a nyt-10k model

`shift_scores` and `cross_fitted_scores` each suit `measure=` of `ceta.compare`.
"""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

import ceta_nb as ceta
from ceta_nb.data.corpus import Corpus, Ints
from ceta_nb.data.labels import in_terms_of
from ceta_nb.data.noise import simulate_shift
from ceta_nb.evaluation.metrics import precision_recall_f1, tally
from ceta_nb.evaluation.statistics import assign_folds
from ceta_nb.methods.adapting import HOWS, find_correction
from ceta_nb.scorers.wrappers import Adapted

AFTER_TRAINING = ("unadapted", *(how for how in HOWS if how != "ba-fix"))
PUBLISHED = ("max-threshold", "entropy-threshold", "ba-set", "ba-fix")  # Ye et al.'s four
Split = tuple[Ints, Ints]  # the rows to fit a correction on, and the rows to score


def held_out_counts(
    model: ceta.Model, corpus: Corpus, hows: Iterable[str], splits: list[Split]
) -> dict[str, Ints]:
    """For each correction, the (correct, predicted, gold) counts of each split, shape (S, 3)."""
    corpus = in_terms_of(corpus, model.labels, model.negative, "corpus to score")
    scorer = model.scorer.inner if isinstance(model.scorer, Adapted) else model.scorer
    scores, counts = scorer.log_probabilities(corpus), np.array([*model.label_counts.values()])

    def count(how: str, fitted: Ints, scored: Ints) -> Ints:
        chosen = scores[scored]
        if how != "unadapted":
            chosen = find_correction(how, scores[fitted], corpus[fitted], counts)(chosen)
        return tally(corpus.label_ids[scored], chosen.argmax(1), corpus.negative_id).sum(0)

    return {how: np.array([count(how, *split) for split in splits]) for how in hows}


def shift_scores(
    model: ceta.Model,  # gives the recipe and the seed
    data: ceta.Dataset | None = None,  # SemEval by default
    split: str = "test",
    *,
    levels: Iterable[int] = range(6),
    hows: Iterable[str] = AFTER_TRAINING,  # besides BA-Fix
    repeats: int = 100,
    **settings: Any,  # any keyword of `fit`, in place of the model's
) -> dict[str, float]:
    """Micro F1 by level and correction, as "S3_ba-set", by the protocol of Ye et al. (2019).

    The model's recipe is trained twice on each shifted set, once with its bias frozen for
    BA-Fix. Each correction is fitted on a random fifth of `split` and scored on the rest, and F1 is
    averaged over `repeats` such draws. The paper picks an epoch on a tenth of the training set;
    this keeps the last. The seed also draws S5, so several seeds average over shifts.
    """
    data = data or ceta.load_dataset("semeval")
    recipe = {k: v for k, v in model.settings.items() if not k.startswith("adaptation")} | settings
    scored, rng = getattr(data, split), np.random.default_rng(0)
    orders = (rng.permutation(len(scored)) for _ in range(repeats))
    splits = [(order[: len(order) // 5], order[len(order) // 5 :]) for order in orders]
    results = {}
    for level in levels:
        train = simulate_shift(data.train, level, recipe["seed"])
        for fixed, tried in ((False, hows), (True, ("ba-fix",))):
            trained = ceta.fit(train, **{"progress": False, **recipe, "fixed_bias": fixed})
            for how, counts in held_out_counts(trained, scored, tried, splits).items():
                results[f"S{level}_{how}"] = float(precision_recall_f1(counts)[:, 2].mean())
    return results


def cross_fitted_scores(
    model: ceta.Model,
    clean: Corpus | None = None,  # nyt-10k's dev split by default
    *,
    folds: int = 5,
    repeats: int = 5,
    fit_on_one: bool = False,  # fit on one fold and score the others, to see a small sample's worth
) -> dict[str, float]:
    """Micro F1 by correction, as "cross_fitted_ba-set", on sentences that it was not fitted to."""
    clean = ceta.load_dataset("nyt-10k").dev if clean is None else clean
    assert clean is not None
    drawn = [assign_folds(clean.sentence_ids, folds, seed) for seed in range(repeats)]
    fitted = [(ids == fold) == fit_on_one for ids in drawn for fold in range(folds)]
    splits = [(np.flatnonzero(rows), np.flatnonzero(~rows)) for rows in fitted]
    return {
        f"cross_fitted_{how}": float(precision_recall_f1(counts.sum(0))[2])
        for how, counts in held_out_counts(model, clean, AFTER_TRAINING, splits).items()
    }


def main(task: str, folder: str, split: str = "dev") -> None:
    model = ceta.load(folder)
    scores = {
        "simulate": lambda: shift_scores(model, split=split),
        "cross-fit": lambda: (
            cross_fitted_scores(model)
            | {
                f"{name}, fitted on a fifth": f1
                for name, f1 in cross_fitted_scores(model, fit_on_one=True).items()
            }
        ),
    }[task]()
    print((100 * pd.Series(scores)).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
