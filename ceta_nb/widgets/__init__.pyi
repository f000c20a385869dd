from .theory import bound_explorer as bound_explorer
from .browsing import corpus_browser as corpus_browser
from .theory import consensus_playground as consensus_playground
from .models import live_curves as live_curves
from .extracting import extraction_box as extraction_box
from .models import feature_viewer as feature_viewer
from .reviewing import label_reviewer as label_reviewer
from .models import threshold_explorer as threshold_explorer
