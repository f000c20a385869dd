"""Properties of spans, and of saving a corpus and reading it back."""

import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ceta_nb as ceta
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Span
from ceta_nb.data.formats.spans import Unlocated, fold, occurrences, token_span, untag

repeatable = settings(
    derandomize=True, deadline=None, database=None, max_examples=30, phases=[Phase.generate]
)

awkward = st.sampled_from([*"\"'=+-@,;|\t\r\n \\ab_é́ß青😀\ufeff\x85", "NA", "<e1>", "text"])
texts = st.lists(awkward | st.characters(codec="utf-8"), min_size=1, max_size=12).map("".join)
words = st.lists(st.text("abÉß青1", min_size=1, max_size=3), min_size=1, max_size=8)


def ranges(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


@repeatable
@given(st.lists(texts | st.just(""), min_size=1, max_size=6), st.data())
def test_a_token_span_covers_its_tokens(tokens, data):
    start, end = data.draw(ranges(len(tokens)))
    assert " ".join(tokens)[slice(*token_span(tokens, start, end))] == " ".join(tokens[start:end])


@repeatable
@given(words, st.data())
def test_whole_words_are_found_where_they_are(tokens, data):
    start, end = data.draw(ranges(len(tokens)))
    found = occurrences(" ".join(tokens), " ".join(tokens[start:end]))
    assert token_span(tokens, start, end) in found and found == sorted(found)


@repeatable
@given(texts, st.data())
def test_whatever_is_found_spells_the_name(text, data):
    name = text[slice(*data.draw(ranges(len(text))))].upper()
    with suppress(Unlocated):
        for start, end in occurrences(text, name):
            assert fold(text[start:end]) == fold(name)


@repeatable
@given(words, st.sampled_from(["", " "]), st.data())
def test_tags_mark_any_two_spans(tokens, gap, data):
    pair, tagged = [data.draw(ranges(len(tokens))) for _ in "ht"], list(tokens)
    for number, (start, end) in enumerate(pair, 1):
        tagged[start] = f"<e{number}>{gap}{tagged[start]}"
        tagged[end - 1] += f"{gap}</e{number}>"
    assert untag(" ".join(tagged)) == (" ".join(tokens), *(token_span(tokens, *p) for p in pair))


@st.composite
def corpora(draw):
    builder = CorpusBuilder()
    for text in draw(st.lists(texts.filter(str.strip), min_size=1, max_size=3)):
        places = ranges(len(text)).filter(lambda p, text=text: text[p[0] : p[1]].strip())
        kinds = st.sampled_from([None, "PERSON", "NA", "=x"])
        spans = draw(st.lists(st.tuples(places, kinds), min_size=1, max_size=4))
        mentions = st.sampled_from([builder.mention(text, Span(*p, kind), 1) for p, kind in spans])
        labels = st.sampled_from([None, "NA", "nan", "-x", "a,b", "7"])
        for head, tail, label in draw(st.lists(st.tuples(mentions, mentions, labels), min_size=1)):
            extra = {"flag": draw(st.booleans()), "id": "007", "share": draw(st.floats(0, 1))}
            builder.row(head, tail, label, 1, extra | draw(st.sampled_from([{}, {"note": "=é"}])))
    corpus = builder.build()
    return corpus[slice(*draw(ranges(len(corpus))))]


@pytest.mark.parametrize("suffix", [None, ".csv", ".tsv", ".jsonl", ".parquet"])
@repeatable
@given(corpus=corpora())
def test_a_slice_comes_back_whole(tmp_path_factory, suffix, corpus):
    source = expected = corpus.to_frame()
    if suffix:
        source = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
        corpus.save(source)
    found = ceta.read(source, strict=True).to_frame()
    filled = [frame.dropna(axis=1, how="all") for frame in (found, expected)]
    pd.testing.assert_frame_equal(*filled, check_exact=True, check_like=True)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 4)
    | st.floats()
    | st.sampled_from(["", "a", "a b"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["pos", "name", "type", "text", "label"]), inner)
    ),
    max_leaves=5,
)
VALID = [
    {"text": "a b", "h": {"pos": [0, 1]}, "t": {"pos": [2, 3]}, "relation": "x", "mentions": []},
    {"token": ["a", "b"], "subj_start": 0, "subj_end": 0, "obj_start": 1, "obj_end": 1},
    {"tokens": ["a", "b"], "h": ["a", "", [[0]]], "t": ["b", "", [[1]]]},
    {"sentence": "a b", "head": {"pos": [0, 0]}, "tail": {"pos": [1, 1]}},
    {"sentText": "a b", "entityMentions": [{"text": "a"}, {"text": "b"}], "relationMentions": []},
    {"text": "a b", "triple_list": [["a", "x", "b"]]},
    {"text": "a b", "head": "a", "tail": "b", "head_start": 0, "label": "x", "mentions": "[]"},
]


@settings(repeatable, max_examples=300)
@given(st.sampled_from(VALID), values, st.data())
def test_a_damaged_record_is_read_or_refused_and_never_crashes(
    tmp_path_factory, record, value, data
):
    damaged = {**record, data.draw(st.sampled_from(list(record))): value}
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_text(f"{json.dumps(record)}\n{json.dumps(damaged)}\n")
    try:
        assert all(name.strip() for name in ceta.read(path, strict=True).entity_names())
    except ceta.CetaError as error:
        assert "line 2" in str(error)
