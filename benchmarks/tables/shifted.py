"""Three questions from the shifted-label-distribution paper."""

import pandas as pd

from benchmarks.label_shift import AFTER_TRAINING, PUBLISHED
from benchmarks.studies import FEATURE_MODELS, NEURAL_MODELS, result
from benchmarks.tables.cells import each_seed, runs_of, table
from ceta_nb.workflows.comparisons.reports import percent

CORPORA = {"SemEval": "clean", "nyt-10k": "distant"}


def families() -> str:
    """Does the neural models' lead shrink from clean labels to distant ones?"""
    rows = []
    for name, means in result("distant").table.iterrows():
        row = {"Model": name}
        for corpus, study in CORPORA.items():
            if len(f1 := runs_of(study, name).f1):
                row[corpus] = f"{percent(f1.mean())} ± {percent(f1.std())}"
                row[f"{corpus}, each seed"] = each_seed(f1)
        rows.append(row | {"Seconds on nyt-10k": f"{means.seconds:,.0f}"})
    scores = pd.DataFrame({corpus: result(study).table.f1 for corpus, study in CORPORA.items()})
    neural, featured = scores.loc[[*NEURAL_MODELS]], scores.loc[[*FEATURE_MODELS]]
    leads = {"Neural lead, mean over mean": neural.mean() - featured.mean()}
    leads["Neural lead, best over best"] = neural.max() - featured.max()
    for name, lead in leads.items():
        rows.append({"Model": name} | {corpus: percent(lead[corpus], "+") for corpus in CORPORA})
    return table(
        rows,
        "Test F1 and its deviation over seeds. SemEval's labels are clean, nyt-10k's distant.",
    )


def recovery() -> str:
    """How much of the loss from S1 to S5 does each adaptation recover?"""
    models = {"N-grams": runs_of("shift", "plain")}
    models |= {name: runs_of("recovery", name) for name in result("recovery").table.index}
    rows = []
    for name, runs in models.items():
        loss = (runs.S1_unadapted - runs.S5_unadapted).mean()
        for how in ("unadapted", *PUBLISHED):
            gain = (runs[f"S5_{how}"] - runs.S5_unadapted).mean()
            row = {"Model and correction": f"{name}, {how}"}
            row |= {level: percent(runs[f"{level}_{how}"].mean()) for level in ("S1", "S5")}
            row["S5, each seed"] = each_seed(runs[f"S5_{how}"])
            rows.append(
                row | {"Loss recovered": "" if how == "unadapted" else f"{gain / loss:.0%}"}
            )
    caption = (
        "F1 on four fifths of SemEval's test split, with each correction fitted to the clean "
        "labels of the other fifth. The loss is the unadapted model's, from S1 to S5."
    )
    return table(rows, caption)


def gain_left() -> str:
    """How much of CETA's gain is left when both models are corrected?"""
    pairs = {
        "BiLSTM": ("ceta", "plain", "CETA"),
        "BiLSTM, tuned plain": ("ceta", "plain, tuned", "CETA"),
        "BiLSTM, averaged plain": ("ceta", "plain, averaged", "CETA"),
        "CNN": ("convolutions", "plain / cnn", "CETA / cnn"),
        "PCNN": ("convolutions", "plain / pcnn", "CETA / pcnn"),
    }
    columns = dict(zip(AFTER_TRAINING, ("f1", *AFTER_TRAINING[1:]), strict=True))
    del columns["em"]
    rows = []
    for name, (study, *both) in pairs.items():
        plain, with_ceta = (runs_of(study, system).set_index("seed") for system in both)
        gains = {how: with_ceta[column] - plain[column] for how, column in columns.items()}
        means = {how: percent(gain.mean(), "+") for how, gain in gains.items()}
        seeds = ", ".join(percent(gain, "+") for gain in gains["ba-set"])
        rows.append({"Encoder": name} | means | {"ba-set, each seed": seeds})
    caption = (
        "CETA's test F1 on nyt-10k less the plain model's, when both have the same correction, "
        "fitted to dev's clean labels."
    )
    return table(rows, caption)
