"""Which entities a model is given: values, patterns, several finders, spaCy, and the warnings."""

import json
import re
import sys
import tomllib
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from pathlib import Path

import pandas as pd
import pytest
import spacy
import torch
from spacy.tokens import DocBin
from support import command
from test_extraction import save_tagger

from ceta_nb import CetaError, CetaWarning
from ceta_nb.data.corpus import Span
from ceta_nb.data.relations import Description, Relations
from ceta_nb.entities.finders import OwnEntities
from ceta_nb.entities.fragments import mended
from ceta_nb.entities.values import find_values
from ceta_nb.extraction import Judge, extract_tables
from ceta_nb.system.hardware import arithmetic

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.CetaWarning")
TEXT = "Ada Quill, a Norse pilot, sold 40 of the XR-9 in Velmora on 4 March 1950."
NAMES = {"Ada Quill": "PER", "Velmora": "LOC"}


@dataclass
class Spy(Judge):
    """A model that relates every pair, and notes each entity and the type that it is shown."""

    types: tuple = ("PERSON", "PLACE")
    relations: Relations | None = None
    labels, negative, context, arithmetic = ("NA", "near"), "NA", "sentence", nullcontext
    own_entities = OwnEntities()

    def held(self, corpus, threshold):
        rows = corpus.to_frame().fillna({"head_type": ""})
        self.seen = dict(zip(rows["head"], rows["head_type"], strict=True))
        return range(len(rows)), [1] * len(rows), [1.0] * len(rows)


def seen(model, text=TEXT, **options):
    list(extract_tables(model, text, **options))
    return model.seen


def described(*rows):
    relations = Relations(tuple(Description(r, "{head} on {tail}", h, t) for r, h, t in rows))
    return Spy(relations.types, relations)


def pipeline(names):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"pattern": n, "label": names[n]} for n in names])
    return nlp


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    tagged = {"ada": "B-PER", "quill": "I-PER", "velmora": "B-LOC", "norse": "B-MISC"}
    return str(save_tagger(tmp_path_factory.mktemp("tagger"), tagged))


@pytest.fixture(autouse=True)
def default_tagger(monkeypatch, tagger):
    monkeypatch.setattr("ceta_nb.entities.finders.DEFAULT_TAGGER", tagger)


@pytest.mark.parametrize(
    "marked",
    [
        "on [4 March 1950 DATE], [March 4, 1950 DATE] or the [4th of Sept. 1950 DATE].",
        "in [May 1990 DATE], on [3 May DATE] or [Jan. 5 DATE]. May we?",
        "[1950-03-04 DATE] is [4.3.1950 DATE] and [04/03/1950 DATE]",
        "([1950 YEAR]–[2001 YEAR]), [1997 YEAR]-[98 NUMBER], [2100 NUMBER] and [19500 NUMBER].",
        "$[3.5 million NUMBER], [1,950 NUMBER], [1950.5 NUMBER] and [12 NUMBER]%",
        "the A380, COVID-19, 3rd, 1950s, v1.2, 10:30, 5é and 3.5km",
        "她于[1950年3月4日 DATE]出生，有[3 NUMBER]个孩子。",
    ],
)
def test_values(marked):
    mark = r"\[(.+?) ([A-Z]+)\]"
    text = re.sub(mark, r"\1", marked)
    found = find_values(text, {kind: kind for kind in ("DATE", "YEAR", "NUMBER")})
    assert [(text[a:b], kind) for a, b, kind in found] == re.findall(mark, marked)


@pytest.mark.parametrize(
    ("known", "values"),
    [
        ((), {}),
        (("TIME", "num"), {"4 March 1950": "TIME", "40": "num"}),
        (("Date",), {"4 March 1950": "Date"}),
        (("YEAR",), {"1950": "YEAR"}),
    ],
)
def test_the_default_adds_the_values_that_the_model_knows(known, values):
    names = {"Ada Quill": "PERSON", "Velmora": "PLACE"}
    assert seen(Spy(("PERSON", "PLACE", *known))) == names | values


def test_named_entities_and_untyped_models_get_values_only_on_request():
    dated = Spy(("PER", "LOC", "DATE"))
    assert seen(dated, entities=NAMES) == NAMES
    assert seen(dated, entities=NAMES, values=True) == NAMES | {"4 March 1950": "DATE"}
    assert seen(dated, types={"DATE": None}) == NAMES
    assert seen(dated, values=False) == NAMES
    assert set(seen(Spy(()))) == {*NAMES, "Norse"}
    assert set(seen(Spy(()), entities=NAMES, values=True)) == {*NAMES, "40", "4 March 1950"}
    assert seen(Spy(("PER", "LOC", "WHEN")), types={"DATE": "WHEN"})["4 March 1950"] == "WHEN"


def test_descriptions_say_which_types_are_wanted_and_others_keep_their_names():
    born = described(("born_on", ("PERSON",), ("DATE",)))
    assert seen(born) == {"Ada Quill": "PERSON", "Velmora": "LOC", "4 March 1950": "DATE"}
    everything = NAMES | {"Norse": "MISC", "40": "NUMBER", "4 March 1950": "DATE"}
    assert seen(described(("near", (), ()))) == everything
    assert seen(described(("near", ("PER",), ()))) == everything


def test_a_list_a_pattern_and_a_tagger_work_together(tagger):
    model = Spy(("PER", "LOC", "MISC", "PRODUCT"))
    options = {
        "entities": ["Quill", "Port Velmora", "pilot"], "aliases": {"Port Velmora": "Velmora"},
        "tagger": tagger, "patterns": {"PRODUCT": r"XR-\d|ilo|\s*"},
    }  # fmt: skip
    [triples] = extract_tables(model, TEXT, **options)
    assert dict(triples[["head", "head_type"]].fillna("").to_numpy()) == {
        "Ada Quill": "PER", "Norse": "MISC", "pilot": "", "XR-9": "PRODUCT", "Port Velmora": "LOC",
    }  # fmt: skip


@pytest.mark.parametrize("none", ["none", "None", False])
def test_none_is_no_tagger(none):
    assert seen(Spy(("PER", "LOC")), entities=NAMES, tagger=none) == NAMES
    with pytest.raises(CetaError, match="nothing finds the entities"):
        seen(Spy(("PER", "LOC")), tagger=none)


def test_a_skipped_mention_hides_no_other():
    def greedy(text):
        return [(0, len(text), "MISC")]

    assert seen(Spy(("PER", "LOC")), entities=NAMES, tagger=greedy, types={"MISC": None}) == NAMES


def test_a_type_that_nothing_finds_is_refused_until_something_does():
    model = described(
        ("sold", ("PER",), ("PRODUCT",)), ("in", ("PER",), ("LOC",)), ("in", ("SHIP",), ("LOC",))
    )
    for options in ({}, {"entities": NAMES}, {"tagger": pipeline(NAMES)}):
        with pytest.raises(CetaError, match=r"type PRODUCT, so sold would never.*are LOC, PER"):
            seen(model, **options)
    assert "XR-9" in seen(model, patterns={"PRODUCT": "XR-9"})
    assert seen(model, types={"MISC": "PRODUCT"})["Norse"] == "PRODUCT"
    assert seen(model, entities=["Ada Quill", "XR-9"])  # an untyped name may be anything
    trained = Spy(("PERSON", "PLACE", "GENE"))
    with pytest.raises(CetaError, match="type GENE, so the model's relations"):
        seen(trained)
    assert seen(trained, types={"GENE": None})
    assert seen(trained, entities=NAMES)


def test_untyped_descriptions_get_values_only_if_one_speaks_of_them(tagger):
    def finds_the_date(relation, text, **options):
        model = Spy((), Relations((Description(relation, text),)))
        return "4 March 1950" in seen(model, tagger=tagger, **options)

    assert not finds_the_date("country", "{head} founded {tail}.")
    assert finds_the_date("country", "{head} founded {tail}.", values=True)
    assert finds_the_date("birth_date", "{head} was born in {tail}.")
    assert finds_the_date("born", "{head} was born on {tail}.")


def test_token_offsets_are_reported_once():
    with pytest.warns(CetaWarning, match="line 1.*part of a word, 'Ad'.*not tokens") as caught:
        seen(Spy(()), [TEXT, TEXT], entities=lambda text: [(0, 2), (13, 14)])
    assert len(caught) == 1
    with pytest.raises(CetaError, match="not tokens"):
        seen(Spy(()), entities=lambda text: [(3, 4)])
    assert set(seen(Spy(()), entities=lambda text: [(0, 3), (49, 52)])) == {"Ada", "Vel"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": {"PART": "XR-("}}, "pattern for PART is no regular expression"),
        ({"patterns": {"": "XR"}}, "needs a type"),
        ({"patterns": "XR"}, "dict from type to pattern"),
        ({"values": "DATE"}, "True, False or None"),
        ({"tagger": ["Ada"]}, "The tagger must be"),
        ({"tagger": "spacy:no_such_pipeline"}, "Cannot load the spaCy pipeline"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(CetaError, match=message):
        seen(Spy(), **options)


def test_a_spacy_pipeline_is_a_tagger_by_itself_or_by_name(tmp_path, monkeypatch):
    nlp = pipeline({"Ada Quill": "PERSON", "Velmora": "GPE", "Norse": "NORP", "40": "CARDINAL"})
    nlp.to_disk(tmp_path)
    for options in ({"entities": nlp}, {"tagger": nlp}, {"entities": f"spacy:{tmp_path}"}):
        assert seen(Spy(("PER", "LOC")), **options) == NAMES
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(CetaError, match=r"ceta_nb\[spacy\]"):
        seen(Spy(), tagger="spacy:en_core_web_sm")


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory, demo_model):
    demo_model.save(folder := tmp_path_factory.mktemp("model"))
    return str(folder)


def test_the_spacy_component_gives_what_extract_does(tmp_path, demo_model, model_folder):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    EntryPoint("ceta", project["entry-points"]["spacy_factories"]["ceta"], "spacy_factories").load()
    names = NAMES | {"Yahoo! Velmora": "ORG"}
    nlp = pipeline(names | {"first": "ORDINAL"})
    nlp.add_pipe("ceta", config={"model": model_folder, "threshold": 0.02})
    texts = ["It rained.\nAda Quill was born first in Velmora.", "a.txt", ""]
    texts += ["Ada Quill founded Yahoo! Velmora in Velmora."]
    expected = demo_model.extract(texts, entities=names, threshold=0.02, paths=False)
    assert set(expected["document"]) == {"text 0", "text 3"}
    nlp.to_disk(tmp_path)
    stored = DocBin(docs=nlp.pipe(texts, batch_size=3), store_user_data=True).to_bytes()
    for docs in (DocBin().from_bytes(stored).get_docs(nlp.vocab), map(spacy.load(tmp_path), texts)):
        rows = [t | {"document": f"text {i}"} for i, doc in enumerate(docs) for t in doc._.triples]
        shared = expected.drop(columns=["head_id", "tail_id"])  # a list has ids of its own
        found = pd.DataFrame(rows)[list(shared)].astype(shared.dtypes)
        pd.testing.assert_frame_equal(found, shared, atol=1e-4)


def test_the_command_takes_a_tagger_patterns_and_values(tmp_path, capsys, model_folder, tagger):
    (text := tmp_path / "a.txt").write_text(TEXT)
    (names := tmp_path / "names.txt").write_text("pilot\n")
    line = ["extract", model_folder, text, "--entities", names, "--threshold", 0]
    line += ["--tagger", tagger, "--pattern", r"ORG=XR-\d", "--type", "MISC=", "--type", "NUMBER="]
    status, printed = command(capsys, *line, "--values", "--type", "DATE=LOCATION")
    heads = {json.loads(row)["head"] for row in printed.splitlines()}
    assert (status, heads) == (0, {*NAMES, "pilot", "XR-9", "4 March 1950"})
    for pattern, message in {"XR": "TYPE=expression", "ORG=a": "one --pattern for each"}.items():
        assert message in command(capsys, *line, "--pattern", pattern)[1]


def test_our_tagger_has_the_precision_of_the_model_and_a_function_does_not(tagger):
    model, kinds = Spy(), []
    model.arithmetic = arithmetic("bf16", torch.device("cpu"))

    def note(module, given, result):
        if isinstance(module, torch.nn.Linear):
            kinds.append(result.dtype)

    def own(text):
        torch.nn.Linear(1, 1)(torch.ones(1))
        return []

    with torch.nn.modules.module.register_module_forward_hook(note):
        assert set(seen(model, entities=own, tagger=tagger, types={"MISC": None})) == set(NAMES)
    assert kinds[0] == torch.float32 and set(kinds[1:]) == {torch.bfloat16}


@pytest.mark.parametrize(
    ("marked", "names"),
    [
        ("[Orla ORG] [Bank LOC] met [Norse MISC] [Ada PER]", ["Orla Bank", "Norse", "Ada"]),
        ("[Tolmouth LOC] [Ada PER], [Ilse PER]", ["Tolmouth", "Ada", "Ilse"]),
        ("the [Bay of MISC] [Tolmouth LOC] and [of Velmora ORG]", ["Bay of Tolmouth", "Velmora"]),
        ("[Ada Quill PER]-[Varn PER] of [Orla ORG]-[Lyon LOC]", ["Ada Quill-Varn", "Orla", "Lyon"]),
        ("[V LOC][.K LOC]. and [' LOC] and [P PER] and [京 LOC]", ["V.K.", "京"]),
        ("[eNorvane ORG] and [the ORG]x, [of  ORG]", ["eNorvane", "the"]),
    ],
)
def test_fragments_are_mended(marked, names):
    text, spans, at = "", [], 0
    for found in re.finditer(r"\[(.+?) ([A-Z]{3,})\]", marked):
        text += marked[at : found.start()]
        spans.append(Span(len(text), len(text) + len(found[1]), found[2]))
        text, at = text + found[1], found.end()
    text += marked[at:]
    assert [text[start:end] for start, end, _ in mended(text, spans)] == names


def test_only_the_default_tagger_is_mended(tagger):
    text, same = "Ada Quill saw Velmora Velmora.", f"{tagger}/."
    assert "Velmora Velmora" in seen(Spy(), text)
    assert "Velmora" in seen(Spy(), text, entities=same)
