"""Sentences, documents and the gazetteer."""

import gzip
import re
import unicodedata

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ceta_nb import CetaError, CetaWarning
from ceta_nb.data.formats import documents
from ceta_nb.data.formats.documents import read_docs
from ceta_nb.data.sentences import split_sentences
from ceta_nb.doc import Entity
from ceta_nb.entities.names import Gazetteer

seeded = settings(derandomize=True, deadline=None, database=None)
WORDS = [
    "Ada",
    "ran",
    "Dr.",
    "U.S.",
    "The",
    ".",
    "!",
    "。",
    "青河",
    " ",
    " ",
    "\n",
    "\n\n",
    "- ",
    '"',
]


def gazetteer(names, **options):
    return Gazetteer([Entity(name, name) for name in names], **options)


def read_sentences(texts, names=None, **options):
    """The text, the line and the offset of each sentence."""
    return [
        (doc.excerpt(start, end), doc.line_of(start), doc.offset + start)
        for doc in read_docs(texts, names, **options)
        for start, end in doc.sentences
    ]


prose = st.lists(st.sampled_from(WORDS), max_size=40).map("".join)


@pytest.mark.parametrize(
    "marked",
    [
        "Ada left. ¶Ben stayed! ¶Why? ¶Nobody knows.",
        "Dr. Ada J. Quill paid $3.5 million to Norvane Inc. on Jan. 5.",
        "She met J. A. Orr of the U.S. Navy in St. Velm.",
        "He joined Norvane Inc. ¶The firm grew.",
        "He joined Norvane Inc.\n¶Ben Orr did not.",
        'She said, "Go home." ¶"Why?" he asked.',
        "Ada Quill founded\nNorvane in\nVelmora.",
        "Ada Quill founded\r\nNorvane.\r\n\r\n¶It grew.",
        "A title\n\n¶Ada left.",
        "# A title\n¶Ada left.",
        "Founders:\n¶- Ada Quill\n¶- Ben Orr",
        "1. Ada left.\n¶2. Ben stayed.",
        "Ada Quill joins Norvane\n¶Ben Orr leaves Velmora",
        "ada left .\n¶ben stayed . ¶it rained .",
        "Ada left.[3] ¶Ben stayed.",
        "林岚说：“我住在青河市。”¶她走了!¶真的吗？",
        "वह घर गई। ¶वह रुका।",
    ],
)
def test_sentences_end_at_the_marks(marked):
    text = marked.replace("¶", "")
    assert [text[a:b] for a, b in split_sentences(text)] == [s.strip() for s in marked.split("¶")]


@pytest.mark.parametrize(
    ("names", "marked"),
    [
        ([], "It binds kinase A. ¶The bond holds."),
        ([], "It binds kinase A. ¶Norvase does not. ¶It needs vitamin C. ¶Quillin does too."),
        ([], "It stays at 37 °C. ¶Cells then make HLA-B. ¶Quillin falls."),
        ([], "It was found by J. Quill and Chase B. Orr in E. coli."),
        ([], "Norvase (EC 1.1. 1. 49) splits it. ¶So does EC 2.7. 11. 1 here."),
        ([], "Ada (b. Velmora, fl. Orrby) left in 1990. ¶200 others stayed."),
        (["1. FC Velmora"], "Bram plays for 1. FC Velmora now. ¶Cora does not."),
        (["Yahoo! Japan", "Wham!"], "Ada left Yahoo! Japan. ¶Wham! Singer Orr quit Wham! ¶He won."),
        (["Orr. The Years", "Orr"], "She wrote Orr. The Years in May. ¶She met Orr. ¶The end."),
        (["Quillin X", "J. Orr"], "It binds Quillin X. J. Orr says so."),  # unsure, so not cut
        (["Quillin X"], "It binds Quillin X. ¶Norvase does not."),
        (["青河娘。"], "青河娘。在白石镇演出。¶她走了。"),
        (["Go! Team"], "They said Go!\n\n¶Team Orr left."),
    ],
)
def test_capitals_numbers_and_known_names_decide_what_a_stop_ends(names, marked):
    found = read_sentences([marked.replace("¶", "")], names and gazetteer(names))
    assert [text for text, *_ in found] == [s.strip() for s in marked.split("¶")]


@seeded
@given(prose | st.text())
def test_sentences_are_in_order_and_lose_only_white_space(text):
    spans = list(split_sentences(text))
    bounds = [at for span in spans for at in span]
    assert bounds == sorted(bounds)
    assert all(text[a:b] == text[a:b].strip() != "" for a, b in spans)
    assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())


@seeded
@given(prose, st.sampled_from([None, "Ada! The", "Ada!"]))
@example("Ada!\nThe ran.\n", "Ada! The")
def test_a_file_read_in_passages_splits_like_one_string(tmp_path_factory, text, name):
    path, names = tmp_path_factory.getbasetemp() / "passages.txt", name and gazetteer([name])
    path.write_text(text, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_PIECE", 0)
        from_file = read_sentences(path, names)
    assert from_file == read_sentences([text], names)


def test_every_kind_of_input_gives_the_same_sentences(tmp_path):
    texts = ["Ada left.\nBen stayed.", "Zoë came."]
    (tmp_path / "docs" / "more").mkdir(parents=True)
    first, second = tmp_path / "docs" / "a.TXT", tmp_path / "docs" / "more" / "b.md.gz"
    first.write_text(texts[0], "utf-8-sig", newline="\r\n")
    second.write_bytes(gzip.compress(texts[1].encode()))
    (tmp_path / "docs" / ".DS_Store").write_bytes(b"\xff")
    table = pd.DataFrame({"ID": [7, 8], "Text": texts})
    table.to_csv(tmp_path / "docs.csv", sep=";", index=False)
    table.to_json(tmp_path / "docs.jsonl", orient="records", lines=True)
    sources = [texts, iter(texts), dict(enumerate(texts)), table["Text"], table]
    sources += [tmp_path / "docs", [first, second], tmp_path / "docs.csv", tmp_path / "docs.jsonl"]
    sources += [[tmp_path / "docs", first], [first, first.parent / "more/../a.TXT", second]]
    expected = [("Ada left.", 1, 0), ("Ben stayed.", 2, 10), ("Zoë came.", 1, 0)]
    for source in sources:
        assert read_sentences(source) == expected
    for source in (str(tmp_path / "docs"), [str(first), str(second)]):
        assert read_sentences(source, paths=True) == expected
    assert [doc.source for doc in read_docs(table)] == ["7", "8"]


@pytest.mark.parametrize(
    "text",
    [
        "Ada left",
        "林岚住在青河市",
        "~ Ada left.",
        "Ada " * 100,
        "Ada founded Norvane, see notes.txt",
    ],
)
def test_a_string_that_is_not_spelt_like_a_path_is_a_text(text):
    assert read_sentences(text) == [(text.strip(), 1, 0)]


@pytest.mark.parametrize(
    "name", ["private.txt", "docs", "docs/", ".", "my notes.txt", "~/My files", r"C:\My files"]
)
def test_a_lone_string_spelt_like_a_path_is_refused_whether_or_not_it_exists(
    tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.txt").write_text("Ada left.")
    with pytest.raises(CetaError, match=r"spelt like a path.*Path\(\.\.\.\).*paths=True"):
        read_docs(name)
    for texts, options in (([name], {}), ({"a": name}, {}), (name, {"paths": False})):
        assert [doc.text for doc in read_docs(texts, **options)] == [name]


@pytest.mark.parametrize("path", ["docz", "docz/", "my notes.txt", ["a.txt", "b.txt"]])
def test_a_mistyped_path_is_refused_at_once(path):
    with pytest.raises(CetaError, match="no file or folder"):
        read_docs(path, paths=True)


def test_files_that_are_not_text_are_reported(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8")
    with pytest.raises(CetaError, match="holds no document"):
        read_sentences(tmp_path)
    (tmp_path / "a.txt").write_text("Ada left.")
    with pytest.warns(CetaWarning, match=r"Skipped 1 file:\n.*photo\.jpg"):
        assert len(list(read_sentences(tmp_path))) == 1
    for encoding in ("latin-1", "utf-16", "utf-16-le"):
        (tmp_path / "a.txt").write_text("Zoë left.", encoding)
        with pytest.raises(CetaError, match=r"a\.txt.*encoding="):
            read_sentences(tmp_path / "a.txt")
        assert read_sentences(tmp_path / "a.txt", encoding=encoding) == [("Zoë left.", 1, 0)]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (None, "Expected texts"),
        (["Ada left.", None], "text 1"),
        (pd.DataFrame({"x": ["a"]}), "'text'"),
    ],
)
def test_what_is_not_a_document_is_refused(texts, message):
    with pytest.raises(CetaError, match=message):
        list(read_sentences(texts))


def mentions(names, text, **options):
    return [text[a:b] for a, b, _ in gazetteer(names, **options)(text)]


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["Ann"], "Ann's annual Annual, Joann; (Ann)", ["Ann", "Ann"]),
        (["Velm", "Bank of Velm"], "Bank of Velm is in Velm", ["Bank of Velm", "Velm"]),
        (["Velm", "Bank of Velm"], "Bank of Velmora is in Velm", ["Velm"]),
        (["New Velm", "Velm Daily Post"], "New Velm Daily Post", ["Velm Daily Post"]),
        (["C++", "A&B Ltd."], "C++ at A&B Ltd., say", ["C++", "A&B Ltd."]),
        (["Ada Quill"], "So  Ada \u00a0Quill said", ["Ada \u00a0Quill"]),
        (["O'Hara"], "😀 O’Hara", ["O’Hara"]),
        (["Zoë"], unicodedata.normalize("NFD", "ﬁne Zoë"), ["Zoe\u0308"]),
        (["Zoe"], "Zoë and Zoe\u0308", []),
        (["青河", "青河大学", "IBM"], "她从青河大学到青河的IBM工作", ["青河大学", "青河", "IBM"]),
        (["青河大学"], "她 在 青河 大学 工作", ["青河 大学"]),
        (["서울", "바"], "서울에서 밥", ["서울"]),
        (["राम"], "रामायण राम", ["राम"]),
        (["Apple"], "apple APPLE", []),
        (["a_b", "c d", "__e__"], "a b a_b c_d e __e__", ["a b", "a_b", "c_d", "__e__"]),
    ],
)
def test_longest_match_on_word_boundaries(names, text, expected):
    assert mentions(names, text) == expected


def test_ignoring_case_keeps_offsets_where_case_changes_length():
    assert mentions(["STRASSE", "ada"], "İ Straße ADA", ignore_case=True) == ["Straße", "ADA"]


phrases = st.lists(st.sampled_from(["a", "b", "ab", "é"]), min_size=1, max_size=3).map(" ".join)


@seeded
@given(st.lists(phrases, min_size=1, max_size=5), st.lists(phrases, max_size=5).map(" ".join))
def test_the_gazetteer_agrees_with_a_naive_search(names, text):
    hits = {m.span(1) for name in names for m in re.finditer(rf"(?=\b({name})\b)", text)}
    taken = []
    for start, end in sorted(hits, key=lambda hit: (hit[0] - hit[1], hit[0])):
        if all(end <= a or b <= start for a, b in taken):
            taken.append((start, end))
    assert [span[:2] for span in gazetteer(names)(text)] == sorted(taken)
