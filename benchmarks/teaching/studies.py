"""The runs about descriptions. Each gives some named figures for one seed."""

import json
import resource
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import ceta_nb as ceta
from benchmarks.label_noise import noise_scores, nyt
from benchmarks.studies import RESULTS, semeval
from ceta_nb.data.corpus import Corpus
from ceta_nb.data.sampling import first_of_each
from ceta_nb.networks.entailment import SMALL, Reader
from ceta_nb.scorers.answers import keeping, usual_folder
from ceta_nb.scorers.base import Scorer
from ceta_nb.scorers.consensus import Consensus
from ceta_nb.scorers.wrappers import Ensemble
from ceta_nb.system.hardware import arithmetic, choose_device, describe_hardware

Figures = dict[str, Any]
MODELS = RESULTS.parents[1] / "build" / "taught"  # kept, so that distilling need not train them
VERSION = 2  # of a stored run. In version 1, a second entailment model helped to tune each teacher
SAMPLES = {"semeval": 900}  # test rows, where each takes many questions


@cache
def scored(name: str) -> Corpus:
    """The test rows of a data set."""
    rows = (semeval if name == "semeval" else nyt)().test
    assert rows is not None
    sample = np.random.RandomState(0).permutation(len(rows))[: SAMPLES.get(name)]
    return rows[np.sort(sample)]


def quick(model: ceta.Model, scorer: Scorer | None = None) -> ceta.Model:
    """The model, or its `scorer` in place of its own, in the precision of training."""
    precision = arithmetic("auto", choose_device("auto"))
    return replace(model, scorer=scorer or model.scorer, arithmetic=precision)


def scores(model: ceta.Model, name: str = "nyt-10k", scorer: Scorer | None = None) -> Figures:
    with keeping([usual_folder()], progress=True):
        found = quick(model, scorer).evaluate(scored(name))
    return {"precision": found.precision, "recall": found.recall, "f1": found.f1}


def audited(model: ceta.Model) -> Figures:
    with keeping([usual_folder()], progress=True):
        return {"auroc": noise_scores(quick(model))["noise_auroc"]}


def timed(train: Callable[[], ceta.Model]) -> tuple[ceta.Model, Figures]:
    """The model, the processor time that it took, and the process's peak memory so far."""
    began = time.process_time()
    model = train()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return model, {"seconds": time.process_time() - began, "gigabytes": peak}


def descriptions(name: str, seed: int) -> Figures:
    model = ceta.zero_shot(ceta.load_dataset(name).relations, context="sentence")
    return {"small": scores(model, name), "settings": model.settings}


def taught(seed: int) -> Figures:
    """The whole recipe, and the same trained parts put together in other ways."""
    data = nyt()
    fit = partial(ceta.fit, data.train, data.dev, preset="best", seed=seed)
    model, cost = timed(lambda: fit(relations=data.relations))
    if seed == 0:
        model.save(MODELS / "0")
    whole = model.scorer
    assert isinstance(whole, Consensus) and isinstance(whole.first, Ensemble)
    reader = Reader.pretrained(SMALL).to(choose_device("auto"))
    untuned = replace(whole.second, reader=reader, threshold=0.95)  # as in `zero_shot`
    plain = Ensemble({k: v for k, v in whole.first.members.items() if k != "visible-lstm"})
    parts = {
        "student": whole.first,
        "untuned": replace(whole, second=untuned),
        "no CETA": replace(whole, first=plain),
    }
    found = {name: scores(model, scorer=scorer) for name, scorer in parts.items()}
    own = scores(model) | audited(model) | cost | {"dev_f1": model.history.dev_f1.iloc[-1]}
    return found | {"default": own, "settings": model.settings}


def distilled(seed: int) -> Figures:
    """The default network imitates the taught model of seed 0, with and without CETA."""
    if not (MODELS / "0").exists():
        taught(0)
    slow, data = ceta.load(MODELS / "0"), nyt()
    rows = data.train.with_labels([None] * len(data.train))
    model, cost = timed(lambda: slow.distil(rows, data.dev, seed=seed))
    other = "ce" if model.settings["method"] == "ceta" else "ceta"
    own = scores(model) | cost | {"dev_f1": model.history.dev_f1.max()}
    rival = slow.distil(rows, data.dev, seed=seed, method=other)
    return {"default": own, other: scores(rival), "settings": model.settings}


def checked(seed: int) -> Figures:
    """Dev is given as checked rows, so nothing is left to select on."""
    data = nyt()
    fit = partial(ceta.fit, data.train, preset="best", seed=seed)
    model, cost = timed(lambda: fit(relations=data.relations, clean=data.dev))
    return {"default": scores(model) | cost, "settings": model.settings}


def few_rows(seed: int, count: int = 8) -> Corpus:
    """So many training rows of SemEval for each relation, and none without one."""
    train = semeval().train
    related = train[train.label_ids != train.negative_id]
    order = np.random.RandomState(seed).permutation(len(related))
    return related[first_of_each(related.label_ids, order, count)]


def examples(seed: int) -> Figures:
    fit = partial(ceta.fit, few_rows(seed), preset="best", seed=seed)
    model, cost = timed(lambda: fit(relations=semeval().relations))
    found = {"default": scores(model, "semeval") | cost, "labels alone": scores(fit(), "semeval")}
    return found | {"settings": model.settings}


POOL = 1200  # dev rows, of which some are checked
POSITIVES, RANDOM, CHECKED = (1, 8, 32), (10, 40, 160), 40  # the last is for `suggest`


def dev_pool() -> tuple[Corpus, Corpus]:
    """The dev rows of nyt-10k that have a relation, and a fixed random sample of them all."""
    dev = nyt().dev
    assert dev is not None
    sample = np.sort(np.random.default_rng(0).permutation(len(dev))[:POOL])
    return dev[dev.label_ids != dev.negative_id], dev[sample]


def from_checks(rows: Corpus, seed: int) -> ceta.Model:
    return ceta.fit(rows, relations=nyt().relations, preset="best", checked="all", seed=seed)


def few_checks(seed: int) -> Figures:
    """Descriptions and a few dev rows: so many of each relation and no others, or any at random."""
    (related, pool), rng = dev_pool(), np.random.RandomState(seed)
    order, at_random = rng.permutation(len(related)), rng.permutation(len(pool))
    drawn = {
        f"positives {n}": related[first_of_each(related.label_ids, order, n)] for n in POSITIVES
    }
    drawn |= {f"random {n}": pool[at_random[:n]] for n in RANDOM}
    return {
        name: scores(from_checks(rows, seed)) | {"rows": len(rows)} for name, rows in drawn.items()
    }


def checking(seed: int) -> Figures:
    """The zero-shot model suggests which rows to check. Dev has the answers."""
    (_, pool), model = dev_pool(), ceta.zero_shot(nyt().relations, context="sentence")
    with keeping([usual_folder()], progress=True):
        rows = ceta.suggest(pool, quick(model), CHECKED).row
    return {f"suggest {CHECKED}": scores(from_checks(pool[rows], seed))}


STUDIES: dict[str, tuple[Callable[[int], Figures], int]] = {  # each with its number of seeds
    "descriptions": (partial(descriptions, "nyt-10k"), 1),
    "taught": (taught, 3),
    "distilled": (distilled, 1),
    "checked": (checked, 1),
    "semeval-descriptions": (partial(descriptions, "semeval"), 1),
    "examples": (examples, 3),
    "few-checks": (few_checks, 3),
    "checking": (checking, 1),
}


def run(study: str, seed: int) -> Figures:
    """The stored figures of one run. It is made first, if there are none."""
    path = RESULTS / "teaching" / f"{study}-seed{seed}.json"
    if not path.exists():
        record = {"version": VERSION, "hardware": describe_hardware()} | STUDIES[study][0](seed)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return json.loads(path.read_bytes())


def runs(study: str) -> list[Figures]:
    return [run(study, seed) for seed in range(STUDIES[study][1])]


PLAIN_SCORER = (
    " Descriptions alone were measured with the teacher's plain scorer, without the further checks"
    " of a zero-shot model."
)


def plain_scorer(study: str) -> str:
    """A sentence for the caption, if a stored run of descriptions alone is of version 1."""
    return PLAIN_SCORER * any(run["version"] == 1 for run in runs(study))


def second_model(*studies: str) -> str:
    """A sentence for the caption, if any of these stored runs is not of the present recipe."""
    if all(run["version"] == VERSION for study in studies for run in runs(study)):
        return ""
    return (
        " The runs with a teacher had a second entailment model's opinion too, which the package"
        " does not use. They have not been measured without it."
    )
