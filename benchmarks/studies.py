"""The accuracy studies: which systems are trained on which data, and with how many seeds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import ceta_nb as ceta
from benchmarks.label_noise import nyt
from benchmarks.label_shift import PUBLISHED, shift_scores
from benchmarks.measures import inner_life, last_epoch, of_denoiser, on_nyt
from benchmarks.warm_start import WarmCeta
from benchmarks.watching import WatchedCeta, WatchedPlain, watched
from ceta_nb.data.corpus import renumber
from ceta_nb.workflows.comparisons.runs import Measure

RESULTS = Path(__file__).parent / "results"
Keywords = dict[str, Any]
Systems = dict[str, Keywords]


@cache
def semeval() -> ceta.Dataset:
    return ceta.load_dataset("semeval")


def noisy_semeval() -> ceta.Dataset:
    data = semeval()
    return replace(data, name="semeval, 30% noise", train=ceta.inject_noise(data.train, 0.3))


def noisy_semeval_without_dev() -> ceta.Dataset:
    return replace(noisy_semeval(), dev=None)


def nyt_dev_alone() -> ceta.Dataset:
    data = nyt()
    assert data.dev is not None
    return replace(data, name="nyt-10k, trained on dev", train=data.dev, dev=None)


def _stripped(corpus: ceta.Corpus | None) -> ceta.Corpus:
    assert corpus is not None
    corpus = corpus[corpus.label_ids != corpus.negative_id]
    labels = tuple(name for name in corpus.labels if name != corpus.negative)
    mentions = corpus.mentions.copy()
    mentions[:, 3] = -1
    ids = renumber(corpus.label_ids, corpus.labels, labels)
    return replace(corpus, mentions=mentions, types=(), labels=labels, label_ids=ids, negative=None)


def stripped_nyt() -> ceta.Dataset:
    """nyt-10k with no entity types, and no negative rows in any split."""
    data = nyt()
    train, dev, test = map(_stripped, (data.train, data.dev, data.test))
    return ceta.Dataset("nyt-10k, stripped", train, dev, test)


@dataclass(frozen=True)
class Study:
    """One call of `ceta.compare`. The first system on each encoder is its baseline."""

    systems: Systems
    seeds: int | tuple[int, ...]
    data: Callable[[], ceta.Dataset] = nyt
    measure: Measure | None = on_nyt
    split: str = "test"
    baseline: str | None = None

    def run(self) -> ceta.Comparison:
        """Train the runs that are not stored yet."""
        return ceta.compare(
            self.data(), self.systems, seeds=self.seeds, split=self.split, baseline=self.baseline,
            measure=self.measure, folder=RESULTS / "runs", progress=False,
        )  # fmt: skip


def on_dev(systems: Systems) -> Study:
    return Study(systems, seeds=2, measure=last_epoch, split="dev")


DEFAULT: Keywords = {"method": "ceta"}
AVERAGED: Keywords = {"method": "ce"}
BEST: Keywords = {"preset": "best"}
# Most studies use these two, which lack the average. CETA also lacks relatedness and the mean head.
PLAIN: Keywords = AVERAGED | {"average": 0}
CETA: Keywords = DEFAULT | {"average": 0, "contest": "labels", "predictor": "last"}
LACKING = "CETA without relatedness, mean head or averaging"
TUNED = PLAIN | {"learning_rate": 1.5e-3, "dropout": 0.5, "input_dropout": 0.3}
STRONG = CETA | {"beta": 8, "ascent": 0.6}  # the word encoders' weights
AS_PAPER = CETA | {"beta": 2.1, "ascent": 1, "ramp": 0, "brake": 0}
HIDDEN = {"hide_names": "always"}
PAIR: Systems = {"plain": PLAIN, "CETA": CETA}
LAPTOP_AND_BEST: Systems = {"laptop": CETA, "best": BEST}
THREE: Systems = {"plain": PLAIN, "plain, averaged": AVERAGED, "CETA": DEFAULT}
NGRAMS = PLAIN | {"encoder": "ngrams"}


def crossed(systems: Systems, *encoders: str) -> Systems:
    return {
        f"{name} / {encoder}": keywords | {"encoder": encoder}
        for encoder in encoders
        for name, keywords in systems.items()
    }


def system(method: str, encoder: str) -> dict[str, Any]:
    return {"method": method, "encoder": encoder}


DENOISERS: Systems = {  # each after the plain model that it is compared with
    "CNN": system("ce", "cnn"),
    "CNN + RL1": system("rl1", "cnn"),
    "CNN + RL2": system("rl2", "cnn"),
    "CNN + CETA": system("ceta", "cnn"),
    "PCNN": system("ce", "pcnn"),
    "PCNN + ATT": system("att", "pcnn"),
    "PCNN + RA_BAG_ATT": system("ra-bag-att", "pcnn"),
    "PCNN + DSGAN": system("dsgan", "pcnn"),
    "PCNN + CETA": system("ceta", "pcnn"),
    "BiLSTM": PLAIN,
    "BiLSTM + ARNOR": system("arnor", "bilstm"),
    "BiLSTM + SENT": system("sent", "bilstm"),
    "BiLSTM + co-regularisation": system("co-regularization", "bilstm"),
    "BiLSTM + co-teaching": system("co-teaching", "bilstm"),
    "BiLSTM + GCE": system("gce", "bilstm"),
    "BiLSTM + SCE": system("sce", "bilstm"),
    "BiLSTM + CETA": CETA,
}
LEARNING = {  # bert-bilstm with a transformer that learns, as that of bert does
    "encoder": "bert-bilstm", "pretrained_rate": 1e-4, "state_size": 0, "steps": 600,
    "hide_names": "never", "pair_limit": None, "nearness": 0, "learning_rate": 2e-3,
    "weight_decay": 0.01, "warmup": 0.06, "clip": 1, "dropout": 0.1,
}  # fmt: skip
GENTLE = CETA | {"beta": 2, "ascent": 0.1}  # the weights of bert
ON_LEARNING: Systems = {
    "MiniLM, learning, plain": PLAIN | LEARNING,
    "MiniLM, learning, CETA": GENTLE | LEARNING,
    "MiniLM, learning, CETA with β 8": STRONG | LEARNING,
}
TINY = {"pretrained": "google/bert_uncased_L-2_H-128_A-2", "pretrained_rate": 5e-4}
ON_TINY_BERT: Systems = {
    "BERT-tiny": system("ce", "bert") | TINY,
    "BERT-tiny + CETA": system("ceta", "bert") | TINY,
    "BERT-tiny + BiLSTM + SENT": system("sent", "bert-bilstm") | TINY,
    "BERT-tiny + BiLSTM + CETA": GENTLE | LEARNING | TINY,
}


def frozen(name: str, **settings: Any) -> Systems:
    methods = {"plain": "ce", "CETA": "ceta"}
    return {f"{name}, frozen, {k}": system(v, "bert-bilstm") | settings for k, v in methods.items()}


VISIBLE: Keywords = {"hide_names": "never"}
FROZEN_PLAIN, FROZEN_CETA = frozen("MiniLM", **VISIBLE).values()
BOTH, DEBERTA = {"hide_names": "both"}, {"pretrained": "cross-encoder/nli-deberta-v3-xsmall"}
FROZEN_WEIGHTS = {"beta": 4.2, "ascent": 0.85}
TINY_BERT = {"pretrained": TINY["pretrained"]}
CHANGES: dict[str, tuple[Keywords | None, Keywords | None]] = {  # to plain training, and to CETA
    "MiniLM, frozen, with visible names": ({}, {}),
    "Disputing only relatedness": (None, {"contest": "relatedness"}),
    "A warm start: no contest in the first third": (None, {"method": WarmCeta}),
    "Six epochs": (None, {"epochs": 6}),
    "MiniLM learning slowly, at 2e-5": (None, {"pretrained_rate": 2e-5}),
    "DeBERTa-v3-xsmall": (DEBERTA, DEBERTA),
    "BERT-tiny": (None, TINY_BERT),
    "BERT-tiny with markers, learning at 1e-4": (
        None, TINY_BERT | {"markers": True, "pretrained_rate": 1e-4}
    ),
    "Hidden names": (HIDDEN, HIDDEN | FROZEN_WEIGHTS),
    "Hidden names, gentle weights": (None, HIDDEN),
    "Both readings": (BOTH, BOTH | FROZEN_WEIGHTS),
    "Both readings, gentle weights (the default)": (None, BOTH),
}  # fmt: skip
CHANGED: Systems = {
    f"{name}: {method}": start | change
    for name, changes in CHANGES.items()
    for method, start, change in zip(
        ("plain", "CETA"), (FROZEN_PLAIN, FROZEN_CETA), changes, strict=True
    )
    if change is not None
}

FEATURE_MODELS: Systems = {
    "Logistic regression": {"method": "logistic"},
    "ReHession": {"method": "rehession"},
    "CoType-RM": {"method": "cotype-rm"},
}
NEURAL_MODELS: Systems = {  # all under Eq. 9, as in the appendix
    "PCNN": system("partial-label", "pcnn"),
    "Bi-LSTM, two layers": system("partial-label", "bilstm2"),
    "Bi-GRU": system("partial-label", "bigru"),
    "Position-aware LSTM": system("partial-label", "pa-lstm"),
}
FAMILIES = FEATURE_MODELS | NEURAL_MODELS
ENDS = partial(shift_scores, levels=(1, 5), hows=("unadapted", *PUBLISHED[:3]))

SIZES = {
    "vectors": "sentence-transformers/all-MiniLM-L6-v2", "word_size": 64, "tune_vectors": False,
    "position_size": 12, "type_size": 12, "hidden_size": 64, "classifier_size": 128,
    "dropout": 0.3, "input_dropout": 0.1,
}  # fmt: skip
STEPS: Systems = {  # what plain training and CETA share at each of the ladder's first steps
    "The paper's BiLSTM, for one epoch": {"preset": "paper", "epochs": 1},
    "+ our sizes, vectors and dropouts": {"preset": "paper", "epochs": 1} | SIZES,
    "+ our optimiser": {"epochs": 1, "window": None, "one_label": False},
    "+ cropped sentences": {"epochs": 1, "one_label": False},
    "+ one label for a pair": {"epochs": 1},
    "+ three epochs": {},
}
LADDER = {name: (PLAIN | shared, AS_PAPER | shared) for name, shared in STEPS.items()} | {
    "+ our β and ascent, ramp and brake": (PLAIN, CETA),
    "+ relatedness, the mean head, averaging": (AVERAGED, DEFAULT),
}

WATCHED_PLAIN, WATCHED = PLAIN | {"method": WatchedPlain}, CETA | {"method": WatchedCeta}
RELATED = WATCHED | {"contest": "relatedness"}


def tried(keywords: Keywords, *seeds: int, data: Callable[[], ceta.Dataset] = nyt) -> Study:
    return Study({"tried": keywords}, seeds, data, watched, "dev")


TRIES = {
    "nyt-10k: plain": tried(WATCHED_PLAIN, 1),
    "nyt-10k: CETA without relatedness": tried(WATCHED, 1),
    "nyt-10k: β 2.1, ascent 1, with the brake": tried(WATCHED | {"beta": 2.1, "ascent": 1}, 1),
    "nyt-10k: unsorted batches": tried(WATCHED | {"sort": False}, 1),
    "nyt-10k: relatedness": tried(RELATED, 0, 1),
    "nyt-10k: relatedness, β 6, ascent 1.2": tried(RELATED | {"beta": 6, "ascent": 1.2}, 1),
    "Noisy SemEval: plain": tried(WATCHED_PLAIN, 0, 1, data=noisy_semeval),
    "Noisy SemEval: CETA without relatedness": tried(WATCHED, 0, data=noisy_semeval),
    "Noisy SemEval: relatedness": tried(RELATED, 0, 1, data=noisy_semeval),
}

STUDIES = {
    "ceta": Study(
        {"plain": PLAIN, "plain, tuned": TUNED, "plain, averaged": AVERAGED, "CETA": DEFAULT}
        | {LACKING: CETA, "The same, without the brake": CETA | {"brake": 0}},
        5,
    ),
    "hidden": Study({f"{name}, hidden": own | HIDDEN for name, own in PAIR.items()}, 3),
    "convolutions": Study(crossed(PAIR, "cnn", "pcnn"), 3),
    "transformers": Study(crossed(PAIR | {"CETA, β 8": STRONG}, "bert"), 1),
    "learning": Study(ON_LEARNING, 1),
    "visible": Study(frozen("MiniLM, visible names", **VISIBLE), 3, measure=inner_life),
    "frozen": Study(frozen("MiniLM"), 3, measure=inner_life),
    "changes": Study(CHANGED, 1, measure=last_epoch, split="dev"),
    "parts": on_dev(
        {"plain": PLAIN}
        | {"ascent only": CETA | {"beta": 0}, "descent only": CETA | {"ascent": 0}, "CETA": CETA}
    ),
    "discrepancy": on_dev(
        {"plain": PLAIN, "total variation": CETA}
        | {name: CETA | {"discrepancy": name} for name in ("l2", "sliced", "transport")}
        | {"alternating": CETA | {"update": "alternating"}}
    ),
    "beta": on_dev(
        {"plain": PLAIN}
        | {f"β {beta}": CETA | {"beta": beta} for beta in (0, 2, 8, 16)}
        | {"β 16, no brake": CETA | {"beta": 16, "brake": 0}, "the paper's weights": AS_PAPER}
    ),
    "classifiers": on_dev(
        {"1 (plain)": PLAIN} | {f"{n}": CETA | {"classifiers": n} for n in (2, 3, 4)}
    ),
    "classifiers-test": Study(
        {f"{n}": DEFAULT | {"classifiers": n} for n in (2, 3, 4)}, 1, measure=None
    ),
    "best": Study(LAPTOP_AND_BEST, 3, baseline="laptop"),
    "sampling": Study(
        {
            "every row, names visible": NGRAMS | {"one_label": False},
            "+ hidden names": NGRAMS | HIDDEN | {"one_label": False},
            "+ one label": NGRAMS | HIDDEN,
            "+ pair limit": NGRAMS | HIDDEN | {"pair_limit": 2},
            "+ nearness": NGRAMS | HIDDEN | {"pair_limit": 2, "nearness": 4},
        },
        3,
        measure=None,
    ),
    "dev-alone": Study({"best, on dev alone": BEST}, 1, nyt_dev_alone, measure=None),
    "semeval": Study(PAIR, 3, semeval, last_epoch),
    "noisy-semeval": Study(THREE | {LACKING: CETA}, 3, noisy_semeval, last_epoch),
    "no-dev": Study(
        {"plain, averaged": AVERAGED, "CETA": DEFAULT}, 3, noisy_semeval_without_dev, measure=None
    ),
    "stripped": Study(THREE, 1, stripped_nyt, last_epoch),
    "noisy-best": Study(LAPTOP_AND_BEST, 1, noisy_semeval, last_epoch, baseline="laptop"),
    "shift": Study({"plain": NGRAMS}, 3, semeval, shift_scores),
    "denoisers": Study(DENOISERS, 3, measure=of_denoiser),
    "tiny-bert": Study(ON_TINY_BERT, 3, measure=of_denoiser, baseline="BERT-tiny"),
    "bert-base": Study(
        frozen("BERT-base", pretrained="google-bert/bert-base-uncased"), 1, measure=inner_life
    ),
    "recovery": Study({name: FAMILIES[name] for name in ("ReHession", "PCNN")}, 3, semeval, ENDS),
    "clean": Study(FAMILIES, 3, semeval, measure=None),
    "distant": Study(FAMILIES, 3, measure=None),
    "gru-attention": Study(
        {"Bi-GRU": FAMILIES["Bi-GRU"], "Bi-GRU + ATT": system("att", "bigru")}, 1, measure=None
    ),
}
STUDIES |= TRIES | {
    step: Study({"Plain": plain, "CETA": with_ceta}, 1, measure=None)
    for step, (plain, with_ceta) in LADDER.items()
}


@cache
def result(study: str, baseline: str | None = None) -> ceta.Comparison:
    chosen = STUDIES[study]
    return replace(chosen, baseline=baseline or chosen.baseline).run()
