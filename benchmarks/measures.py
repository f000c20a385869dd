"""What the accuracy studies record about each trained model, beyond its F1."""

import numpy as np

import ceta_nb as ceta
from benchmarks import label_noise
from benchmarks.label_shift import AFTER_TRAINING
from ceta_nb.data.corpus import Corpus
from ceta_nb.evaluation.metrics import Floats, precision_recall_f1, tally
from ceta_nb.methods.adapting import find_correction
from ceta_nb.plots.features import cluster_separation
from ceta_nb.scorers.wrappers import Ensemble


def f1_of(scores: Floats, corpus: Corpus) -> float:
    """Micro F1 of the highest score in each row."""
    counts = tally(corpus.label_ids, scores.argmax(1), corpus.negative_id).sum(0)
    return float(precision_recall_f1(counts)[2])


def adapted_scores(model: ceta.Model, dev: Corpus, test: Corpus) -> dict[str, float]:
    """Test F1 after each correction for label shift, fitted on dev as `Model.adapt` does it."""
    on_dev, on_test = map(model.scorer.log_probabilities, (dev, test))
    counts = np.array([*model.label_counts.values()])
    return {
        how: f1_of(find_correction(how, on_dev, dev, counts)(on_test), test)
        for how in AFTER_TRAINING[1:]
    }


def member_scores(model: ceta.Model, test: Corpus) -> dict[str, float]:
    """An ensemble's F1 with only one member, and without it, for each member."""
    if not isinstance(model.scorer, Ensemble):
        return {}
    members = model.scorer.members
    chances = {name: np.exp(member.log_probabilities(test)) for name, member in members.items()}
    total = np.sum([*chances.values()], axis=0)
    alone = {f"only {name}": f1_of(own, test) for name, own in chances.items()}
    return alone | {f"without {name}": f1_of(total - own, test) for name, own in chances.items()}


def on_nyt(model: ceta.Model) -> dict[str, float]:
    """Adaptation, ensemble members and noise detection, for a model of nyt-10k."""
    data = label_noise.nyt()
    assert data.dev is not None and data.test is not None
    detection = label_noise.noise_scores(model, data) | label_noise.cleanlab_scores(model, data)
    return adapted_scores(model, data.dev, data.test) | member_scores(model, data.test) | detection


def of_denoiser(model: ceta.Model) -> dict[str, float]:
    """Noise detection by a model of nyt-10k and by its selector, and the rows that it changed."""
    actions = model.decisions.action.value_counts().to_dict()
    return label_noise.noise_scores(model) | label_noise.selector_scores(model) | actions


def last_epoch(model: ceta.Model) -> dict[str, float]:
    """Dev F1 at the end of training: what a user with no clean labels to select on would get."""
    return {} if "member" in model.history else {"last epoch": model.history.dev_f1.iloc[-1]}


def inner_life(model: ceta.Model) -> dict[str, float]:
    """For a model of nyt-10k: each epoch's history, how its features part dev, and adaptation."""
    data, history = label_noise.nyt(), model.history.set_index("epoch")
    assert data.dev is not None and data.test is not None
    heads = history.filter(["discrepancy", "dev_precision", "dev_recall"]).unstack()
    found = {f"{name} {epoch}": value for (name, epoch), value in heads.items()}
    found["separation"] = cluster_separation(model, data.dev)
    return found | adapted_scores(model, data.dev, data.test)
