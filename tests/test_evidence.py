"""Which sentences a document model cites. The texts are model-written, and the model is a rule."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import ceta_nb as ceta
from ceta_nb.scorers.evidence import MOST_TRIES, evidence_of

FACTS = [("Anna Berg", "founded", "Berg Mills", "person", "organization")]
SAID, MERELY = "Anna Berg founded Berg Mills.", "Anna Berg criticized Berg Mills."
INTRO, POINTING = "Anna Berg is an engineer.", "She founded Berg Mills."


@dataclass
class Believer:
    """Believes "founded", and half believes "began"."""

    read: list[str] = field(default_factory=list)

    def log_probabilities(self, corpus):
        self.read += [text.strip() for text in corpus.texts]
        assert corpus.spellings()[corpus.pairs].tolist() == [[*FACTS[0][:3:2]]] * len(corpus)
        texts = [corpus.texts[at] for at in corpus.sentence_ids]
        chances = np.array([0.9 if "founded" in t else 0.6 if "began" in t else 0.1 for t in texts])
        return np.log(np.column_stack([1 - chances, chances]))


def cited(*passages):
    """For each passage, the numbers of the sentences that are cited; and all that was read."""
    texts, model = [" ".join(sentences) for sentences in passages], Believer()
    corpus = ceta.label_distantly(texts, FACTS, context="document", tagger=False)
    rows = np.flatnonzero(corpus.label_ids == 1)
    spans = evidence_of(model, corpus, rows, corpus.label_ids[rows])
    numbers = [
        sorted({text.count(". ", 0, start) for start, _ in ends})
        for text, ends in zip(texts, spans, strict=True)
    ]
    return numbers, model.read


CASES = {
    "a pronoun": ([INTRO, POINTING, "It grew.", MERELY], [0, 1]),
    "the firm": (["Berg Mills makes paper.", MERELY, "Anna Berg founded the firm."], [0, 2]),
    "a later sentence": ([MERELY, "It rained.", SAID], [2]),
    "one is fewer than two": ([INTRO, POINTING, SAID], [2]),
    "the least doubted": (
        [MERELY, "Anna Berg began Berg Mills.", "Berg Mills paid Anna Berg."],
        [1],
    ),
    "a bare yes": (["Anna Berg began Berg Mills.", SAID], [1]),
    "no sentence of both": ([INTRO, "Anna Berg sails.", "Then came Berg Mills."], [0, 2]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fewest_sentences_that_are_believed(case):
    passage, wanted = CASES[case]
    assert cited(passage)[0] == [wanted]


def test_a_passage_is_cited_alike_among_others():
    passages, wanted = zip(*CASES.values(), strict=True)
    assert cited(*passages)[0] == [*wanted]


def test_it_reads_no_more_than_it_must():
    assert cited([INTRO, POINTING, "It rained."])[1] == []
    assert cited([SAID, MERELY])[1] == [SAID]
    many = [f"Anna Berg saw Berg Mills on day {day}." for day in range(20)]
    assert cited(many) == ([[0]], many[:MOST_TRIES])
