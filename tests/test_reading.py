"""The research formats. All sentences here are invented."""

import gzip
import json
import os

import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb.data.formats.collecting import MAX_PAIRS
from ceta_nb.data.formats.names import nested_triples
from ceta_nb.data.formats.sources import Source
from ceta_nb.data.formats.streams import MAX_DEPTH, MAX_LINE

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")

TEXT = "Ada Quill founded Norvane ."
WORDS = TEXT.split()


def opennre(**changes):
    head, tail = {"name": "ada quill", "pos": [0, 9]}, {"name": "Norvane", "pos": [18, 25]}
    return {"text": TEXT, "h": head, "t": tail, "relation": "founded", **changes}


def cotype(text, entities, *triples):
    return {
        "sentText": text,
        "entityMentions": [{"start": 9, "text": name, "label": "NAME"} for name in entities],
        "relationMentions": [{"em1Text": h, "em2Text": t, "label": r} for h, r, t in triples],
    }


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "rows.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ceta.read(path, **options)

    return read


def triples(corpus):
    return list(corpus.to_frame()[["head", "label", "tail"]].itertuples(index=False, name=None))


BY_TOKEN = {"token": WORDS, "h": {"pos": [0, 2]}, "t": {"pos": [3, 4]}, "relation": "founded"}
SENT = {
    "sentence": TEXT,
    "head": {"word": "Ada Quill", "pos": [0, 1]},
    "tail": {"word": "Norvane", "pos": [3, 3]},
    "relation": "founded",
}
TACRED = {"token": WORDS, "subj_start": 0, "subj_end": 1, "obj_start": 3, "obj_end": 3}
FEWREL = {"tokens": WORDS, "h": ["ada quill", "Q1", [[0, 1]]], "t": ["norvane", "Q2", [[3]]]}
ONE_ROW = {
    "opennre characters": jsonl(opennre()),
    "opennre tokens": jsonl(BY_TOKEN),
    "opennre literal": f"{ {**BY_TOKEN, 'checked': False} }\n",
    "opennre literal list": str([BY_TOKEN]),
    "opennre array": json.dumps([opennre()]),
    "opennre indented": json.dumps(opennre(), indent=2),
    "opennre offsets as text": jsonl(opennre(h={"pos": ["0", 9.0]})),
    "sent": json.dumps([SENT]),
    "tacred": json.dumps([{**TACRED, "relation": "founded"}], indent=1),
    "fewrel": json.dumps({"founded": [FEWREL]}),
    "fewrel indented": json.dumps({"founded": [FEWREL], "unused": []}, indent=1),
    "cotype": jsonl(cotype(f' "{TEXT}"\r\n', [], ("Ada Quill", "founded", "Norvane"))),
    "casrel": json.dumps([{"text": TEXT, "triple_list": [["Ada Quill", "founded", "Norvane"]]}]),
    "semeval": '1\t"<e1>Ada Quill</e1> founded <e2>Norvane</e2> ."\r\nfounded\r\nComment:\r\n\r\n',
    "semeval spaced": '1 " <e1> Ada Quill </e1> founded <e2> Norvane </e2> . "\nfounded\n',
    "riedel": "m.1\tm.2\tAda_Quill\tNorvane\tfounded\tAda_Quill founded Norvane . ###END###\n",
    "riedel tab": "m.1\tm.2\tada_quill\tnorvane\tfounded\tAda_Quill founded Norvane .\t###END###",
    "table json": jsonl({"text": TEXT, "subject": "Ada Quill", "obj": "Norvane", "rel": "founded"}),
}


@pytest.mark.parametrize("name", ONE_ROW)
@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda s: f"\ufeff\n{s}\n\n".encode(), lambda s: gzip.compress(s.encode())],
)
def test_every_format_gives_the_same_row(read, name, saved):
    corpus = read(saved(ONE_ROW[name]), negative=None)
    assert corpus.texts == [TEXT]
    assert corpus.mentions[:, 1:3].tolist() == [[0, 9], [18, 25]]
    assert triples(corpus) == [("Ada Quill", "founded", "Norvane")]


@pytest.mark.parametrize("record", [opennre(), BY_TOKEN, SENT])
def test_json_formats_inside_a_frame_or_parquet(tmp_path, record):
    pd.DataFrame([record]).to_parquet(tmp_path / "rows")
    for source in (pd.DataFrame([record]), tmp_path / "rows", pd.read_parquet(tmp_path / "rows")):
        assert triples(ceta.read(source)) == [("Ada Quill", "founded", "Norvane")]


def test_records_across_buffers(read):
    records = [{**FEWREL, "id": n, "note": "x" * 9_001} for n in range(300)]
    corpus = read(json.dumps({"a": records[:150], "b": records[150:]}))
    assert corpus.extra["id"].tolist() == list(range(300))
    assert list(corpus.label_names()) == ["a"] * 150 + ["b"] * 150


def test_fewrel_keeps_further_mentions(read):
    corpus = read(json.dumps({"P1": [{**FEWREL, "t": ["norvane", "Q2", [[3], [2]]]}]}))
    assert triples(corpus) == [("Ada Quill", "P1", "Norvane")]
    assert len(corpus.mentions) == 3


def test_whitespace_tokens_keep_their_place(read):
    record = {**BY_TOKEN, "token": ["Ada", "\xa0", "\n ", "Norvane"], "h": {"pos": [0, 1]}}
    assert triples(read(jsonl(record))) == [("Ada", "founded", "Norvane")]


def test_scalar_keys_become_extra_columns(read):
    corpus = read(jsonl(opennre(is_noise=True, tags=["a"], label="mine"), opennre(is_noise=False)))
    assert corpus.extra["is_noise"].tolist() == [True, False]
    assert list(corpus.extra) == ["is_noise", "extra_label"]
    assert list(corpus.to_frame().label) == ["founded", "founded"]


# Labels


@pytest.mark.parametrize("name", ["NA", "None", "no_relation", "Other", "n/a"])
def test_usual_negative_names_are_found_and_shown(read, name):
    corpus = read(jsonl(opennre(), opennre(relation=name)))
    assert corpus.negative == name
    assert f"negative label {name!r}" in repr(corpus)


def test_the_negative_can_be_named_or_absent(read):
    content = jsonl(opennre(relation="unrelated"), opennre(relation="Other"))
    assert read(content, negative="unrelated").labels == ("unrelated", "Other")
    assert read(content, negative=None).negative is None
    assert read(jsonl(opennre()), negative="NA").labels == ("NA", "founded")
    with pytest.raises(ceta.CetaError, match="'NA' and 'Other' could each"):
        read(jsonl(opennre(relation="NA"), opennre(relation="Other")))


@pytest.mark.parametrize(
    ("asked", "label"), [("na", "NA"), ("NA", "None"), ("unrelatd", "unrelated")]
)
def test_a_near_miss_of_the_negative_is_refused(read, asked, label):
    with pytest.raises(ceta.CetaError, match=f"Did you mean '{label}'"):
        read(jsonl(opennre(), opennre(relation=label)), negative=asked)


def test_unlabelled_is_not_negative(read):
    corpus = read(jsonl(*(opennre(relation=label) for label in ("NA", None, " ", []))))
    assert list(corpus.label_names()) == ["NA", None, None, None]
    assert list(read('8\t"<e1>a</e1> <e2>b</e2>"\n9\t"<e2>c</e2> <e1>d</e1>"').label_ids) == [
        -1,
        -1,
    ]


def test_a_list_of_labels_makes_rows_and_no_new_class(read):
    corpus = read(jsonl(opennre(relation=["founded", "leads"])))
    assert corpus.labels == ("founded", "leads") and len(corpus) == 2


@pytest.mark.parametrize(
    "content",
    [
        '{"founded": 0, "NA": 1, "born in": 2}',
        '{"founded": "0", "NA": 1.0, "born in": 2}',
        json.dumps([{"0": "founded", "1": "NA", "2": "born in"}, {"founded": 0}], indent=1),
        "founded 0\r\nNA 1\r\nborn in\t2\r\n\r\n",
    ],
)
def test_label_maps_name_numbers_whatever_the_negatives_id(read, tmp_path, content):
    (tmp_path / "map").write_text(content)
    corpus = read(jsonl(opennre(relation=0), opennre(relation="1")), labels=tmp_path / "map")
    assert list(corpus.label_names()) == ["founded", "NA"]
    assert (corpus.negative, corpus.labels) == ("NA", ("NA", "born in", "founded"))
    with pytest.raises(ceta.CetaError, match="is a label map with 3 labels"):
        read(content)


def test_labels_missing_from_the_map_are_listed_by_line(read, tmp_path):
    (tmp_path / "map").write_text("NA 0\n")
    content = jsonl(opennre(relation="NA"), opennre(), opennre())
    with pytest.warns(ceta.CetaWarning, match="lines 2, 3: 'founded' is not in the label map"):
        assert len(read(content, labels=tmp_path / "map")) == 3
    with pytest.raises(ceta.CetaError, match="lines 2, 3"):
        read(content, labels=tmp_path / "map", strict=True)


@pytest.mark.parametrize("slip", ["Born_in", "born in", "born_in."])
def test_a_label_or_a_type_takes_its_commonest_spelling(read, tmp_path, slip):
    def content(*names):
        rows = [opennre(relation=name, h={"pos": [0, 9], "type": name}) for name in names]
        return jsonl(*(row | {"text": f"{TEXT} {n}"} for n, row in enumerate(rows)))

    corpus, clean = read(content(slip, "born_in", "born_in")), read(content(*["born_in"] * 3))
    pd.testing.assert_frame_equal(corpus.to_frame(), clean.to_frame())
    assert corpus.labels == corpus.types == ("born_in",)
    assert read(content("NA", "na", slip)).label_ids.tolist() == [0, 0, 1]
    (tmp_path / "map").write_text(json.dumps({"born_in": 0, slip: 1}))
    assert len(read(content(slip, "born_in"), labels=tmp_path / "map").labels) == 2


def test_an_accent_makes_one_label_however_it_is_encoded(read):
    corpus = read(jsonl(opennre(relation="fond\u00e9"), opennre(relation="fonde\u0301")))
    assert corpus.labels == ("fond\u00e9",)


# Names without offsets

THREE = ("Ada met Bram in Tessel .", ["Ada", "Bram", "Tessel"])


def test_a_file_of_positives_gains_its_unlisted_pairs(read):
    first, second = cotype(*THREE, ("Ada", "met", "Bram")), cotype(*THREE, ("Bram", "in", "Tessel"))
    corpus = read(jsonl(first, cotype("Ilse saw Oake", ["Ilse", "Oake"]), second))
    found = triples(corpus)
    assert len(found) == len({(head, tail) for head, _, tail in found}) == 8
    assert [t for t in found if t[1] != "None"] == [
        ("Ada", "met", "Bram"),
        ("Bram", "in", "Tessel"),
    ]
    assert corpus.origins[:, 1].tolist() == [1, 1, 1, 1, 1, 2, 2, 3]
    assert read(jsonl(first), negative="NA").labels == ("NA", "met")


def test_a_file_with_a_negative_is_taken_as_listed(read):
    listed = cotype(*THREE, ("Ada", "met", "Bram"))
    corpus = read(jsonl(listed, cotype("Ilse saw Oake", [], ("Ilse", "None", "Oake"))))
    assert len(corpus) == 2 and len(corpus.mentions) == 5
    assert len(read(jsonl(listed), negative=None)) == 1


def test_a_file_without_labels_gives_unlabelled_pairs(read):
    assert read(jsonl(cotype(*THREE))).label_ids.tolist() == [-1] * 6


def test_cotype_places_names_on_token_boundaries_despite_accents(read):
    record = cotype("Annex-Ann Anne Ann and Velmora Ann", ["Ann"], ("Ann", "NA", "Velmorá"))
    assert read(jsonl(record)).mentions[:, 1:3].tolist() == [[15, 18], [23, 30]]


def test_kbp_type_paths_become_their_root(read):
    record = cotype(*THREE, ("Ada", "None", "Ada"))
    record["entityMentions"][0]["label"] = "/art,/person/actor,/person"
    assert read(jsonl(record)).to_frame().head_type.tolist() == ["/person"]


def test_a_few_unlocatable_rows_are_reported_and_the_rest_loads(read):
    good, bad = cotype(*THREE, ("Ada", "NA", "Bram")), cotype(*THREE, ("Ada", "met", "Zed"))
    content = jsonl(good, bad, good, good, bad)
    with pytest.warns(ceta.CetaWarning, match="lines 2, 5: left out 2 rows. First: 'Zed'"):
        assert len(read(content)) == 3
    with pytest.raises(ceta.CetaError, match="line 2: 'Zed' is not in the sentence"):
        read(content, strict=True)
    with pytest.raises(ceta.CetaError, match="11 of 51 rows, too many"):
        read(jsonl(*[good] * 40, *[bad] * 11))
    with pytest.warns(ceta.CetaWarning, match="line 1: left out 1 unpaired mention"):
        assert len(read(jsonl(cotype(THREE[0], ["Zed"], ("Ada", "NA", "Bram"))))) == 1


# Offsets


@pytest.mark.parametrize(
    ("position", "cause"),
    [([3, 4], "count tokens"), ([18, 24], "inclusive"), ([19, 26], "count from 1")],
)
def test_offsets_are_checked_against_the_name(read, position, cause):
    with pytest.raises(ceta.CetaError, match=f"line 1: the offsets of 'Norvane' .*{cause}"):
        read(jsonl(opennre(t={"name": "Norvane", "pos": position})))


def test_token_offsets_without_names_are_noticed(read):
    with pytest.raises(ceta.CetaError, match="lines 1, 2: most spans cut through a word"):
        read(jsonl(opennre(h={"pos": [0, 2]}, t={"pos": [5, 6]})) * 2)


def test_tacred_with_exclusive_ends_is_noticed(read):
    assert len(read(json.dumps([TACRED] * 50))) == 50
    tokens = [[*WORDS[:3], firm, "."] for firm in ("Norvane", "Oakmere")]
    with pytest.raises(ceta.CetaError, match="subtract 1"):
        read(json.dumps([{**TACRED, "token": t, "subj_end": 2, "obj_end": 4} for t in tokens]))
    tokens = [[*WORDS[:4], firm] for firm in ("Mills", "Foods")] * 30
    assert len(read(json.dumps([{**TACRED, "token": t, "obj_end": 4} for t in tokens]))) == 60


@pytest.mark.parametrize("key", ["sentence", "tokens", "sentences"])
def test_one_sentence_a_record_with_inclusive_token_spans(read, key):
    ner, relation = [[0, 1, "person"], [3, 3, "firm"]], [0, 1, 3, 3, "founded", "", False]
    records = (
        {key: WORDS, "ner": [], "relations": []},
        {key: WORDS, "ner": ner, "relations": [relation]},
    )
    corpus = read(jsonl(*records))
    assert triples(corpus) == [
        ("Ada Quill", "founded", "Norvane"),
        ("Norvane", "None", "Ada Quill"),
    ]
    assert corpus.types == ("firm", "person")


@pytest.mark.parametrize(
    ("key", "triple"),
    [
        ("triples", {"sub": "Ada_Quill", "rel": "founded", "obj": "Norvane"}),
        ("Triplets", ["Ada Quill", "founded", "Norvane"]),
        ("gold", {"source": "web", "Subject": "Ada Quill", "predicate": "founded", "o": "Norvane"}),
        (
            "relations",
            {"head": {"text": "Ada Quill"}, "tail": {"name": "Norvane"}, "type": "founded"},
        ),
    ],
)
def test_triples_listed_under_each_text(read, tmp_path, key, triple):
    records = [{"id": "a", "sent": "It rained.", key: []}, {"id": "b", "sent": TEXT, key: [triple]}]
    for corpus in (ceta.read(pd.DataFrame(records)), read(jsonl(*records))):
        assert triples(corpus) == [("Ada Quill", "founded", "Norvane")]
        assert corpus.extra["id"].tolist() == ["b"]
    assert list(read(jsonl(*records), negative="NA").label_names()) == ["founded", "NA"]
    ((line, row),) = nested_triples(Source(tmp_path / "rows.txt"))[1]
    assert (line, row["id"], row["relation"], row["tail"]) == (2, "b", "founded", "Norvane")
    with pytest.raises(ceta.CetaError, match="line 3: a triple needs a head"):
        read(jsonl(*records, {"sent": TEXT, key: [{"sub": "Ada"}]}))


def test_a_row_that_also_lists_triples_is_still_a_row(read):
    row = {"text": TEXT, "head": "Ada", "tail": "Norvane", "label": "x", "facts": [["a", "b", "c"]]}
    assert triples(read(jsonl(row))) == [("Ada", "x", "Norvane")]


def test_nested_identical_and_distant_pairs_each_keep_their_row(read):
    text = "Bank of Tessel " + "and so on " * 2_000 + "Norvane"
    places = [[0, 14], [8, 14], [len(text) - 7, len(text)]]
    records = [opennre(text=text, h={"pos": places[0]}, t={"pos": place}) for place in places]
    corpus = read(jsonl(*records))
    assert corpus.texts == [text]
    assert corpus.to_frame()["tail"].tolist() == ["Bank of Tessel", "Tessel", "Norvane"]


# Bad input

GOOD = jsonl(opennre())
DEEP = "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1)
BAD = {
    "has no rows": ["", " \n\n", "[]", "text,head,tail\n", gzip.compress(b"")],
    "line 2: .*outside": [
        GOOD + jsonl(opennre(t={"pos": place})) for place in ([18, 99], [-1, 3], [9, 3], [3, 3])
    ],
    "line 2: the token span": [GOOD + jsonl({**BY_TOKEN, "t": {"pos": [3, 6]}})],
    "line 2: neither JSON nor": [GOOD + GOOD[:30], GOOD + "{'text': 1 + x}"],
    "line 2: the key 't' is missing": [GOOD + jsonl(opennre(t=None))],
    "line 2: expected an object": [GOOD + "[1]"],
    "line 1: 'text' must be text": [jsonl(opennre(text=7))],
    "line 1: an offset must be a whole": [jsonl(opennre(h={"pos": [0, p]})) for p in (1.5, True)],
    "line 1: a label is a name": [jsonl(opennre(relation={"a": 1}))],
    "line 1: a mention must be": [jsonl(opennre(mentions=[[1]]))],
    "line 1: a triple must be": [jsonl({"text": TEXT, "triple_list": [["a", "b"]]})],
    "record 1: 'h' must be": [json.dumps({"P1": [{**FEWREL, "h": ["a", "Q", []]}]})],
    "record 2: not JSON": [json.dumps([opennre()] * 2)[:-9], json.dumps([opennre()])[:-1]],
    "does not end where": [json.dumps([opennre()]) * 2],
    "line 1: the text needs <e1>": ['1\t"<e1>a</e1> <e2>b"\nOther'],
    "line 1: 'b' follows the label": ['1\t"<e1>a</e1> <e2>b</e2>"\na\nb'],
    "line 1: a column follows": ["1\t<e1>a</e1> <e2>b</e2>\tOther"],
    "line 1: expected two ids": ["a\tb ###END###"],
    "not UTF-8": ["text,head,tail\ncafé,a,b".encode("cp1252"), GOOD.encode("utf-16")],
    "Cannot read": [gzip.compress(GOOD.encode())[:-12], b"PAR1 broken"],
    "not a readable xlsx": [b"PK\x03\x04 broken"],
    "old or encrypted": [b"\xd0\xcf\x11\xe0\xa1\xb1"],
    "line 2: longer than": [GOOD + "x" * (MAX_LINE + 1)],
    "record 1: .*1,000,000 characters": [json.dumps([opennre(note="x" * MAX_LINE)])],
    "nested more than": [GOOD + DEEP, GOOD + "[" * 100_000, f"[{DEEP}]", "[" * 100_000],
    "line 1: one sentence has 100,172 pairs": [jsonl(cotype("a", map(str, range(317))))],
}


@pytest.mark.parametrize(
    ("message", "content"),
    [pytest.param(m, content, id=m) for m, contents in BAD.items() for content in contents],
)
def test_bad_files_are_refused_on_one_line(read, message, content):
    with pytest.raises(ceta.CetaError, match=message) as caught:
        read(content)
    assert "rows.txt" in str(caught.value)
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 400


def test_the_pair_limit_holds_for_rows_too(read):
    with pytest.raises(ceta.CetaError, match="line 1: one sentence has 100,001 pairs"):
        read(jsonl(opennre(relation=list(range(MAX_PAIRS + 1)))))


def test_data_is_never_executed(read, tmp_path):
    with pytest.raises(ceta.CetaError, match="neither JSON nor"):
        read(f"{{'text': open({str(tmp_path / 'ran')!r}, 'w')}}")
    assert not (tmp_path / "ran").exists()


def test_wrong_sources_and_options(read, tmp_path):
    for source, message in [(tmp_path / "no", "Cannot read"), (tmp_path, "folder"), (3, "not int")]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.read(source)
    for options, message in [
        ({"format": "opennr"}, "Did you mean 'opennre'"),
        ({"format": "cotype"}, "'sentText' is missing"),
        ({"format": "semeval"}, "not plain text"),
        ({"columns": {"text": "a"}}, "is for tables"),
        ({"labels": tmp_path / "rows.txt"}, "not a label map"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            read(GOOD, **options)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_and_not_half_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ceta.CetaError, match="not a regular file"):
        ceta.read(tmp_path / "pipe")


REAL_ROWS = {
    "casrel.nyt24.json": 56,
    "cotype.kbp_train.jsonl": 112,
    "cotype.nyt_test.jsonl": 184,
    "fewrel.json": 30,
    "lin_nyt10.test.txt": 30,
    "lin_nyt10.train.txt": 30,
    "opennre_text_charpos.nyt10m.jsonl": 30,
    "opennre_token.semeval.jsonl": 30,
    "opennre_token.wiki80.jsonl": 30,
    "opennre_token_python_repr.typere.txt": 10,
    "semeval.unlabelled.txt": 20,
    "tacred_sample.dev.json": 20,
}


@pytest.mark.parametrize("name", REAL_ROWS)
def test_real_samples_load_strictly_and_survive_saving(real_data, tmp_path, name):
    corpus = ceta.read(real_data / "formats" / name, strict=True)
    assert len(corpus) == REAL_ROWS[name]
    for suffix in ("csv", "jsonl", "parquet"):
        corpus.save(tmp_path / f"rows.{suffix}")
        again = ceta.read(tmp_path / f"rows.{suffix}")
        pd.testing.assert_frame_equal(again.to_frame(), corpus.to_frame())


def test_real_label_maps_are_recognised(real_data):
    paths = sorted((real_data / "formats").glob("rel*2id*"))
    for path, count in zip(paths, (24, 19, 80, 58), strict=True):
        with pytest.raises(ceta.CetaError, match=f"label map with {count} labels"):
            ceta.read(path)
