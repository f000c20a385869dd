from .audit import find_label_issues as find_label_issues
from .audit import fix_labels as fix_labels
from .data.corpus import Corpus as Corpus
from .data.datasets import Dataset as Dataset
from .data.datasets import load_dataset as load_dataset
from .data.inspection import inspect as inspect
from .data.labelling import label_distantly as label_distantly
from .data.noise import inject_noise as inject_noise
from .data.reading import read as read
from .data.review import apply_review as apply_review
from .errors import CetaError as CetaError
from .errors import CetaWarning as CetaWarning
from .experiments.comparing import compare as compare
from .experiments.comparison import Comparison as Comparison
from .experiments.tuning import search_dropouts as search_dropouts
from .extractor import Model as Model
from .extractor import load as load
from .fitting import fit as fit
from .metrics import Scores as Scores

__version__: str
