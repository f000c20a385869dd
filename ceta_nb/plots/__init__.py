"""Figures in one style. Each `plot_` function takes an `ax`, and gives back the one it drew on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The public names, and the module of each. They load on first use.
_HOMES = {
    "cluster_separation": "features",
    "plot_bound": "bound",
    "plot_comparison": "comparison",
    "plot_confusion": "labels",
    "plot_consensus": "consensus",
    "plot_consensus_curves": "consensus",
    "plot_features": "features",
    "plot_history": "curves",
    "plot_issues": "labels",
    "plot_labels": "labels",
    "plot_rows": "sentences",
    "plot_thresholds": "thresholds",
    "plot_triples": "sentences",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from ceta_nb.plots.bound import plot_bound as plot_bound
    from ceta_nb.plots.comparison import plot_comparison as plot_comparison
    from ceta_nb.plots.consensus import plot_consensus as plot_consensus
    from ceta_nb.plots.consensus import plot_consensus_curves as plot_consensus_curves
    from ceta_nb.plots.curves import plot_history as plot_history
    from ceta_nb.plots.features import cluster_separation as cluster_separation
    from ceta_nb.plots.features import plot_features as plot_features
    from ceta_nb.plots.labels import plot_confusion as plot_confusion
    from ceta_nb.plots.labels import plot_issues as plot_issues
    from ceta_nb.plots.labels import plot_labels as plot_labels
    from ceta_nb.plots.sentences import plot_rows as plot_rows
    from ceta_nb.plots.sentences import plot_triples as plot_triples
    from ceta_nb.plots.thresholds import plot_thresholds as plot_thresholds


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
