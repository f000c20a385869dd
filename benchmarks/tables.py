"""The studies' results as Markdown tables, by the names that mark their places in the docs."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import pandas as pd

from benchmarks import label_noise
from benchmarks.label_shift import AFTER_TRAINING
from benchmarks.studies import result
from ceta_nb.adapting import HOWS
from ceta_nb.experiments.reports import markdown_table, percent

Rows = Iterable[Mapping[str, str]]


def each_seed(values: pd.Series) -> str:
    return ", ".join(map(percent, values.dropna()))


def table(rows: Rows, caption: str) -> str:
    return markdown_table(pd.DataFrame(rows).fillna(""), 1, caption)


def runs_of(study: str, system: str) -> pd.DataFrame:
    runs = result(study).runs
    return runs[runs.system == system]


def _system_cells(study: str, system: str) -> dict[str, str]:
    row, runs = result(study).table.loc[system], runs_of(study, system)
    low, high = percent(row.difference_low, "+"), percent(row.difference_high, "+")
    difference = f"{percent(row.difference, '+')} ({low} to {high})"
    cells = {
        "System": system,
        "P": percent(row.precision),
        "R": percent(row.recall),
        "F1": percent(row.f1) + (f" ± {percent(row.f1_std)}" if row.seeds > 1 else ""),
        "Each seed": each_seed(runs.f1),
        "ΔF1 (95% interval)": "" if row.baseline == system else difference,
    }
    last = {"Last epoch, on dev": percent(row["last epoch"])} if "last epoch" in row else {}
    return cells | last | {"Seconds": f"{row.seconds:,.0f}"}


def systems(*studies: str) -> str:
    """Each system of these studies, which share their data and split."""
    rows = [_system_cells(study, name) for study in studies for name in result(study).table.index]
    return table(rows, f"Measured on {result(studies[0]).title}.")


def headline() -> str:
    chosen = {
        "BiLSTM, plain": ("ceta", "plain"),
        "BiLSTM, plain, tuned on its own": ("ceta", "plain, tuned"),
        "BiLSTM + CETA (the default)": ("ceta", "CETA"),
        "CNN + CETA": ("convolutions", "CETA / cnn"),
        "PCNN + CETA": ("convolutions", "CETA / pcnn"),
        "MiniLM + CETA": ("transformers", "CETA / bert"),
        "MiniLM + BiLSTM + CETA": ("transformers", "CETA / bert-bilstm"),
        "The best preset": ("best", "best"),
    }
    rows = [
        {"Model": name, "Seeds": str(len(runs))}
        | {"F1": percent(runs.f1.mean()), "F1, adapted on dev": percent(runs.learned.mean())}
        for name, runs in ((name, runs_of(*place)) for name, place in chosen.items())
    ]
    return table(rows, "Measured on the test split of nyt-10k. Adapting uses dev's clean labels.")


def members() -> str:
    runs = runs_of("best", "best")
    names = [column.removeprefix("only ") for column in runs if column.startswith("only ")]
    rows = [
        {
            "Member": name,
            "Alone": percent(runs[f"only {name}"].mean()),
            "Alone, each seed": each_seed(runs[f"only {name}"]),
            "The other three": percent(runs[f"without {name}"].mean()),
            "The other three, each seed": each_seed(runs[f"without {name}"]),
        }
        for name in names
    ]
    return table(rows, f"Test F1 on nyt-10k. All four give {percent(runs.f1.mean())}.")


def adaptation() -> str:
    models = {
        "Plain, tuned": runs_of("ceta", "plain, tuned"),
        "CETA": runs_of("ceta", "CETA"),
        "Best": runs_of("best", "best"),
    }
    rows = [
        {"Correction": how}
        | {name: percent(runs[column].mean()) for name, runs in models.items()}
        | {"Best, each seed": each_seed(models["Best"][column])}
        for how, column in zip(AFTER_TRAINING, ("f1", *AFTER_TRAINING[1:]), strict=True)
    ]
    caption = "Test F1 on nyt-10k. Each correction but em is fitted to dev's clean labels."
    return table(rows, caption)


def shift() -> str:
    runs = result("shift").runs
    rows = [
        {"Correction": how} | {f"S{n}": percent(runs[f"S{n}_{how}"].mean()) for n in range(6)}
        | {"S5, each seed": each_seed(runs[f"S5_{how}"])}
        for how in ("unadapted", *HOWS)
    ]  # fmt: skip
    caption = (
        "F1 on SemEval's test split, for the n-gram encoder trained plainly. Each correction but "
        "em is fitted to the clean labels of a fifth of that split, and all are scored on the rest."
    )
    return table(rows, caption)


def _detector_cells(runs: pd.DataFrame, prefix: str) -> dict[str, str]:
    mean = runs.filter(regex=f"^{prefix}_").mean().rename(lambda name: name[len(prefix) + 1 :])

    def bounded(name: str) -> str:
        low, high = percent(mean[f"{name}_low"]), percent(mean[f"{name}_high"])
        return f"{percent(mean[name])} ({low} to {high})"

    return {
        "AUROC": bounded("auroc"),
        "P": percent(mean["precision"]),
        "R": percent(mean["recall"]),
        "F1": bounded("f1"),
        "F1, each seed": each_seed(runs[f"{prefix}_f1"]) if len(runs) > 1 else "",
    }


def audit() -> str:
    detectors = {
        "Flag everything": (pd.DataFrame([label_noise.flag_everything_scores()]), "everything"),
        "Label only": (pd.DataFrame([label_noise.label_only_scores()]), "label_only"),
        "cleanlab, plain BiLSTM": (runs_of("ceta", "plain, tuned"), "cleanlab"),
        "Ours, plain BiLSTM": (runs_of("ceta", "plain, tuned"), "noise"),
        "Ours, CETA BiLSTM": (runs_of("ceta", "CETA"), "noise"),
        "Ours, best preset": (runs_of("best", "best"), "noise"),
    }
    rows = [{"Detector": name} | _detector_cells(*found) for name, found in detectors.items()]
    caption = (
        "Finding the wrong labels among nyt-10k's checked rows, in percent. In brackets is the "
        "95% interval over sentences, averaged over seeds."
    )
    return table(rows, caption)


ONE_STUDY = (
    "ceta", "hidden", "parts", "discrepancy", "beta", "classifiers", "sampling", "semeval",
    "noisy-semeval", "noisy-best",
)  # fmt: skip
TABLES: dict[str, Callable[[], str]] = {name: partial(systems, name) for name in ONE_STUDY} | {
    "encoders": partial(systems, "convolutions", "transformers"),
    "best": partial(systems, "best", "dev-alone"),
    "members": members,
    "adaptation": adaptation,
    "shift": shift,
    "audit": audit,
    "headline": headline,
}
