"""Which names become one node, and that a store agrees whatever order they come and go in."""

from random import Random

import pytest

from benchmarks.graphs.names import pair_scores
from ceta_nb.data.spelling import unlisted
from ceta_nb.doc import Doc, Mention
from ceta_nb.graph.confidence import combined, estimated
from ceta_nb.graph.names import Name, names_in
from ceta_nb.graph.resolving import resolved
from ceta_nb.graph.store.database import Store
from ceta_nb.graph.store.nodes import numbered, regroup


def groups(*names):
    """The positions of the names of each node."""
    found = {}
    for at, joined in sorted(resolved(dict(enumerate(names))).items()):
        found.setdefault(joined.node, []).append(at)
    return [*found.values()]


def spelt(kind, spellings):
    return [Name.alone(each, kind) for each in spellings.split("|")]


ONE = [
    ("ORG", "OrrinSoft|Orrinsoft|Orrinsoft Inc|ORRINSOFT, INC.|Orrin-Soft Corporation"),
    ("ORG", "Varn & Reil|Varn and Reil Ltd.|The Varn and Reil Limited"),
    ("ORG", "Société Varn S.A.|Societe Varn SA|Société Varn"),
    ("PER", "Ada Byron Quill|Ada B. Quill|Dr. Ada B Quill"),
    ("PER", "Tomas Reil Jr.|Tomas Reil, Jr"),
    ("LOC", "St. Orrin|St Orrin"),
    ("FAULT", "pump failure|Pump failures|failure of the pump"),
    ("DISEASE", "leukaemia|leukemias|leukemic"),
    ("DISEASE", "Varn's disease|Varn disease"),
    ("DISEASE", "renal injury|kidney damage|damage to the kidneys"),
    ("FAULT", "air intake valve leak|air intake valve (AIV) leaks"),
]
APART = [
    (
        "PER",
        "Tomas Reil|Tomas Reil Jr.|Tomas Reil III|Tomas W. Reil|Tomas H. W. Reil|Mrs Tomas Reil",
    ),
    ("PER", "Ada Quill|Ada Quills|Quill|Ida Quill|A. Quill"),
    ("PER", "Ada B. Quill|Ada Byron Quill|Ada Beth Quill"),
    ("ORG", "Orrin|Orrin Inc|Orrin GmbH|Orrin Spa|Orrin Mills"),
    ("ORG", "Velmora University|University of Velmora"),
    ("LOC", "Orrin|Orrin Co|North Orrin|Orrins"),
    ("DISEASE", "type 1 diabetes|type 2 diabetes|diabetes|type I error|type II error"),
    ("DISEASE", "hypertension|hypotension|hepatitis A|hepatitis B|hepatitis"),
    ("DISEASE", "renal injury|hepatic injury|renal disease|renal failure|adrenal injury"),
    ("CHEMICAL", "iron (II) oxide|iron (III) oxide|iron oxide"),
    ("CHEMICAL", "nitrate|nitrite|sulfuric acid|sulfurous acid|cyclohexane|cyclohexene"),
    ("CHEMICAL", "1,2-diol|12-diol|(+)-carvone|(-)-carvone|carvone|Fe2+|Fe3+|Fe2"),
    ("PRODUCT", "C|C++|C#|Model 1.5|Model 15|Window|Windows|...|???"),
    ("ORG", "かき|がき|काम|कम"),
]


@pytest.mark.parametrize(("kind", "spellings"), ONE)
def test_spellings_of_one_thing_are_joined(kind, spellings):
    assert len(groups(*spelt(kind, spellings))) == 1


@pytest.mark.parametrize(("kind", "spellings"), APART)
def test_what_only_looks_alike_stays_apart(kind, spellings):
    assert all(len(group) == 1 for group in groups(*spelt(kind, spellings)))


def test_types_part_namesakes_and_a_name_with_none_joins_only_one():
    man, town, bare = (Name.alone("Orrin", kind) for kind in ("PER", "LOC", ""))
    assert groups(man, town, bare, Name.alone("ORRIN.", "PERSON")) == [[0, 3], [1], [2]]
    assert groups(town, bare) == [[0, 1]]


def test_ids_and_aliases_of_a_knowledge_base():
    first = Name("Orrin", "Q1", "Orrin", "ORG", ("Big Loom", "The Mill"), True)
    second = Name("Orrin", "Q2", "Orrin", "ORG", ("The Mill",), True)
    others = spelt("ORG", "Orrin|big loom|the Mill")
    assert groups(first, first._replace(spelling="OM"), *others) == [[0, 1, 2, 3, 4]]
    assert groups(first, second, *others) == [[0, 3], [1], [2], [4]]
    assert resolved({0: others[0], 1: first})[0].node == "Q1"


def test_values_are_joined_by_value_alone():
    values = [("1.5", "number:1.5"), ("1.50", "number:1.5"), ("1,500", "number:1500")]
    values += [
        ("1.500", "number:1.5"),
        ("3/4/2001", "date:2001-03-04"),
        ("3/4/2001", "date:2001-04-03"),
    ]
    assert groups(*(Name(text, key, text, "NUM") for text, key in values)) == [
        [0, 1, 3],
        [2],
        [4],
        [5],
    ]


def test_an_abbreviation_joins_its_only_definition():
    one, other = (n._replace(spelling="PF") for n in spelt("FAULT", "pump failure|power fault"))
    assert groups(one, *spelt("FAULT", "PF|PFs"), *spelt("ORG", "PF")) == [[0, 1, 2], [3]]
    assert groups(one, other, *spelt("FAULT", "PF")) == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("first", "second", "kind", "is_one"),
    [
        ("OTB", "Board of Trade", "ORG", True), ("dexalorin", "dex", "DRUG", True),
        ("Orrin Europe", "Orrin", "ORG", False), ("Port Orrin", "PRT", "LOC", False),
        ("diabetes", "D2", "DISEASE", False), ("pump failure", "leak", "FAULT", False),
        ("velmorine", "VX-12", "DRUG", True), ("velmorine", "Quillax", "DRUG", True),
        ("QX12", "velmorine", "DRUG", True), ("Painkillers", "velmorine", "DRUG", False),
        ("velmorine", "Type 2", "DRUG", False), ("Loom Pro", "Quillax", "PRODUCT", False),
        ("the mill", "Orrin", "ORG", False),
    ],
)  # fmt: skip
def test_what_brackets_define(first, second, kind, is_one):
    text, spans = (
        f"{first} ({second})",
        [(0, len(first)), (len(first) + 2, len(first + second) + 2)],
    )
    mentions = [Mention(a, b, kind, unlisted(text[a:b], kind)) for a, b in spans]
    assert (len(groups(*names_in([Doc(text, mentions=mentions)])[0])) == 1) == is_one


@pytest.mark.parametrize("seed", range(3))
def test_a_store_resolves_as_if_it_had_only_ever_had_its_present_names(seed):
    pool = [name for kind, spellings in ONE + APART[:4] for name in spelt(kind, spellings)]
    pool += [
        Name("VR", "Q1", "Varn & Reil", "ORG", ("Orrin",), True),
        *spelt("ORG", "VR"),
        *spelt("", "Orrin"),
    ]
    random, store, present = Random(seed), Store(None), {}
    for name in random.choices(pool, k=150):
        if name in present:
            regroup(store, (), [present.pop(name)])
        else:
            numbers, new = numbered(store, [name])
            present |= numbers
            regroup(store, new)
        afresh = resolved({number: name for name, number in present.items()})
        assert dict(store.run("SELECT id, node FROM names")) == {
            n: j.node for n, j in afresh.items()
        }


def test_the_benchmark_counts_pairs_of_distinct_spellings():
    text = "Orrin met ORRIN and Orrin Inc and Varn and Orrin."
    truth = {(0, 5): "a", (10, 15): "a", (20, 29): "b", (34, 38): "a", (43, 48): "a"}
    scores = pair_scores([[(text, {span: ("ORG", key) for span, key in truth.items()})]])
    assert scores["case folding"] == {"true": 3, "joined": 1, "both": 1}
    assert scores["graph"] == {"true": 3, "joined": 3, "both": 1}


def test_a_further_statement_never_lowers_a_facts_confidence():
    found = [combined([0.3, 0.9, 0.01, 0.5, 1.0][:count]) for count in range(1, 6)]
    assert found == sorted(found) and (found[0], found[-1]) == (0.3, 1)


def test_the_interval_is_wilsons_and_keeps_to_what_is_known():
    from scipy.stats import binomtest

    wilson = binomtest(40, 50).proportion_ci(method="wilson")
    assert estimated(40, 50, 10**8, 40, 10)[:3] == pytest.approx((0.8, *wilson), abs=1e-4)
    assert estimated(15, 20, 20, 15, 5)[:3] == (1, 1, 1)
