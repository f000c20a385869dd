"""The teacher's questions a second, beside the text-classification pipeline of transformers."""

import time
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
from transformers import pipeline

import ceta_nb as ceta
from ceta_nb.data.corpus import Corpus, Ints
from ceta_nb.networks.entailment import SMALL, Question
from ceta_nb.scorers.answers import ask
from ceta_nb.scorers.entailment import Entailment
from ceta_nb.scorers.premises import as_prose
from ceta_nb.system.hardware import cpu_has_bf16

QUESTIONS, BATCHES, TURNS = 384, (1, 4, 16, 64), 3


class Uncropped(Entailment):
    """Reads each row's whole sentence, as the pipeline does."""

    def questions(
        self, corpus: Corpus, rows: Ints, descriptions: Ints, swapped: bool = False
    ) -> list[Question]:
        cropped = super().questions(corpus, rows, descriptions, swapped)
        texts = (as_prose(corpus.texts[each]) for each in corpus.sentence_ids[rows])
        return [(text, hypothesis) for text, (_, hypothesis) in zip(texts, cropped, strict=True)]


def models() -> dict[str, ceta.Model]:
    """The small model on whole sentences, and as we run it in each precision that this CPU has."""
    relations = ceta.load_dataset("nyt-10k").relations
    found = {}
    for precision in ("fp32", "int8", *["bf16"] * cpu_has_bf16()):
        model = ceta.zero_shot(
            relations, pretrained=SMALL, context="sentence", device="cpu", precision=precision
        )
        plain = {field.name: getattr(model.scorer, field.name) for field in fields(Entailment)}
        found[precision] = replace(model, scorer=Entailment(**plain))  # as the teacher asks
    return {"whole": replace(found["fp32"], scorer=Uncropped(**vars(found["fp32"].scorer)))} | found


def dev() -> Corpus:
    rows = ceta.load_dataset("nyt-10k").dev
    assert rows is not None
    return rows


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each way's best of several turns, on the same random questions about dev's rows."""
    ours, corpus = models(), dev()
    whole, cropped = ours.pop("whole").scorer, ours["fp32"].scorer
    assert isinstance(whole, Entailment) and isinstance(cropped, Entailment)
    every = np.argwhere(cropped.relations.fits(corpus))
    rows, asked = np.random.default_rng(0).permutation(every)[:QUESTIONS].T
    theirs = pipeline("text-classification", SMALL, device="cpu", top_k=None, dtype="float32")

    def piped(scorer: Entailment, size: int, count: int = QUESTIONS) -> None:
        questions = scorer.questions(corpus, rows[:count], asked[:count])
        theirs([{"text": text, "text_pair": claim} for text, claim in questions], batch_size=size)

    def our_way(model: ceta.Model) -> None:
        with model.arithmetic():
            ask(cropped.reader, cropped.questions(corpus, rows, asked))

    works, sizes = {name: partial(our_way, model) for name, model in ours.items()}, {}
    for name, scorer in {"pipeline": whole, "pipeline, cropped": cropped}.items():
        piped(scorer, 4, 8)
        sizes[name] = min(BATCHES, key=lambda size: seconds(partial(piped, scorer, size, 64)))
        works[name] = partial(piped, scorer, sizes[name])
    turns = [{name: seconds(work) for name, work in works.items()} for _ in range(TURNS)]
    for name in works:
        least = min(turn[name] for turn in turns)
        yield name, {"questions": QUESTIONS, "seconds": least, "batch": sizes.get(name)}


def scores() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each way's F1 on all of dev. Our pass stands in for the pipeline, whose answers it gives."""
    for name, model in models().items():
        yield name, {"f1": model.evaluate(dev()).f1}
