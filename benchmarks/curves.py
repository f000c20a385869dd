"""Does CETA rank relations better than plain training, or only draw its line elsewhere?

    python -m benchmarks.curves [--seeds N]

That trains whatever run is not stored, and rewrites the table and the picture.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import typer

import ceta_nb as ceta
from benchmarks import pages
from benchmarks.label_noise import nyt
from benchmarks.studies import AVERAGED, DEFAULT, RESULTS, Keywords, semeval
from ceta_nb.evaluation.metrics import Floats
from ceta_nb.plots.style import save_figure, series_style, set_title, styled_axes

FOLDER = RESULTS / "curves"
SYSTEMS = {"ce": AVERAGED, "ceta": DEFAULT, "unbraked": DEFAULT | {"brake": 0}}  # by file name
METHODS = {"plain": "ce", "CETA": "ceta"}
KEPT = ("Cause-Effect", "Component-Whole", "Entity-Destination")  # SemEval's three commonest
SPOILT = 0.4  # the share of relation labels that is wrong, or that is missing


def _three_relations(rows: ceta.Corpus | None) -> ceta.Corpus:
    assert rows is not None
    kept = [name if name.startswith(KEPT) else rows.negative for name in rows.label_names()]
    return rows.with_labels(kept)


def spoilt_semeval(fault: str) -> ceta.Dataset:
    """SemEval with most rows unrelated, as in distant labels, and one kind of fault in training."""
    data, rng = semeval(), np.random.RandomState(0)
    train, dev, test = map(_three_relations, (data.train, data.dev, data.test))
    ids, related = train.label_ids.copy(), np.flatnonzero(train.label_ids != train.negative_id)
    if fault == "missing":
        ids[rng.permutation(related)[: round(SPOILT * len(related))]] = train.negative_id
    else:
        count = round(len(related) * SPOILT / (1 - SPOILT))
        unrelated = rng.permutation(np.flatnonzero(ids == train.negative_id))
        ids[unrelated[:count]] = rng.choice(ids[related], count)
    return ceta.Dataset(f"semeval, {fault} labels", replace(train, label_ids=ids), dev, test)


class Condition(NamedTuple):
    title: str
    data: Callable[[], ceta.Dataset]
    keywords: Keywords
    systems: dict[str, str] = METHODS


CONDITIONS = {
    "wrong": Condition(
        "Wrong labels",
        partial(spoilt_semeval, "wrong"),
        {"steps": 700},
        METHODS | {"CETA, no brake": "unbraked"},
    ),
    "missing": Condition("Missing labels", partial(spoilt_semeval, "missing"), {"steps": 700}),
    "distant": Condition("Distant labels", nyt, {"epochs": 2}),
}


def answers(model: ceta.Model, rows: ceta.Corpus | None) -> dict[str, list[int]]:
    """Each row's likeliest relation: its log-odds against none in hundredths, and its verdict."""
    assert rows is not None
    chances = model.predict_proba(rows).clip(lower=1e-30)
    none, gold = chances.pop(model.negative), rows.label_names()
    return {
        "odds": np.ceil(100 * np.log(chances.max(axis=1) / none)).astype(int).tolist(),
        "right": np.flatnonzero(chances.idxmax(axis=1) == gold).tolist(),
        "related": np.flatnonzero(gold != rows.negative).tolist(),
        "sentence": rows.sentence_ids.tolist(),
    }


def train(name: str, method: str, seed: int) -> None:
    if (path := FOLDER / f"{name}-{method}-seed{seed}.json").exists():
        return
    data, keywords = CONDITIONS[name].data(), CONDITIONS[name].keywords | SYSTEMS[method]
    model = ceta.fit(data.train, data.dev, seed=seed, precision="fp32", progress=False, **keywords)
    run = {
        "settings": model.settings,
        "dev": answers(model, data.dev),
        "test": answers(model, data.test),
    }
    FOLDER.mkdir(exist_ok=True)
    path.write_text(json.dumps(run, separators=(",", ":")) + "\n", encoding="utf-8")


class Ranked:
    """One run's answers on one split, surest first."""

    def __init__(self, stored: dict[str, list[int]]) -> None:
        order = np.argsort(-np.array(stored["odds"]), kind="stable")
        self.odds, self.sentences = (np.array(stored[key])[order] for key in ("odds", "sentence"))
        self.right, self.related = (np.isin(order, stored[key]) for key in ("right", "related"))

    def curve(self, counts: Floats | None = None) -> tuple[Floats, Floats]:
        """Precision and recall after each answer, with each sentence counted so many times."""
        weights = np.ones(len(self.odds)) if counts is None else counts[self.sentences]
        hits = (weights * self.right).cumsum()
        return hits / weights.cumsum().clip(min=1), hits / weights[self.related].sum()

    def at_line(self, line: float = 0, counts: Floats | None = None) -> tuple[float, float]:
        """Precision and recall, if a relation needs odds above this line."""
        precision, recall = self.curve(counts)
        last = max(0, int((self.odds > line).sum()) - 1)
        return precision[last], recall[last]

    def precision_at(self, recalls: Any, counts: Floats | None = None) -> Any:
        """Precision at the highest line that reaches each recall, or NaN if none does."""
        precision, recall = self.curve(counts)
        return np.append(precision, np.nan)[np.searchsorted(recall, recalls)]

    def best_line(self) -> float:
        return float(self.odds[np.argmax(f1(*self.curve()))] - 1)

    def average_precision(self) -> float:
        return float(self.curve()[0][self.right].sum() / self.related.sum())


def f1(precision: Any, recall: Any) -> Any:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)


def runs(name: str, split: str = "test") -> dict[str, list[Ranked]]:
    """Each method's runs, for the seeds that all have."""
    systems = CONDITIONS[name].systems
    paths = {label: sorted(FOLDER.glob(f"{name}-{m}-seed*.json")) for label, m in systems.items()}
    seeds = min(map(len, paths.values()))
    return {
        label: [Ranked(json.loads(path.read_bytes())[split]) for path in own[:seeds]]
        for label, own in paths.items()
    }


def gains(found: dict[str, list[Ranked]], counts: Floats | None = None) -> Floats:
    """For each seed, CETA's precision less that of plain training at CETA's recall."""
    points = [run.at_line(0, counts) for run in found["CETA"]]
    pairs = zip(points, found["plain"], strict=True)
    return np.array([p - plain.precision_at(r, counts) for (p, r), plain in pairs])


def column(name: str) -> dict[str, str]:
    def both(figure: Callable[[Ranked, Ranked], Any]) -> dict[str, str]:
        means = {k: np.mean([*map(figure, test[k], dev[k])], axis=0) for k in test}
        return {k: ", ".join(f"{100 * x:.1f}" for x in np.atleast_1d(means[k])) for k in test}

    test, dev = runs(name), runs(name, "dev")
    sentences = test["plain"][0].sentences.max() + 1
    draws = np.random.RandomState(0).multinomial(sentences, [1 / sentences] * sentences, 500)
    low, high = 100 * np.nanquantile([gains(test, each).mean() for each in draws], [0.025, 0.975])
    trained = both(lambda run, _: (*run.at_line(), f1(*run.at_line())))
    ranking = both(lambda run, _: run.average_precision())
    tuned = both(lambda run, on_dev: f1(*run.at_line(on_dev.best_line())))
    gain = 100 * gains(test)
    cells = {
        "Plain: P, R, F1": trained["plain"],
        "CETA: P, R, F1": trained["CETA"],
        "CETA, no brake: P, R, F1": trained.get("CETA, no brake", ""),
        "CETA's gain in P at the same recall": f"{gain.mean():+.1f} ({low:+.1f} to {high:+.1f})",
        "The same, each seed": ", ".join(f"{each:+.1f}" for each in gain),
        "Average precision: plain, CETA": ", ".join(ranking[k] for k in METHODS),
        "F1 with a threshold from dev: plain, CETA": ", ".join(tuned[k] for k in METHODS),
    }
    return {label: text.replace("-", "−") for label, text in cells.items()}


def curves_table() -> str:
    table = pd.DataFrame({each.title: column(name) for name, each in CONDITIONS.items()})
    return (
        f"{table.to_markdown(disable_numparse=True)}\n\nMeasured on test rows: SemEval's with "
        "three relations in the first two columns, and nyt-10k's in the last. Each 95% interval "
        "resamples the sentences, and not the seeds.\n"
    )


def draw() -> None:
    _, panels = plt.subplots(1, 3, figsize=(9.6, 3.5), sharey=True, layout="constrained")
    recalls = np.linspace(0.05, 1, 96)
    for ax, (name, condition) in zip(panels, CONDITIONS.items(), strict=True):
        styled_axes(ax).set(xlabel="Recall (%)", xlim=(0, 100), ylim=(0, 102))
        set_title(ax, f"{condition.title}: {'nyt-10k' if name == 'distant' else 'SemEval'}")
        for index, (label, own) in enumerate(runs(name).items()):
            style = series_style(index) | {"linestyle": ["--", "-", ":"][index], "linewidth": 1.3}
            for run in own:
                ax.plot(100 * recalls, 100 * run.precision_at(recalls), **style | {"marker": ""})
                precision, recall = run.at_line()
                mark = {"markersize": 8, "markeredgecolor": "white", "zorder": 3}
                ax.plot(
                    100 * recall, 100 * precision, label=label * (run is own[0]), **style, **mark
                )
    panels[0].set_ylabel("Precision (%)")
    panels[0].legend(
        loc="lower left", frameon=False, title="Marks: own thresholds", alignment="left"
    )
    save_figure(panels[0], pages.ROOT / "docs/pictures/curves.png")


CURVE_TABLES = {"curves": curves_table}


def main(seeds: int = 3) -> None:
    for name, condition in CONDITIONS.items():
        for seed in range(seeds):
            for method in condition.systems.values():
                train(name, method, seed)
    draw()
    print(table := curves_table())
    for source in pages.sources():
        pages.fill(source, {"curves": table})


if __name__ == "__main__":
    typer.run(main)
