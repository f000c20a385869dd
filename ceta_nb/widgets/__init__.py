"""Interactive views of any corpus or model, for Jupyter. Each has a counterpart in `plots`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The public names, and the module of each. They load on first use.
_HOMES = {
    "bound_explorer": "bound",
    "consensus_playground": "consensus",
    "corpus_browser": "browsing",
    "extraction_box": "extracting",
    "feature_viewer": "features",
    "label_reviewer": "reviewing",
    "live_curves": "curves",
    "threshold_explorer": "thresholds",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from ceta_nb.widgets.bound import bound_explorer as bound_explorer
    from ceta_nb.widgets.browsing import corpus_browser as corpus_browser
    from ceta_nb.widgets.consensus import consensus_playground as consensus_playground
    from ceta_nb.widgets.curves import live_curves as live_curves
    from ceta_nb.widgets.extracting import extraction_box as extraction_box
    from ceta_nb.widgets.features import feature_viewer as feature_viewer
    from ceta_nb.widgets.reviewing import label_reviewer as label_reviewer
    from ceta_nb.widgets.thresholds import threshold_explorer as threshold_explorer


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
