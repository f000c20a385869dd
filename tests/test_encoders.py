import gzip
import hashlib
import warnings
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CPU, TINY_BERT, VARIANTS, corpus_of, new_encoder, quick_fit

import ceta_nb as ceta
from ceta_nb.data.hiding import hide_names
from ceta_nb.networks.encoders.tokens import lay_out
from ceta_nb.networks.encoders.vectors import load_vectors, word_tokenizer

variants = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
WORDS = [f"w{index}" for index in range(60)]
TOKENIZER = word_tokenizer(WORDS)


def encode(encoder, corpus):
    with torch.no_grad():
        return encoder(encoder.prepare(corpus, CPU).batch(np.arange(len(corpus))))


@st.composite
def sentences(draw):
    length = draw(st.integers(1, len(WORDS)))
    span = st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)
    return WORDS[:length], draw(st.lists(st.tuples(span, span), min_size=1, max_size=3))


def corpus_over(words, pairs):
    def characters(start, end):
        return len(" ".join([*words[:start], ""])), len(" ".join(words[:end]))

    return corpus_of(*[(" ".join(words), characters(*h), characters(*t), "r") for h, t in pairs])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(sentences(), st.none() | st.integers(0, 5), st.integers(1, 70), st.booleans())
def test_a_crop_keeps_both_entities_whole_within_its_limit(sentence, window, limit, share):
    words, pairs = sentence
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*longer than max_length")
        laid = lay_out(corpus_over(words, pairs), TOKENIZER, None, window, limit, share)
    for row, pair in enumerate(pairs):
        ids = np.split(laid.ids - 1, laid.starts[1:])[laid.sequence[row]]
        for (start, end), (left, right) in zip(pair, laid.spans[row], strict=True):
            assert list(ids[left:right]) == list(range(start, end))
        assert len(ids) <= max(limit, len({*range(*pair[0]), *range(*pair[1])}))
        assert (np.diff(ids) > 0).all()
        if window is None and len(words) <= limit:
            assert len(ids) == len(words)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(sentences())
def test_hiding_removes_every_name_and_nothing_else(sentence):
    words, pairs = sentence
    named = {index for pair in pairs for span in pair for index in range(*span)}
    hidden = hide_names(corpus_over(words, pairs))
    rest = [word for word in hidden.texts[0].split() if word != "entity"]
    assert rest == [word for index, word in enumerate(words) if index not in named]
    assert set(hidden.entity_names()) == {"entity"}


@variants
@pytest.mark.parametrize("hide", ["never", "always"])
def test_a_row_is_encoded_the_same_alone_as_in_a_padded_batch(demo, variant, hide):
    corpus = demo.dev[:60]
    encoder = new_encoder(corpus, hide_names=hide, **variant)
    together = encode(encoder, corpus)
    for row in range(0, 60, 7):
        assert torch.allclose(encode(encoder, corpus[row])[0], together[row], atol=2e-5)


@variants
def test_nested_overlapping_and_identical_spans_are_told_apart(variant):
    text = "The Bank of Tolmouth Bay opened in May"
    bank, town, bay = (4, 20), (12, 20), (12, 24)
    pairs = [(bank, town), (town, bank), (bank, bay), (town, town)]
    corpus = corpus_of(*[(text, head, tail, "r") for head, tail in pairs])
    z = encode(new_encoder(corpus, **variant), corpus)
    assert z.isfinite().all() and torch.pdist(z).min() > 1e-3


@variants
def test_entities_at_the_ends_of_a_long_text_are_both_read(variant):
    filler = " and so on" * 900
    texts = [f"{head}{filler} {tail}" for head, tail in ["ab", "ba", "aa", "bb"]]
    corpus = corpus_of(*[(text, (0, 1), (len(text) - 1, len(text)), "r") for text in texts])
    with pytest.warns(ceta.CetaWarning, match=r"4 of 4 rows .* cropped .*rows.csv, line 1"):
        z = encode(
            new_encoder(corpus, max_length=4000, **variant)
            if "bert" in variant["encoder"]
            else new_encoder(corpus, hidden_size=512, **variant),  # some filter peaks at each end
            corpus,
        )
    assert torch.pdist(z).min() > 1e-4


def test_an_entity_too_long_for_a_transformer_is_refused_with_its_line():
    text = "word " * 600
    corpus = corpus_of(("a b", (0, 1), (2, 3), "r"), (text, (0, 2994), (2995, 2999), "r"))
    with pytest.raises(ceta.CetaError, match=r"rows.csv, line 2: the two entities alone"):
        encode(new_encoder(corpus, "bert"), corpus)


@variants
def test_text_that_the_tokeniser_drops_still_encodes(variant):
    corpus = corpus_of(("\u200b\u200b", (0, 1), (1, 2), "r"), ("a \u200b", (0, 1), (2, 3), "r"))
    assert encode(new_encoder(corpus, **variant), corpus).isfinite().all()


def test_span_pooling_equals_the_hugging_face_model_on_one_sentence():
    from transformers import AutoModel, AutoTokenizer

    text = "Ilse Varn left Tolmouth for good."
    corpus = corpus_of((text, (0, 9), (15, 23), "r"))
    inputs = AutoTokenizer.from_pretrained(TINY_BERT)(text, return_tensors="pt")
    states = AutoModel.from_pretrained(TINY_BERT)(**inputs).last_hidden_state[0]
    spans = [
        (inputs.char_to_token(a), inputs.char_to_token(b - 1) + 1) for a, b in [(0, 9), (15, 23)]
    ]
    expected = torch.cat([states[start:end].mean(0) for start, end in spans])
    assert torch.allclose(encode(new_encoder(corpus, TINY_BERT), corpus)[0], expected, atol=1e-5)


def test_a_sentence_is_encoded_once_for_all_its_pairs(demo):
    examples = new_encoder(demo.dev, "bert").prepare(demo.dev, CPU)
    batches = examples.shuffled(np.arange(len(demo.dev)), 128, np.random.default_rng(0))
    passes = sum(len(examples.batch(rows).tokens) for rows in batches)
    assert sorted(np.concatenate(batches)) == list(range(len(demo.dev)))
    assert passes < len(demo.dev.texts) + len(batches) < len(demo.dev) / 2


GLOVE = "mill 0.5 -1\nthe 2 0.25\n"


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "2 2\n" + GLOVE,
        "\ufeffMill\t0.5\t-1 \r\n\r\nthe 2 0.25\r\nmill 9 9\r\n. . . 1 1\r\n",
        "mill  0.5  -1\nthe  2 0.25",
    ],
    ids=["glove", "word2vec", "as-typed", "aligned"],
)
@pytest.mark.parametrize("name", ["vectors.txt", "vectors.txt.gz"])
def test_vector_files(tmp_path, content, name):
    raw = content.encode()
    (tmp_path / name).write_bytes(gzip.compress(raw) if name.endswith("gz") else raw)
    tokenizer, table = load_vectors(str(tmp_path / name), 50, ["The mill"])
    assert table[tokenizer.encode("The MILL").ids].tolist() == [[2, 0.25], [0.5, -1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + "sea 1\n", "line 3: expected a word and 2 numbers"),
        (GLOVE + "sea 1 2 3\n", "line 3: expected a word and 2 numbers"),
        (GLOVE + "sea 1 x\n", "line 3: could not convert"),
        (GLOVE + "sea 1 nan\n", "line 3: .*NaN"),
        ("zebra 1 2\n", "no word of the corpus"),
        ("", "no word of the corpus"),
    ],
)
def test_bad_vector_files(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(ceta.CetaError, match=message):
        load_vectors(str(tmp_path / "vectors.txt"), 50, ["The mill"])


@pytest.mark.parametrize("source", ["missing.txt", "./no/such/folder"])
def test_a_missing_vector_source_is_reported(demo, source):
    with pytest.raises(ceta.CetaError, match=source):
        quick_fit(demo.train, vectors=source)


def test_glove_comes_from_ceta_data_first_and_then_from_the_hub(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "mill 7 7\n")

    def download(repository, name, revision):
        assert len(bytes.fromhex(revision)) == 20  # a commit, and no branch
        return tmp_path / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setenv("CETA_DATA", str(tmp_path))
    with pytest.raises(ceta.CetaError, match="checksum differs"):
        load_vectors("glove", 50, ["mill"])
    checksum = hashlib.sha256((tmp_path / "glove.6B.zip").read_bytes()).hexdigest()
    monkeypatch.setattr("ceta_nb.networks.encoders.vectors.GLOVE_SHA256", checksum)
    assert load_vectors("glove", 50, ["mill"])[1][1].tolist() == [7, 7]
    (tmp_path / "glove").mkdir()
    (tmp_path / "glove/glove.6B.50d.txt").write_text(GLOVE)
    assert load_vectors("glove", 50, ["mill"])[1][1].tolist() == [0.5, -1]


@pytest.mark.parametrize("tune", [False, True])
def test_pretrained_vectors_move_only_when_tuned(demo, tune):
    model = quick_fit(demo.train[:300], vectors=TINY_BERT, tune_vectors=tune)
    table = load_vectors(TINY_BERT, model.settings["word_size"], [])[1]
    assert torch.equal(model.scorer.encoder.words.weight.cpu(), table) != tune
