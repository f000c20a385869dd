"""Where CETA's gain comes from: its variants on dev, and the ladder from the paper's model."""

from benchmarks.studies import LADDER, TRIES, result
from benchmarks.tables.cells import each_seed, runs_of, system_cells, table
from ceta_nb.workflows.comparisons.reports import percent

GAIN, BASELINES = "ΔF1 (95% interval)", ("plain", "plain, averaged")


def gains() -> str:
    """The default against plain training, without and with the averaging that CETA has."""
    corpora = {"nyt-10k": "ceta", "Noisy SemEval": "noisy-semeval", "nyt-10k, stripped": "stripped"}
    rows = [
        {"Corpus": name, "Seeds": str(len(runs_of(study, "CETA")))}
        | {f"Over {plain}": system_cells(study, "CETA", plain)[GAIN] for plain in BASELINES}
        for name, study in corpora.items()
    ]
    return table(rows, "The default CETA's gain in test F1, with its 95% interval.")


def tries() -> str:
    ways = {
        "Last head": "last f1",
        "Mean head": "mean f1",
        "Last head, averaged": "last, averaged f1",
        "Mean head, averaged": "mean, averaged f1",
    }
    rows = [
        {"Corpus and system": name, "Seeds": ", ".join(map(str, runs.seed))}
        | {heading: each_seed(runs[f"watched {way}"]) for heading, way in ways.items()}
        for name, runs in ((name, result(name).runs) for name in TRIES)
    ]
    return table(rows, "Dev F1 of each seed, at the epoch that is best for that column.")


def ladder() -> str:
    def scores(step: str, system: str) -> dict[str, str]:
        row = result(step).table.loc[system]
        return {f"{system} P, R": f"{percent(row.precision)}, {percent(row.recall)}"} | {
            f"{system} F1": percent(row.f1)
        }

    rows = [
        {"Step": step} | scores(step, "Plain") | scores(step, "CETA")
        | {"CETA's gain (95% interval)": system_cells(step, "CETA")[GAIN]}
        for step in LADDER
    ]  # fmt: skip
    return table(rows, "Measured on the test split of nyt-10k, with seed 0 alone.")
