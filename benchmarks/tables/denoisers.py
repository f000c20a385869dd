"""The tables about the systems that CETA is compared with."""

from benchmarks.published import KBP, NYT
from benchmarks.studies import result
from benchmarks.tables.cells import detector_cells, runs_of, system_cells, table
from ceta_nb.workflows.comparisons.reports import percent


def published_cell(system: str) -> str:
    row = NYT.get(system.replace("BERT-tiny", "BERT"))
    return "" if row is None else f"{row.precision:.2f}, {row.recall:.2f}, {row.f1:.2f}"


def denoisers() -> str:
    rows = [
        system_cells(study, name) | {"Published P, R, F1": published_cell(name)}
        for study in ("denoisers", "tiny-bert")
        for name in result(study).table.index
    ]
    caption = (
        f"Measured on {result('denoisers').title}. The last column alone is published: it is from "
        "the full NYT corpus, and from BERT-base where we have BERT-tiny."
    )
    return table(rows, caption)


def detection() -> str:
    rows = []
    for name, means in result("denoisers").table.dropna(subset="selector_f1").iterrows():
        runs = runs_of("denoisers", name)
        final = {"Final model's F1": percent(means.noise_f1)}
        changed = {
            key.capitalize(): f"{runs[key].fillna(0).mean():,.0f}"
            for key in ("dropped", "relabelled")
        }
        rows.append({"Selector": name} | detector_cells(runs, "selector") | final | changed)
    caption = (
        "Finding the wrong labels among nyt-10k's checked rows, in percent, with the 95% interval "
        "over sentences. The last two columns count training rows."
    )
    return table(rows, caption)


def published() -> str:
    """The paper's rows that no table of measurements shows."""
    rest = {f"NYT: {name}": row for name, row in NYT.items() if row.classifiers}
    rows = [
        {
            "Published": name,
            "P": f"{row.precision:.2f}",
            "R": f"{row.recall:.2f}",
            "F1": f"{row.f1:.2f}",
        }
        for name, row in (rest | {f"KBP: {name}": row for name, row in KBP.items()}).items()
    ]
    return table(rows, "From Tables 3 and 4 of the CETA paper. None of these is measured here.")
