"""Small builders shared by the tests of encoders, methods and models."""

from functools import partial

import pytest
import torch

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.config.registries import METHODS
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Span
from ceta_nb.methods.job import Job
from ceta_nb.methods.recipes import resolve
from ceta_nb.system.hardware import seeded

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
SMALL_NLI = "cross-encoder/nli-deberta-v3-xsmall"
# Those that need only labelled sentences:
LABEL_METHODS = [name for name in METHODS if name not in ("teacher", "joint")]
CPU = torch.device("cpu")
VARIANTS = {
    "cnn": {"encoder": "cnn"},
    "pcnn": {"encoder": "pcnn"},
    "bilstm": {"encoder": "bilstm"},
    "bert": {"encoder": "bert"},
    "markers": {"encoder": "bert", "markers": True},
    "bert-bilstm": {"encoder": "bert-bilstm"},
}
RECURRENT = {name: {"encoder": name} for name in ("bilstm2", "bigru", "pa-lstm")}


def command(capsys, *words):
    """The exit code of `ceta` with these arguments, and all that it printed."""
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    printed = capsys.readouterr()
    return stop.value.code, printed.out + printed.err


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


def new_job(corpus, method, encoder="cnn", **settings):
    """The method with its demo settings, and a job for it."""
    recipe = resolve("demo", method, encoder, settings)
    make = partial(recipe.encoder.create, recipe.encoder_settings, corpus)
    return recipe.method, Job(corpus, None, make, recipe.training, 0, False)


def briefly(method):
    """Keywords of `quick_fit` that run every stage of a method in about a second."""
    own = {
        "rl1": {"selector_epochs": 2, "pretrain_epochs": 1, "min_rows": 15_000},
        "dsgan": {"selector_epochs": 2, "pretrain_epochs": 1, "min_rows": 15_000},
        "rl2": {"selector_epochs": 1, "rounds": 2},
        "sent": {"rounds": 1, "filter_threshold": 0.8},
        "arnor": {"encoder": "bilstm", "epochs": 3},
        "rehession": {"encoder": None},
        "cotype-rm": {"encoder": None, "round_steps": 9000},
    }
    if method == "logistic":
        return {"method": method}
    return {"method": method, "encoder": "cnn", "epochs": 2} | own.get(method, {})


def brief_fit(train, dev, method, **settings):
    return ceta.fit(train, dev, preset="demo", progress=False, **briefly(method) | settings)


def tiny_reader(folder, family="deberta-v2", labels=("contradiction", "entailment", "neutral")):
    """The folder of an entailment model with random weights."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    own = {
        "deberta-v2": {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}
        | {"share_att_key": True, "position_buckets": 16, "pooler_hidden_size": 16},
        "bart": {"decoder_layers": 1, "decoder_attention_heads": 2, "eos_token_id": 102},
    }
    config = AutoConfig.for_model(
        family, vocab_size=30522, pad_token_id=0, id2label=dict(enumerate(labels)),
        intermediate_size=16, initializer_range=0.3, **sizes, **own.get(family, {}),
    )  # fmt: skip
    with seeded(0):
        AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(TINY_BERT).save_pretrained(folder)
    return str(folder)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def same_weights(first, second):
    one, other = first.scorer.state_dict(), second.scorer.state_dict()
    return all(torch.equal(one[name], other[name]) for name in one)
