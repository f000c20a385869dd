"""From raw text to triples: finding entities, matching types, scoring and merging."""

import itertools
import os
import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from support import corpus_of
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertForTokenClassification, BertTokenizer, TokenizersBackend

from ceta_nb import CetaError, CetaWarning
from ceta_nb.data.corpus import Span
from ceta_nb.data.types import match_type
from ceta_nb.entities.finders import OwnEntities
from ceta_nb.entities.tagger import Tagger
from ceta_nb.extraction import Judge, extract_tables

ENTITIES = {"Ada Quill": "PER", "Velmora": "LOC"}
TEXT = "It rained.\n\nAda Quill was born in\nVelmora. Ada Quill may hail from Velmora."


class Rule(Judge):
    """A model that relates a person to a place, surely if the sentence says "born"."""

    negative, types, relations = "NA", ("PERSON", "LOCATION"), None
    labels, context, arithmetic = ("NA", "born_in", "lives_in"), "sentence", nullcontext
    own_entities = OwnEntities()

    def predict_proba(self, corpus):
        rows = corpus.to_frame()
        typed = (rows["head_type"] == "PERSON") & (rows["tail_type"] == "LOCATION")
        born = typed * np.where(rows["text"].str.contains("born"), 0.9, 0.6)
        return pd.DataFrame({"NA": 1 - born - typed / 20, "born_in": born, "lives_in": typed / 20})

    def held(self, corpus, threshold):
        chances = self.predict_proba(corpus).to_numpy()
        least = chances.max(axis=1, keepdims=True) if threshold is None else threshold
        rows, labels = np.nonzero((chances >= least) & [False, True, True])
        return rows, labels, chances[rows, labels]


def extract(texts=TEXT, entities=ENTITIES, **options):
    return pd.concat(extract_tables(Rule(), texts, entities=entities, **options), ignore_index=True)


def save_tagger(folder, tagged, tokenizer=BertTokenizer):
    """A tagger with no layers and a short window, whose weights spell out each piece's tag."""
    tagged = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"], "O") | tagged
    tags = list(dict.fromkeys(tagged.values()))
    config = BertConfig(
        vocab_size=len(tagged), hidden_size=len(tags), num_hidden_layers=0, num_attention_heads=1,
        max_position_embeddings=16, id2label=dict(enumerate(tags)),
    )  # fmt: skip
    network, units = BertForTokenClassification(config), torch.eye(len(tags))
    rows = [tags.index(tag) for tag in tagged.values()]
    network.bert.embeddings.word_embeddings.weight.data = 10 * units[rows]
    network.classifier.weight.data = units
    network.save_pretrained(folder)
    tokenizer(vocab={piece: i for i, piece in enumerate(tagged)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def tagger_folder(tmp_path_factory):
    tagged = {"ada": "B-PER", "quill": "I-PER", "vel": "B-LOC", "##mora": "O", "##ada": "B-PER"}
    return save_tagger(tmp_path_factory.mktemp("tagger"), tagged | {"青": "B-LOC", "河": "I-LOC"})


def test_offsets_and_lines_point_into_the_document(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, newline="\r\n")
    triples, text = extract(tmp_path), (tmp_path / "a.txt").read_text()
    assert triples["line"].tolist() == [3, 4]
    for row in triples.itertuples():
        assert text[row.head_start : row.head_end] == row.head == "Ada Quill"
        assert text[row.tail_start : row.tail_end] == row.tail == "Velmora"
        assert (row.relation, row.head_type, row.document[-5:]) == ("born_in", "PER", "a.txt")


@pytest.mark.parametrize("wrap", [str, lambda text: [text], lambda text: [{"text": text}]])
def test_without_paths_a_string_is_text_and_no_file_is_read(tmp_path, monkeypatch, wrap):
    monkeypatch.chdir(tmp_path)
    name = "Ada Quill of Velmora.txt"
    (tmp_path / name).write_text(TEXT)
    assert len(extract([name], paths=True)) == 2
    assert extract(wrap(name), paths=False)["sentence"].tolist() == [name]
    for text in ("Amazon.com", ".", "~"):
        with pytest.warns(CetaWarning, match="No sentence mentions"):
            assert extract(wrap(text), paths=False).empty


def test_without_paths_a_path_is_refused(tmp_path, demo_model):
    (path := tmp_path / "a.txt").write_text(TEXT)
    for texts in (path, [path], {"a": path}, iter([TEXT, path])):
        with pytest.raises(CetaError, match="paths=False"):
            demo_model.extract(texts, entities=ENTITIES, paths=False)


def test_dicts_are_documents_as_a_tables_rows_are():
    records = [{"id": 7, "Text": TEXT, "lang": "en"}, {"id": "b", "Text": None}]
    assert extract(records).equals(extract(pd.DataFrame(records)))
    assert set(extract(iter([TEXT, {"body": TEXT}]))["document"]) == {"text 0", "text 1"}
    with pytest.raises(CetaError, match="text 1: no key 'text' among id, words"):
        extract([TEXT, {"id": 1, "words": TEXT}])
    with pytest.raises(CetaError, match="text 0: its 'text' must be a string"):
        extract([{"text": [TEXT]}])


def test_a_gazetteer_a_function_and_a_tagger_agree(tagger_folder):
    def function(sentence):
        found = [(sentence.find(name), name, kind) for name, kind in ENTITIES.items()]
        return 2 * [(at, at + len(name), kind) for at, name, kind in found if at >= 0]

    for entities in (function, tagger_folder, str(tagger_folder)):
        found, ids = extract(entities=entities), ["head_id", "tail_id"]
        assert found.drop(columns=ids).equals(extract().drop(columns=ids))
        assert set(found["head_id"]) == {"person:ada quill"}


def test_a_threshold_keeps_every_relation_that_probable():
    assert extract(threshold=0.7)["confidence"].tolist() == [0.9]
    assert extract(threshold=0.01)["relation"].tolist() == ["born_in", "lives_in"] * 2
    assert extract(threshold=1).dtypes.equals(extract().dtypes)


def test_merging_keeps_the_best_sentence_and_counts_the_others():
    texts = ["Ada Quill of Velmora loves Velmora.", "Quill was born in Velmora.", TEXT]
    [fact] = extract(texts, aliases={"Ada Quill": "Quill"}, merge=True).itertuples()
    assert (fact.head, fact.confidence, fact.evidence, fact.document) == (
        "Ada Quill",
        0.9,
        4,
        "text 1",
    )


def test_tables_come_before_the_input_ends():
    tables = extract_tables(Rule(), itertools.repeat(TEXT), entities=ENTITIES)
    assert all(0 < len(table) <= 4096 for table in itertools.islice(tables, 2))


@pytest.mark.parametrize("merge", [False, True])
def test_text_with_no_pair_gives_an_empty_table_and_says_why(merge):
    with pytest.warns(CetaWarning, match="No sentence mentions two entities"):
        triples = extract(["Velmora is Velmora.", ""], merge=merge)
    assert triples.empty
    assert list(triples) == list(extract(merge=merge))


def test_an_unmatched_type_is_reported_once_and_can_be_settled():
    entities = ENTITIES | {"Velmora": "TOWN"}
    with pytest.warns(CetaWarning, match="PERSON, LOCATION.*'TOWN'") as caught:
        assert extract([TEXT] * 1100, entities).empty
    assert len(caught) == 1
    assert len(extract(entities=entities, types={"TOWN": "LOCATION"})) == 2
    with pytest.warns(CetaWarning, match="No sentence mentions"):
        extract(entities=entities, types={"TOWN": None})


@pytest.mark.parametrize(
    ("found", "known", "match"),
    [("PER", ["/person"], "/person"), ("GPE", ["LOC", "gpe"], "gpe"), ("LOC", ["CITY"], None)],
)
def test_type_matching(found, known, match):
    assert match_type(found, known) == match


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 50}, "between 0 and 1"),
        ({"types": {"LOC": "LOCATON"}}, "Unknown entity type 'LOCATON'"),
        ({"entities": []}, "no rows"),
        ({"entities": "absent.csv"}, r"absent\.csv"),
        ({"entities": lambda text: None}, "line 1: the entities function must return"),
        ({"entities": lambda text: ["Ada"]}, "must return"),
        ({"entities": lambda text: [(0, 99, "PER")]}, r"line 1: .*\[0, 99\)"),
        ({"entities": lambda text: [], "ignore_case": True}, "only where"),
        ({"texts": "Ada Quill, Velmora, " * 101}, "202 mentions"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(CetaError, match=message):
        extract(**options)


def test_a_folder_that_holds_no_tagger_is_refused(tmp_path):
    with pytest.raises(CetaError, match="no Hugging Face model"):
        extract(entities=tmp_path)
    network = BertForTokenClassification.from_pretrained(save_tagger(tmp_path, {"a": "B-PER"}))
    network.bert.save_pretrained(tmp_path)
    with pytest.raises(CetaError, match=r"lacks 2 of the weights.*classifier\.bias"):
        extract(entities=tmp_path)
    network.config.id2label = {0: "good", 1: "bad"}
    network.save_pretrained(tmp_path)
    with pytest.raises(CetaError, match="not an entity tagger"):
        extract(entities=tmp_path)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(CetaError, match="has no tokenizer"):
        extract(entities=tmp_path)


def test_the_tagger_reads_past_its_window_and_without_spaces(tagger_folder):
    texts = ["so Ada Quill left Velmora and " * 9, "她在青河市", "\u200b"]
    found = [
        [text[a:b] for a, b, _ in spans]
        for text, spans in zip(texts, Tagger(str(tagger_folder))(texts), strict=True)
    ]
    assert found == [["Ada Quill", "Velmora"] * 9, ["青河"], []]


def test_a_windows_edge_makes_no_name_of_half_a_word(tagger_folder):
    texts = ["so " * shift + "Velmoraada " * 12 for shift in range(4)]
    for text, spans in zip(texts, Tagger(str(tagger_folder))(texts), strict=True):
        assert [(text[a:b], kind) for a, b, kind in spans] == [("Velmoraada", "LOC")] * 12


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_tokenizer_that_knows_only_spaces_keeps_punctuation_out_of_names(tmp_path):
    def by_spaces(vocab):
        pieces = Tokenizer(models.Unigram([(piece, -1.0) for piece in vocab], unk_id=1))
        pieces.pre_tokenizer = pre_tokenizers.Metaspace()
        return TokenizersBackend(tokenizer_object=pieces, pad_token="[PAD]", unk_token="[UNK]")

    tagged = {"▁": "O", "▁Vel": "B-LOC", "mora": "O", ",": "O", "青": "B-LOC", "河": "I-LOC"}
    tagger = Tagger(str(save_tagger(tmp_path, tagged, by_spaces)))
    found = tagger(["in Velmora, say", "她在青河市"])
    assert found == [[Span(3, 10, "LOC")], [Span(2, 4, "LOC")]]


@pytest.mark.parametrize(
    "tags",
    ["B-X I-X O B-X B-y-z", "I_X I_X O I_X I_y-z", "B-X E-X O S-X U-y-z", "X X O X I-y-z"],
)
def test_tagging_schemes(tmp_path, tags):
    tagger = Tagger(str(save_tagger(tmp_path, dict(zip("abcde", tags.split(), strict=True)))))
    assert tagger(["a b c d e"]) == [[Span(0, 3, "X"), Span(6, 7, "X"), Span(8, 9, "y-z")]]


def test_tagging_leaves_the_process_as_it_was(tagger_folder, monkeypatch):
    monkeypatch.delenv("TOKENIZERS_PARALLELISM", raising=False)
    tagger, state = Tagger(str(tagger_folder)), torch.get_rng_state()
    assert tagger(["Ada", "so", "Ada"]) == [[Span(0, 3, "PER")], [], [Span(0, 3, "PER")]]
    assert torch.equal(state, torch.get_rng_state()) and "TOKENIZERS_PARALLELISM" not in os.environ


def test_the_default_taggers_misc_is_skipped_unless_asked_for(monkeypatch):
    def tag(texts):
        return [[Span(0, 3, "MISC"), Span(4, 7, "PER"), Span(8, 12, "LOC")] for _ in texts]

    tag.types, tag.vocabulary = frozenset({"MISC", "PER", "LOC"}), frozenset()
    monkeypatch.setattr(
        "ceta_nb.entities.tagger.load_tagger",
        lambda name, device: {"dslim/bert-base-NER": tag}[name],
    )
    with warnings.catch_warnings(action="error"):
        assert list(extract("Old Ada Velm.", None, threshold=0)["head_type"].unique()) == [
            "PER",
            "LOC",
        ]
    assert list(extract("Old Ada Velm.", None, types={"MISC": "PERSON"})["head"]) == ["Old", "Ada"]


def test_a_trained_model_extracts_what_it_predicts(demo, demo_model):
    corpus = demo.test[:200]
    entities = dict(
        zip(corpus.entity_names(), np.array(corpus.types)[corpus.mentions[:, 3]], strict=True)
    )
    triples = demo_model.extract(list(corpus.texts), entities=entities)
    rows = corpus.to_frame().join(demo_model.predict(corpus)).query("prediction != 'NA'")
    assert len(rows) > 3
    found = rows.merge(
        triples, left_on=["text", "head", "tail"], right_on=["sentence", "head", "tail"]
    )
    assert found["relation"].tolist() == rows["prediction"].tolist()
    assert np.allclose(found["confidence_x"], found["confidence_y"], atol=1e-4)


@pytest.mark.filterwarnings("error::ceta_nb.CetaWarning")
def test_predict_and_extract_match_synonyms_of_types_alike(demo_model):
    text = "Ada Quill was born in Velmora."
    triples = demo_model.extract(text, entities=ENTITIES, threshold=0).query("head == 'Ada Quill'")
    typed, untyped = (
        demo_model.predict_proba(corpus_of((text, (0, 9, head), (22, 29, "LOC"), "NA"))).iloc[0]
        for head in ("PER", None)
    )
    assert np.allclose(typed[triples["relation"]], triples["confidence"], atol=1e-5)
    assert not np.allclose(untyped[triples["relation"]], triples["confidence"], atol=1e-5)
