"""How much faster a distilled model extracts from raw text than the model that teaches it.

Speed depends on what a model asks and not on how well it was trained, so the taught model has one
student and few questions, and the distilled one few rows.
"""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ceta_nb as ceta
from benchmarks.speed.teacher import dev, seconds
from ceta_nb.networks.entailment import SMALL
from ceta_nb.scorers.premises import as_prose

SENTENCES = 96
SMALLER_TAGGER = "dslim/distilbert-NER"


def save_models(folder: Path) -> list[str]:
    data = ceta.load_dataset("nyt-10k")
    taught = ceta.fit(
        data.train, relations=data.relations, preset="best", members="ngrams, teacher",
        pretrained=SMALL, questions=64, progress=False,
    )  # fmt: skip
    models = {
        "distilled": taught.distil(data.train, rows=2000, steps=200, progress=False),
        "taught": taught,
    }
    for name, model in models.items():
        model.save(folder / name)
    return list(models)


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """Whole calls of `extract`, less a call on one sentence, which is the time to load a tagger."""
    warnings.simplefilter("ignore", ceta.CetaWarning)
    rows = dev()
    texts = [as_prose(text) for text in np.random.default_rng(0).permutation(rows.texts)]
    names = rows.to_frame()[["head", "head_type"]].set_axis(["name", "type"], axis=1)
    finders: dict[str, tuple[Any, str]] = {
        "The default tagger": (None, "fp32"),
        "The same, in int8": (None, "int8"),
        "A smaller tagger, in int8": (SMALLER_TAGGER, "int8"),
        "A list of names": (names.drop_duplicates("name"), "fp32"),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in save_models(Path(folder)):
            for finder, (entities, precision) in finders.items():
                model = ceta.load(Path(folder, name), "cpu", precision)
                extract = partial(model.extract, entities=entities, paths=False)
                count = SENTENCES * (3 if name == "distilled" else 1)
                extract(texts[:4])
                start, whole = (seconds(partial(extract, texts[:n])) for n in (1, 1 + count))
                yield f"{finder}/{name}", {"sentences": count, "seconds": whole - start}
