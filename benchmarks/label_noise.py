"""Score noise detection on nyt-10k's checked rows: python -m benchmarks.label_noise MODEL [PLAIN]

MODEL is the folder of the model that audits, and PLAIN that of a plain model for cleanlab to use.
A wrong label is the positive class, and rows labelled NA are left out, as in the SENT paper.
The checked rows are a test set: choose nothing on them.

`noise_scores` and `cleanlab_scores` each suit `measure=` of `ceta.compare`. Only the second needs
the `benchmarks` extra.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

import ceta_nb as ceta
from ceta_nb.data.corpus import Corpus
from ceta_nb.data.labels import in_terms_of
from ceta_nb.evaluation.metrics import RESAMPLES, Floats, precision_recall_f1
from ceta_nb.evaluation.shift import bias_adjustment

Flags = NDArray[np.bool_]
MEASURES = ("auroc", "precision", "recall", "f1")


@cache
def nyt() -> ceta.Dataset:
    return ceta.load_dataset("nyt-10k")


def checked_rows(data: ceta.Dataset | None = None) -> Corpus:
    """The rows of `data.noise` that are labelled with a relation; nyt-10k's by default."""
    noise = (data or nyt()).noise
    if noise is None:
        raise ceta.CetaError("The data set has no rows that were checked for noise.")
    return noise[noise.label_ids != noise.negative_id]


def _measures(wrong: Flags, scores: Floats, flagged: Flags) -> list[float]:
    """AUROC, by the rank sum with ties halved, and NaN if one class is absent; then P, R and F1."""
    positives, negatives = wrong.sum(), (~wrong).sum()
    wins = rankdata(scores)[wrong].sum() - positives * (positives + 1) / 2
    counts = np.array([(wrong & flagged).sum(), flagged.sum(), positives])
    auroc = wins / (positives * negatives) if positives and negatives else np.nan
    return [auroc, *precision_recall_f1(counts)]


def detection_scores(rows: Corpus, scores: Floats, flagged: Flags, name: str) -> dict[str, float]:
    """`NAME_auroc`, `_precision`, `_recall` and `_f1` in 0..1, each with a `_low` and a `_high`.

    Those bound a 95% bootstrap interval over sentences. Every detector gets the same resamples.
    """
    columns = rows.extra["is_noise"].to_numpy(bool), scores, flagged
    sentences = [np.flatnonzero(rows.sentence_ids == each) for each in np.unique(rows.sentence_ids)]
    draws = np.random.default_rng(0).integers(len(sentences), size=(RESAMPLES, len(sentences)))
    resamples = (np.concatenate([sentences[index] for index in draw]) for draw in draws)
    spread = [_measures(*(column[picked] for column in columns)) for picked in resamples]
    low, high = np.nanquantile(spread, [0.025, 0.975], axis=0)
    return {
        f"{name}_{measure}{suffix}": float(values[index])
        for index, measure in enumerate(MEASURES)
        for suffix, values in (("", _measures(*columns)), ("_low", low), ("_high", high))
    }


def noise_scores(model: ceta.Model, data: ceta.Dataset | None = None) -> dict[str, float]:
    """`find_label_issues` with this model and its default threshold. An unscored row ranks last."""
    rows = checked_rows(data)
    issues = ceta.find_label_issues(rows, model).sort_values("row")
    scores, flagged = issues["score"].fillna(-1).to_numpy(), issues["flagged"].to_numpy()
    return detection_scores(rows, scores, flagged, "noise")


def selector_scores(model: ceta.Model, data: ceta.Dataset | None = None) -> dict[str, float]:
    """What the method's own selector rejects, if it has one. An unjudged row ranks last."""
    if model.selector is None:
        return {}
    noise = (data or nyt()).noise
    assert noise is not None
    verdicts = model.selector(noise)[noise.label_ids != noise.negative_id]
    scores, flagged = verdicts["score"].fillna(-1).to_numpy(), verdicts["rejected"].to_numpy()
    return detection_scores(checked_rows(data), scores, flagged, "selector")


def flag_everything_scores(data: ceta.Dataset | None = None) -> dict[str, float]:
    """Call every label wrong."""
    rows = checked_rows(data)
    return detection_scores(rows, np.ones(len(rows)), np.ones(len(rows), bool), "everything")


def label_only_scores(data: ceta.Dataset | None = None) -> dict[str, float]:
    """Read no text, but use dev's clean labels: doubt a label by how much rarer it is there.

    If a label is r times as frequent in dev as in training, at most the share r of its training
    rows can be right. So it is flagged when r is below one half.
    """
    data = data or nyt()
    if data.dev is None:
        raise ceta.CetaError("The label-only baseline needs a dev split.")
    rows, counts = (
        checked_rows(data),
        np.bincount(data.train.label_ids, minlength=len(data.train.labels)),
    )
    ratios = np.exp(bias_adjustment(data.dev.label_ids, counts).values)[rows.label_ids]
    return detection_scores(rows, -ratios, ratios < 0.5, "label_only")


def cleanlab_scores(model: ceta.Model, data: ceta.Dataset | None = None) -> dict[str, float]:
    """cleanlab's default filter and ranking, on this model's probabilities for all checked rows.

    cleanlab sets a threshold for each label from the rows that it is given, NA rows included.
    """
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    rows, noise = checked_rows(data), (data or nyt()).noise
    assert noise is not None
    noise = in_terms_of(noise, model.labels, model.negative, "checked corpus")
    chances, kept = (
        model.predict_proba(noise).to_numpy(np.float64),
        noise.label_ids != noise.negative_id,
    )
    flagged = find_label_issues(noise.label_ids, chances, n_jobs=1)
    quality = get_label_quality_scores(noise.label_ids, chances)
    return detection_scores(rows, -quality[kept], flagged[kept], "cleanlab")


def main(model: str, plain: str | None = None) -> None:
    scores = flag_everything_scores() | label_only_scores()
    if plain is not None:
        scores |= cleanlab_scores(ceta.load(plain))
    print(pd.Series(scores | noise_scores(ceta.load(model))).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
