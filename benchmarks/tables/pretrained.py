"""The tables about CETA with a transformer under the BiLSTM, and about the paper's CETA rows."""

from benchmarks.epochs import stored
from benchmarks.studies import CHANGES, result
from benchmarks.tables.cells import runs_of, system_cells, table
from benchmarks.tables.denoisers import published_cell
from ceta_nb.workflows.comparisons.reports import percent

SCORES = ["precision", "recall", "f1"]


def under_bilstm() -> str:
    rows = [
        {name: cell for name, cell in system_cells(study, system).items() if name != "Seconds"}
        for study in ("learning", "visible", "frozen", "bert-base")
        for system in result(study).table.index
    ]
    return table(rows, f"Each is under a BiLSTM. Measured on {result('frozen').title}.")


def changes() -> str:
    scores = result("changes").table
    cells = {name: ", ".join(map(percent, row)) for name, row in scores[SCORES].iterrows()}
    rows = [
        {"Change": name}
        | {
            "Plain P, R, F1": cells.get(f"{name}: plain", ""),
            "CETA P, R, F1": cells[f"{name}: CETA"],
        }
        for name in CHANGES
    ]
    return table(rows, f"Measured on {result('changes').title}, with seed 0 alone.")


def inner_life() -> str:
    rows = []
    systems = [(s, name) for s in ("visible", "frozen") for name in result(s).table.index]
    for study, system in systems:
        mean = runs_of(study, system).mean(numeric_only=True).dropna()
        row = {"System": system, "Separation": f"{mean.separation:.2f}"}
        for epoch in range(1, len(mean.filter(like="dev_recall ")) + 1):
            own = mean.filter(items=[f"dev_precision {epoch}", f"dev_recall {epoch}"])
            gap = mean.filter(items=[f"discrepancy {epoch}"]).map("({:.2f})".format)
            row[f"Epoch {epoch}"] = " ".join([", ".join(map(percent, own)), *gap])
        rows.append(row)
    caption = "Dev P and R, and in brackets the discrepancy in training. Means of three seeds."
    return table(rows, caption)


def papers_rows() -> str:
    ours = {
        "BiLSTM + CETA": ("The paper preset, for its ten epochs", stored("full")["CETA"]["test"]),
        "BERT + CETA": ("MiniLM, for one epoch", runs_of("transformers", "CETA / bert").iloc[0]),
        "BERT + BiLSTM + CETA": (
            "BERT-base, frozen",
            runs_of("bert-base", "BERT-base, frozen, CETA").iloc[0],
        ),
    }
    rows = [
        {
            "The paper's row": name,
            "Published P, R, F1": published_cell(name),
            "What we ran": what,
            "Measured P, R, F1": ", ".join(percent(scores[key]) for key in SCORES),
        }
        for name, (what, scores) in ours.items()
    ]
    return table(rows, "The paper trained on all of NYT. We trained on nyt-10k, with seed 0.")
