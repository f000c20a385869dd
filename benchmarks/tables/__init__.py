"""The studies' results as Markdown tables, by the names that mark their places in the docs."""

from collections.abc import Callable
from functools import partial

from benchmarks.tables.ceta import adaptation, audit, headline, members, shift, systems
from benchmarks.tables.denoisers import denoisers, detection, published
from benchmarks.tables.gains import gains, ladder, tries
from benchmarks.tables.pretrained import changes, inner_life, papers_rows, under_bilstm
from benchmarks.tables.recipes import recipes
from benchmarks.tables.shifted import families, gain_left, recovery

ONE_STUDY = (
    "ceta", "hidden", "parts", "discrepancy", "beta", "classifiers", "sampling", "semeval",
    "noisy-semeval", "no-dev", "noisy-best", "stripped", "classifiers-test", "gru-attention",
)  # fmt: skip
TABLES: dict[str, Callable[[], str]] = {name: partial(systems, name) for name in ONE_STUDY} | {
    "encoders": partial(systems, "convolutions", "transformers"),
    "best": partial(systems, "best", "dev-alone"),
    "under-bilstm": under_bilstm,
    "changes": changes,
    "inner-life": inner_life,
    "papers-rows": papers_rows,
    "gains": gains,
    "tries": tries,
    "ladder": ladder,
    "members": members,
    "adaptation": adaptation,
    "shift": shift,
    "audit": audit,
    "headline": headline,
    "recipes": recipes,
    "denoisers": denoisers,
    "detection": detection,
    "published": published,
    "families": families,
    "recovery": recovery,
    "gain-left": gain_left,
}
