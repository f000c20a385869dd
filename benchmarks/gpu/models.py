"""The GPU benchmark's text and models. They are generated: speed does not depend on values."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from transformers import BertTokenizer, DebertaV2Config, DebertaV2ForSequenceClassification

import ceta_nb as ceta
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Span
from ceta_nb.networks.encoders.vectors import count_words

DEBERTA_V3 = {
    "vocab_size": 128_100, "relative_attention": True, "position_buckets": 256,
    "pos_att_type": ["p2c", "c2p"], "share_att_key": True, "norm_rel_ebd": "layer_norm",
    "position_biased_input": False, "num_hidden_layers": 12,
}  # fmt: skip
XSMALL = {"hidden_size": 384, "num_attention_heads": 6, "intermediate_size": 1536}
BASE = {"hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}


def write_reader(folder: str | Path, corpus: ceta.Corpus, shape: dict[str, Any]) -> None:
    """An untrained DeBERTa v3 entailment model whose word pieces are the corpus's words."""
    labels = dict(enumerate(["contradiction", "entailment", "neutral"]))
    own = {"id2label": labels, "pooler_hidden_size": shape["hidden_size"]}
    config = DebertaV2Config(**DEBERTA_V3 | own | shape)
    common = [word for word, _ in count_words(corpus.texts).most_common(config.vocab_size - 5)]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *common]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    DebertaV2ForSequenceClassification(config).save_pretrained(folder)


NYT_ROWS, ROWS_A_SENTENCE, RELATIONS, POSITIVE = 371_461, 1.6, 24, 0.3
VOCABULARY, MEDIAN_WORDS, SPREAD = 30_000, 48, 0.3


def like_nyt(rows: int) -> ceta.Corpus:
    """Random sentences as long as a newspaper's. Each has two names, and one row or two."""
    rng, builder = np.random.default_rng(0), CorpusBuilder("generated row")
    count = math.ceil(rows / ROWS_A_SENTENCE)
    lengths = rng.lognormal(np.log(MEDIAN_WORDS), SPREAD, count).astype(int).clip(min=2)
    known = np.array([f"w{rank:05}" for rank in range(VOCABULARY)], dtype=object)
    words = known[(VOCABULARY ** rng.random(lengths.sum())).astype(int)]  # by Zipf's law
    names, width = ["NA", *(f"relation {k}" for k in range(RELATIONS))], len(known[0])
    labels = iter(rng.integers(1, len(names), rows) * (rng.random(rows) < POSITIVE))
    for number, sentence in enumerate(np.split(words, lengths.cumsum()[:-1])):
        starts = (width + 1) * rng.choice(len(sentence), 2, replace=False)
        text, (a, b) = " ".join(sentence), (Span(s, s + width, "NAME") for s in starts.tolist())
        for head, tail in [(a, b), (b, a)][: 1 + (number < rows - count)]:
            builder.add(text, head, tail, names[next(labels)], number + 1)
    return builder.build("NA")
