import numpy as np
import pytest
from support import corpus_of, quick_fit

from ceta_nb.data.sampling import RowSampler


def row(head, filler, label):
    text = f"{head} {filler} Tolmouth"
    return text, (0, len(head)), (len(text) - 8, len(text)), label


@pytest.fixture
def corpus():
    famous = [row("Ilse" if n % 2 else "ILSE", f"saw{n}", "lives_in") for n in range(10)]
    several = [row("Bram", "left", label) for label in ("NA", "born_in", "lives_in")]
    negatives = [row(f"Oake{n}", "saw", "NA") for n in range(22)]
    return corpus_of(*famous, *several, *negatives)


def test_a_pair_keeps_its_commonest_relation_and_the_rest_are_reported(corpus):
    decisions = quick_fit(corpus, method="ce", one_label=True).decisions
    assert decisions[["row", "label", "action"]].to_numpy().tolist() == [
        [10, "NA", "dropped"],
        [11, "born_in", "dropped"],
    ]
    assert quick_fit(corpus, method="ce", one_label=False).decisions.empty


def test_a_fact_is_limited_in_each_epoch_but_no_row_is_lost(corpus):
    sampler, rng = RowSampler(corpus, True, 2), np.random.default_rng(0)
    draws = [sampler.draw(rng) for _ in range(100)]
    for rows in draws:
        assert (rows < 10).sum() == 2 and 12 in rows
        assert (rows > 12).sum() == 6  # 22 negatives, thinned as the relations are: 3 in 11
    assert set(np.concatenate(draws)) == set(range(35)) - {10, 11}


def test_the_model_counts_labels_as_training_saw_them(corpus):
    model = quick_fit(corpus, method="ce", one_label=True, pair_limit=2)
    assert model.label_counts == {"NA": 6, "born_in": 0, "lives_in": 3}
