from .workflows.audit import find_label_issues as find_label_issues
from .workflows.audit import fix_labels as fix_labels
from .data.corpus import Corpus as Corpus
from .data.datasets.loading import Dataset as Dataset
from .data.datasets.loading import load_dataset as load_dataset
from .workflows.inspection import inspect as inspect
from .text.facts import read_facts as read_facts
from .text.labelling import label_distantly as label_distantly
from .data.noise import inject_noise as inject_noise
from .data.formats.annotated.exporting import export_for_review as export_for_review
from .data.formats.reading import read as read
from .data.review import apply_review as apply_review
from .errors import CetaError as CetaError
from .errors import CetaWarning as CetaWarning
from .workflows.comparisons.comparing import compare as compare
from .workflows.comparisons.results import Comparison as Comparison
from .workflows.comparisons.tuning import search_dropouts as search_dropouts
from .workflows.suggesting import suggest as suggest
from .workflows.zero_shot import zero_shot as zero_shot
from .data.formats.relations import draft_relations as draft_relations
from .model import Model as Model
from .model import load as load
from .fitting import explain_settings as explain_settings
from .fitting import fit as fit
from .evaluation.metrics import Scores as Scores

__version__: str
