"""Small builders shared by the tests of encoders, methods and models."""

import torch

import ceta_nb as ceta
from ceta_nb.data.corpus import CorpusBuilder, Span
from ceta_nb.hardware import seeded
from ceta_nb.recipes import resolve

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
CPU = torch.device("cpu")
VARIANTS = {
    "cnn": {"encoder": "cnn"},
    "pcnn": {"encoder": "pcnn"},
    "bilstm": {"encoder": "bilstm"},
    "bert": {"encoder": "bert"},
    "markers": {"encoder": "bert", "markers": True},
    "bert-bilstm": {"encoder": "bert-bilstm"},
}


def corpus_of(*rows, negative="auto"):
    """Rows of (text, head span, tail span, label), as lines 1, 2, ... of rows.csv."""
    builder = CorpusBuilder("rows.csv, line")
    for line, (text, head, tail, label) in enumerate(rows, 1):
        builder.add(text, Span(*head), Span(*tail), label, line)
    return builder.build(negative)


def new_encoder(corpus, encoder="bilstm", **settings):
    recipe = resolve("demo", None, encoder, settings)
    with seeded(0):
        return recipe.encoder.create(recipe.encoder_settings, corpus).eval()


def quick_fit(train, dev=None, **settings):
    return ceta.fit(train, dev, **{"preset": "demo", "epochs": 1, "progress": False} | settings)
