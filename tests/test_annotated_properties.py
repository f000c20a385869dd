"""Every annotated format gives back what was written in it, and damage never crashes a reader."""

import copy
import json
import warnings
from itertools import count, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ceta_nb as ceta
from benchmarks.annotated_files import KINDS, RECORDS, Document, write
from ceta_nb.data.formats.labels import label_list, printed_labels

repeatable = settings(derandomize=True, deadline=None, database=None, max_examples=20)
words = st.text("abÉß青😀<&\"'|,", min_size=1, max_size=3)
SAMPLE = Document(["Ilse", "Varn", "runs", "Oakmere"], [(0, 2, "P"), (3, 4, "F")], [(0, 1, "runs")])


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("files"), count()
    return lambda: folder / str(next(numbers))


@st.composite
def documents(draw, number):
    """Each entity has a name of its own, and is in a relation."""
    tokens, entities = [f"doc{number}"], []
    for entity in range(draw(st.integers(2, 4))):
        tokens += draw(st.lists(words, max_size=2))
        name = [f"N{entity}x", *draw(st.lists(words, max_size=2))]
        entities.append((len(tokens), len(tokens) + len(name), draw(st.sampled_from("PQ"))))
        tokens += name
    pairs = list(permutations(range(len(entities)), 2))
    chosen = draw(st.sets(st.tuples(st.sampled_from(pairs), st.sampled_from("rs"))))
    chosen |= {((0, other), "r") for other in range(1, len(entities))}
    return Document(tokens, entities, [(*pair, label) for pair, label in sorted(chosen)])


@pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")
@pytest.mark.parametrize("kind", KINDS)
@repeatable
@given(written=st.tuples(documents(0), documents(1)))
def test_each_relation_is_a_row_and_every_other_pair_is_negative(new_path, kind, written):
    expected = []
    for document in written:
        spans = [(start, end, type) for _, start, end, type, _ in document.mentions()]
        for head, tail in permutations(range(len(spans)), 2):
            labels = [r for h, t, r in document.relations if (h, t) == (head, tail)] or ["None"]
            expected += [(document.text, *spans[head], *spans[tail], label) for label in labels]
    write(kind, written, path := new_path())
    ends = [f"{role}_{part}" for role in ("head", "tail") for part in ("start", "end", "type")]
    frame = ceta.read(path, strict=True).to_frame()[["text", *ends, "label"]]
    assert sorted(frame.itertuples(index=False, name=None)) == sorted(expected)


@repeatable
@given(st.lists(words, min_size=2, max_size=6), st.booleans(), st.data())
def test_masks_are_found_wherever_they_stand(new_path, tokens, header, data):
    first, second = data.draw(st.permutations(range(len(tokens))))[:2]
    tokens[first], tokens[second] = "@CHEMICAL$", "@GENE$"
    text, path = f"In {' '.join(tokens)}", new_path()
    path.write_text("index\tsentence\tlabel\n" * header + f"1\t{text}\tfalse\n", "utf-8")
    corpus = ceta.read(path)
    assert corpus.texts == [text]
    assert corpus.mentions[corpus.pairs[0], 1].tolist() == [text.index("@C"), text.index("@G")]


@repeatable
@given(st.lists(words, min_size=1, max_size=4, unique=True), st.sampled_from([" ", ", ", "\n "]))
def test_a_printed_list_gives_its_labels(labels, gap):
    assert label_list(printed_labels(f"[{gap.join(map(repr, labels))}]")) == labels


def read_or_refused(path):
    try:
        with warnings.catch_warnings(record=True) as caught:
            corpus = ceta.read(path)
    except ceta.CetaError as error:
        assert str(path) in str(error)
    else:
        assert all(name.strip() for name in corpus.entity_names())
        assert all(str(path) in str(warning.message) for warning in caught)


def places(value, route=()):
    """The route to every value inside a record."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*route, key)
            yield from places(value[key], (*route, key))


ODD = [
    None,
    True,
    -1,
    0,
    99,
    10**30,
    1.5,
    float("nan"),
    "",
    " ",
    "x",
    "\ud83c",
    [],
    [[]],
    [0],
    {},
    [{}],
]


@pytest.mark.parametrize("kind", RECORDS)
@settings(repeatable, max_examples=80)
@given(value=st.sampled_from(ODD), first=st.booleans(), data=st.data())
def test_a_damaged_record_is_read_or_refused(new_path, kind, value, first, data):
    record = RECORDS[kind](SAMPLE)
    inner = damaged = copy.deepcopy(record)
    *route, last = data.draw(st.sampled_from(list(places(record))))
    for key in route:
        inner = inner[key]
    inner[last] = value
    (path := new_path()).write_text(json.dumps([damaged, record] if first else [record, damaged]))
    read_or_refused(path)


@pytest.mark.parametrize("kind", ["brat", "pubtator", "bioc-xml"])
@settings(repeatable, max_examples=80)
@given(noise=st.text("019-;:|\t\n T*<é²", max_size=3), data=st.data())
def test_damaged_text_is_read_or_refused(new_path, kind, noise, data):
    write(kind, [SAMPLE], path := new_path())
    file = next(path.glob("*.ann"), path)
    content = file.read_text("utf-8")
    at = data.draw(st.integers(0, len(content)))
    file.write_text(content[:at] + noise + content[at + data.draw(st.integers(0, 3)) :], "utf-8")
    read_or_refused(path)
