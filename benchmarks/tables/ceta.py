"""The tables about CETA, the best preset, adaptation and auditing."""

import pandas as pd

from benchmarks import label_noise
from benchmarks.label_shift import AFTER_TRAINING
from benchmarks.studies import result
from benchmarks.tables.cells import detector_cells, each_seed, runs_of, system_cells, table
from ceta_nb.methods.adapting import HOWS
from ceta_nb.workflows.comparisons.reports import percent


def systems(*studies: str) -> str:
    """Each system of these studies, which share their data and split."""
    rows = [system_cells(study, name) for study in studies for name in result(study).table.index]
    return table(rows, f"Measured on {result(studies[0]).title}.")


def headline() -> str:
    chosen = {
        "BiLSTM, plain": ("ceta", "plain"),
        "BiLSTM, plain, tuned on its own": ("ceta", "plain, tuned"),
        "BiLSTM, plain, its weights averaged": ("ceta", "plain, averaged"),
        "BiLSTM + CETA (the default)": ("ceta", "CETA"),
        "CNN + CETA": ("convolutions", "CETA / cnn"),
        "PCNN + CETA": ("convolutions", "CETA / pcnn"),
        "MiniLM + CETA": ("transformers", "CETA / bert"),
        "Frozen MiniLM + BiLSTM, plain": ("frozen", "MiniLM, frozen, plain"),
        "Frozen MiniLM + BiLSTM + CETA": ("frozen", "MiniLM, frozen, CETA"),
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


def audit() -> str:
    detectors = {
        "Flag everything": (pd.DataFrame([label_noise.flag_everything_scores()]), "everything"),
        "Label only": (pd.DataFrame([label_noise.label_only_scores()]), "label_only"),
        "cleanlab, plain BiLSTM": (runs_of("ceta", "plain, tuned"), "cleanlab"),
        "Ours, plain BiLSTM": (runs_of("ceta", "plain, tuned"), "noise"),
        "Ours, CETA BiLSTM": (runs_of("ceta", "CETA"), "noise"),
        "Ours, best preset": (runs_of("best", "best"), "noise"),
    }
    rows = [{"Detector": name} | detector_cells(*found) for name, found in detectors.items()]
    caption = (
        "Finding the wrong labels among nyt-10k's checked rows, in percent. In brackets is the "
        "95% interval over sentences, averaged over seeds."
    )
    return table(rows, caption)
