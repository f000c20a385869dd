"""Relation extraction from noisy, distantly supervised labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# The public names, and the module of each. They load on first use, so this import stays instant.
_HOMES = {
    "CetaError": "errors",
    "CetaWarning": "errors",
    "Comparison": "experiments.comparison",
    "Corpus": "data.corpus",
    "Dataset": "data.datasets",
    "Model": "extractor",
    "Scores": "metrics",
    "apply_review": "data.review",
    "compare": "experiments.comparing",
    "find_label_issues": "audit",
    "fit": "fitting",
    "fix_labels": "audit",
    "inject_noise": "data.noise",
    "inspect": "data.inspection",
    "label_distantly": "data.labelling",
    "load": "extractor",
    "load_dataset": "data.datasets",
    "read": "data.reading",
    "search_dropouts": "experiments.tuning",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from ceta_nb.audit import find_label_issues as find_label_issues
    from ceta_nb.audit import fix_labels as fix_labels
    from ceta_nb.data.corpus import Corpus as Corpus
    from ceta_nb.data.datasets import Dataset as Dataset
    from ceta_nb.data.datasets import load_dataset as load_dataset
    from ceta_nb.data.inspection import inspect as inspect
    from ceta_nb.data.labelling import label_distantly as label_distantly
    from ceta_nb.data.noise import inject_noise as inject_noise
    from ceta_nb.data.reading import read as read
    from ceta_nb.data.review import apply_review as apply_review
    from ceta_nb.errors import CetaError as CetaError
    from ceta_nb.errors import CetaWarning as CetaWarning
    from ceta_nb.experiments.comparing import compare as compare
    from ceta_nb.experiments.comparison import Comparison as Comparison
    from ceta_nb.experiments.tuning import search_dropouts as search_dropouts
    from ceta_nb.extractor import Model as Model
    from ceta_nb.extractor import load as load
    from ceta_nb.fitting import fit as fit
    from ceta_nb.metrics import Scores as Scores


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ceta_nb' has no attribute {name!r}")
    return getattr(import_module(f"ceta_nb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
