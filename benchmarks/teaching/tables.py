"""The stored runs as the tables and the plot about descriptions."""

from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes

from benchmarks.tables.cells import each_seed, table
from benchmarks.teaching.studies import (
    CHECKED,
    POSITIVES,
    RANDOM,
    SAMPLES,
    plain_scorer,
    runs,
    second_model,
)
from ceta_nb.plots.style import series_style, set_title, styled_axes
from ceta_nb.workflows.comparisons.reports import percent

ON_NYT = "Measured on nyt-10k: 2,145 test rows."


def figures(study: str, part: str = "default") -> pd.DataFrame:
    """One line for each seed."""
    return pd.DataFrame([run[part] for run in runs(study)])


def row(title: str, study: str, part: str = "default") -> dict[str, str]:
    found = figures(study, part)
    means = {
        name: percent(found[key].mean()) for name, key in (("P", "precision"), ("R", "recall"))
    }
    each = each_seed(found.f1) if len(found) > 1 else ""
    return {"Given": title, **means, "F1": percent(found.f1.mean()), "Each seed": each}


def headline() -> str:
    rows = [
        row("Descriptions alone", "descriptions", "small"),
        row("Distant labels and descriptions", "taught"),
        row("The same, distilled", "distilled"),
        row("The same, with dev's 2,363 rows as checked rows", "checked"),
    ]
    caption = f"{ON_NYT} Only the last line uses clean labels for more than selection."
    return table(rows, caption + second_model("taught", "distilled", "checked"))


def ablation() -> str:
    rows = [
        row("The student alone", "taught", "student"),
        row("The student and the untuned model", "taught", "untuned"),
        row("The student, less its CETA member, and the teacher", "taught", "no CETA"),
        row("The student and the teacher (the recipe)", "taught"),
        row("Distilled with plain training", "distilled", "ce"),
        row("Distilled with CETA (the recipe)", "distilled"),
    ]
    return table(rows, ON_NYT + second_model("taught", "distilled"))


def costs() -> str:
    def cells(title: str, study: str) -> dict[str, str]:
        found = figures(study)
        minutes = ", ".join(f"{seconds / 60:.1f}" for seconds in found.seconds)
        peak = f"{found.gigabytes.max():.1f}"
        kinds = ", ".join("bf16" if "bf16" in run["hardware"] else "fp32" for run in runs(study))
        return {"Run": title, "Processor minutes": minutes, "Arithmetic": kinds, "Peak GB": peak}

    names = {
        "taught": "nyt-10k",
        "distilled": "Distilling it",
        "checked": "nyt-10k with checked rows",
    }
    rows = [cells(title, study) for study, title in names.items()]
    rows.append(cells("SemEval, 8 rows a relation", "examples"))
    return table(
        rows, "For each seed, on one thread. The bf16 runs had AVX-512, and the rest AVX2."
    )


def audit() -> str:
    found = figures("taught").auroc
    judge = "The student and the teacher"
    rows = [{"Judge": judge, "AUROC": percent(found.mean()), "Each seed": each_seed(found)}]
    caption = "Finding the wrong labels among nyt-10k's 463 checked rows, in percent."
    return table(rows, caption + second_model("taught"))


def examples() -> str:
    rows = [
        row("Descriptions alone", "semeval-descriptions", "small"),
        row("8 rows a relation, and no descriptions", "examples", "labels alone"),
        row("8 rows a relation, and descriptions", "examples"),
    ]
    caption = f"Measured on semeval: a fixed random {SAMPLES['semeval']} of its test rows."
    return table(rows, caption + plain_scorer("semeval-descriptions") + second_model("examples"))


def few_checks() -> str:
    def positives(count: int) -> dict[str, str]:
        part = f"positives {count}"
        total = figures("few-checks", part).rows.max()
        return row(f"Up to {count} of each relation, {total} in all", "few-checks", part)

    rows = [row("Descriptions alone", "descriptions", "small"), *map(positives, POSITIVES)]
    rows += [row(f"{count} at random", "few-checks", f"random {count}") for count in RANDOM]
    rows += [row(f"{CHECKED} suggested", "checking", f"suggest {CHECKED}")]
    return table(rows, f"{ON_NYT} The checked rows come from dev, which has nine of the relations.")


def plot_checking() -> Axes:
    ax, start = styled_axes(size=(5.5, 3.4)), figures("descriptions", "small").f1.mean()
    curves = {"suggest": ("checking", [CHECKED]), "random": ("few-checks", RANDOM)}
    for index, (how, (study, counts)) in enumerate(curves.items()):
        f1 = [start, *(figures(study, f"{how} {count}").f1.mean() for count in counts)]
        ax.plot([0, *counts], [100 * each for each in f1], label=how, **series_style(index))
    ax.set(xlabel="Rows checked", ylabel="Test F1 (%)", xticks=[0, *RANDOM])
    ax.legend(title="Rows chosen by", frameon=False)
    set_title(ax, "From descriptions alone, on nyt-10k")
    return ax


TEACHING_TABLES: dict[str, Callable[[], str]] = {
    "taught": headline,
    "taught-parts": ablation,
    "taught-costs": costs,
    "taught-audit": audit,
    "taught-examples": examples,
    "taught-checking": few_checks,
}
