"""What makes a lesson short, with no change to its code: less data and training, and tiny models.

`shorten` runs inside the lesson's kernel.
"""

import gc
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
import pooch
import torch
import transformers
from IPython import get_ipython
from support import SMALL_NLI

import ceta_nb as ceta
from ceta_nb import fitting
from ceta_nb.data.datasets.loading import demo
from ceta_nb.methods import collapse
from ceta_nb.methods.recipes import Call
from ceta_nb.system.hardware import seeded
from ceta_nb.training import loop
from ceta_nb.training.loop import Run
from ceta_nb.workflows import datasets
from ceta_nb.workflows.lesson_files import lesson_files

EPOCHS, JOINT_STEPS = 2, 80
BATCHES = defaultdict(lambda: 4, {1: 30})  # an epoch's; lesson 1's model must find something
KEEP_DATA = {2, 4}  # these assert things of the whole demo corpus
whole_demo = cache(demo)


def save_pretrained_models(texts, names):
    """Tiny models, in folders that are named like the defaults and so are taken in their place."""
    words = sorted({word for text in texts for word in re.findall(r"\w+|\S", text.lower())})
    vocabulary = {
        w: at for at, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }

    def new(kind, labels, size, layers):
        config = transformers.BertConfig(
            vocab_size=len(vocabulary), hidden_size=size, num_hidden_layers=layers,
            num_attention_heads=1, intermediate_size=4, id2label=dict(enumerate(labels)),
            label2id={label: at for at, label in enumerate(labels)},
        )  # fmt: skip
        return kind(config)

    tags = ["O", "I-PER", "I-ORG", "I-LOC"]
    tag_of = {word: f"I-{kind[:3]}" for name, kind in names for word in name.lower().split()}
    tagger = new(transformers.BertForTokenClassification, tags, len(tags), 0)
    rows = [tags.index(tag_of.get(word, "O")) for word in vocabulary]
    tagger.bert.embeddings.word_embeddings.weight.data = 10 * torch.eye(len(tags))[rows]
    tagger.classifier.weight.data = torch.eye(len(tags))
    models = {
        "dslim/bert-base-NER": tagger,
        SMALL_NLI: new(transformers.BertForSequenceClassification, ["no", "entailment"], 4, 2),
        "sentence-transformers/all-MiniLM-L6-v2": new(transformers.BertModel, tags, 64, 1),
    }
    for name, model in models.items():
        model.save_pretrained(name)
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(name)


def save_stand_ins():
    """Tiny models that know the sample's words. Their tagger finds the firms."""
    files = lesson_files()
    texts = [doc.text for doc in ceta.read_documents([files.docs, files.later])]
    firms = pd.concat([files.truth, files.later_truth]).query("head_type == 'organization'")
    with seeded(0):
        save_pretrained_models(texts, [(name, "ORG") for name in firms["head"]])


def small_demo():
    data = whole_demo()
    return replace(data, train=data.train[:1500], dev=data.dev[:400], test=data.test[:400])


def tiny_call(preset, method, encoder, settings):
    """The model of `build` has to learn something, or the graph would be empty."""
    if method == "joint":
        preset, settings = "demo", settings | {"steps": JOINT_STEPS}
    return Call(preset, method, encoder, settings)


def brief_run(batches, objective, settings, seed):
    if settings.context == "sentence":
        every = objective.batches
        objective.batches = lambda *given: list(islice(cycle(every(*given)), batches))
        settings = replace(settings, epochs=min(settings.epochs or EPOCHS, EPOCHS))
    return Run(objective, settings, seed)


def shorten(number):
    """Make this lesson short. Its figures are still drawn, but not rendered."""
    datasets._NAMED["demo"] = whole_demo if number in KEEP_DATA else small_demo
    fitting.Call, loop.Run = tiny_call, partial(brief_run, BATCHES[number])
    collapse.FEWEST = 0  # a model that is hardly trained may find nothing
    pooch.os_cache = lambda name: Path("cache").resolve()  # for the stand-ins' answers
    get_ipython().run_line_magic("config", "InlineBackend.figure_formats = set()")
    gc.freeze()  # or forgetting each lesson's variables would take most of a second
