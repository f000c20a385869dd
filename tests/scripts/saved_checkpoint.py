"""The run whose first epoch is in tests/saved/checkpoint-*.pt. Those are never written again."""

import pandas as pd

import ceta_nb as ceta

ROWS = {
    "text": ["Ilse left Varn", "Ilse saw Varn"],
    "head": "Ilse",
    "tail": "Varn",
    "label": ["left", "NA"],
}
SIZES = {"word_size": 2, "position_size": 1, "type_size": 1, "hidden_size": 2, "classifier_size": 0}


def fit(folder, **more):
    corpus = ceta.read(pd.DataFrame(ROWS))
    return ceta.fit(
        corpus, corpus, preset="demo", epochs=2, progress=False, checkpoint=folder, **SIZES, **more
    )
