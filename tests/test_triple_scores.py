"""Scores of triples: sets, aliases, documents, files and the command."""

import json
import warnings

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import command

import ceta_nb as ceta

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.CetaWarning")
GOLD = [("Ada Quill", "born_in", "Velmora"), ("Ben Quill", "born_in", "Velmora")]


def table(*rows):
    return pd.DataFrame(rows, columns=["document", "head", "relation", "tail"])


def counts(scores):
    """The numbers of correct, found and gold triples."""
    found, gold = scores.per_relation[["predicted", "support"]].sum()
    return round(scores.recall * gold), found, gold


rows = st.lists(st.tuples(*map(st.sampled_from, ["12", "ab", "rs", "cd"])), max_size=12)


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(rows, rows.filter(bool))
def test_scores_are_those_of_sets(found, gold):
    assume(not found or {row[0] for row in found} & {row[0] for row in gold})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no gold triple has their")
        scores = ceta.score_triples(table(*found), table(*gold))
    found, gold = set(found), set(gold)
    assert scores.precision == pytest.approx(len(found & gold) / max(len(found), 1))
    assert scores.recall == pytest.approx(len(found & gold) / len(gold))
    assert set(scores.per_relation.index) == {row[2] for row in found | gold}
    for relation, f1 in scores.per_relation["f1"].items():
        ours, true = ({row for row in side if row[2] == relation} for side in (found, gold))
        assert f1 == pytest.approx(2 * len(ours & true) / (len(ours) + len(true)))


def test_spelling_makes_no_difference_but_direction_does():
    found = [("ada_quill", "Born In", "VELMORA"), ("Velmora", "born_in", "Ben Quill")]
    scores = ceta.score_triples([*found, ("Ada Quill", "NA", "Ben Quill")], GOLD)
    assert counts(scores) == (1, 2, 2) and list(scores.per_relation.index) == ["born_in"]


def test_a_shared_alias_claims_one_gold_triple_and_a_repeat_counts_once():
    aliases = {"Ada Quill": ["Quill", "Ada"], "Ben Quill": "Quill"}

    def scored(*heads, tail="Velmora"):
        found = [(head, "born_in", tail) for head in heads]
        return counts(ceta.score_triples(found, GOLD, aliases=aliases))

    assert scored("Quill") == scored("Ada", "Ada Quill") == (1, 1, 2)
    assert scored("Quill", "Ada") == scored("Quill", "Ada Quill", "Ben Quill") == (2, 2, 2)
    assert scored("Ada", "Ada Quill", tail="Tolmouth") == (0, 1, 2)


def test_documents_count_only_if_the_gold_names_them():
    gold = table((1, *GOLD[0]), (2, *GOLD[0]))
    found = table(("1", "Ada", *GOLD[0][1:]), ("2", "Ada", *GOLD[0][1:]))
    aliases = [{"document": 1, "name": "Ada Quill", "alias": "Ada"}]
    assert counts(ceta.score_triples(found, gold, aliases=aliases)) == (1, 2, 2)
    assert counts(ceta.score_triples(found, GOLD[:1], aliases=aliases)) == (1, 1, 1)


def test_a_relation_that_the_gold_never_names_is_pointed_out():
    with pytest.warns(ceta.CetaWarning, match="their relation"):
        assert ceta.score_triples([("Ada Quill", "P19", "Velmora")], GOLD).f1 == 0


BY_FILE = table(("a.txt", *GOLD[0]), ("b.txt", *GOLD[1]))


@pytest.mark.parametrize("form", ["docs/{}.txt", "C:\\docs\\{}.txt", "./{}.txt", "{}"])
def test_a_document_may_be_named_with_or_without_its_folder(form):
    other = BY_FILE.assign(document=[form.format(name) for name in "ab"])
    assert ceta.score_triples(other, BY_FILE).f1 == ceta.score_triples(BY_FILE, other).f1 == 1
    swapped = other.assign(document=other["document"].tolist()[::-1])
    assert ceta.score_triples(swapped, BY_FILE).f1 == 0


def test_merging_is_no_obstacle_if_it_lost_no_document():
    assert ceta.score_triples(BY_FILE.assign(evidence=1), BY_FILE).f1 == 1
    assert ceta.score_triples(BY_FILE.assign(evidence=2), GOLD).f1 == 1


def with_ids(head, key):
    return [{"head": head, "head_id": key, "relation": "born_in", "tail": "Troy"}]


@pytest.mark.parametrize(
    ("found", "gold", "f1"),
    [
        (("Paris", "Q1"), ("Paris", "Q2"), 0),
        (("Paris", "urn:city:paris"), ("Paris", "urn:person:paris"), 0),
        (("Paris", "http://www.wikidata.org/entity/Q2"), ("Alexandros", "Q2"), 1),
        (("Paris", "Q1"), ("PARIS", None), 1),
        (("Paris", "person:paris"), ("Paris", "Q2"), 1),
        (("Paris", "person:paris"), ("Paris", "entity:paris"), 1),
        (("Paris", "Q2"), ("Q2", None), 1),
        (("https://norvane.example/en", None), ("https://tessel.example/en", None), 0),
        (("https://norvane.example/En", None), ("https://tessel.example/En", None), 0),
        (("http://example.org/Ada_Quill", None), ("Ada Quill", None), 1),
        (("1.2 million", None), ("1,200,000", None), 1),
        (("1500", None), ("1,500", "number:1500"), 1),
        (("4th March 1950", "date:1950-03-04"), ("1950-03-04", None), 1),
        (("Mar. 4, 1950", None), ("March 4 1950", None), 1),
        (("4 March 1950", None), ("1950-04-03", None), 0),
        (("1976", None), ("1976-01-01T00:00:00Z", None), 1),
        (("1 January 1976", None), ("1976-01-01T00:00:00Z", None), 1),
    ],
)
def test_ends_match_by_id_or_value_if_both_have_one_and_else_by_name(found, gold, f1):
    assert ceta.score_triples(with_ids(*found), with_ids(*gold)).f1 == f1
    assert ceta.score_triples(with_ids(*gold), with_ids(*found)).f1 == f1


def test_triples_may_be_listed_inside_their_sentences(tmp_path):
    triples = [dict(zip(("sub", "rel", "obj"), fact, strict=True)) for fact in GOLD]
    record = {"id": "s1", "sent": "Both were born in Velmora.", "triples": triples}
    (path := tmp_path / "gold.jsonl").write_text(json.dumps(record))
    assert counts(ceta.score_triples(GOLD[:1], path)) == (1, 1, 2)
    assert counts(ceta.score_triples(path, GOLD[:1])) == (1, 2, 1)


def test_gold_namesakes_are_two_triples():
    gold = with_ids("Paris", "Q1") + with_ids("Paris", "Q2")
    assert counts(ceta.score_triples([("Paris", "born_in", "Troy")], gold)) == (1, 1, 2)


@pytest.mark.parametrize(
    ("found", "gold", "message"),
    [
        (GOLD, [], "no gold triple"),
        (GOLD, table(("a", *GOLD[0])), "name their documents"),
        (BY_FILE, BY_FILE.assign(document=["a.txt", None]), "name their documents"),
        (BY_FILE.assign(evidence=2), BY_FILE, "Merged triples"),
        (BY_FILE.assign(document="text 0"), BY_FILE, "'text 0' where the gold has 'a.txt'"),
        (BY_FILE.assign(document=["x/a.txt", "y/a.txt"]), BY_FILE, "'x/a.txt' or 'y/a.txt'"),
        (BY_FILE, BY_FILE.assign(document=["x/a.txt", "y/a.txt"]), "'x/a.txt' or 'y/a.txt'"),
        (GOLD, [("Ada", "born", "03/04/1950")], "gold triples: '03/04/1950' may be"),
        ([("Ada", "born", "03/04/1950")], GOLD, "of triples: '03/04/1950' may be"),
        ([("Ada", "born_in", " ")], GOLD, "row 0: the tail is blank"),
        (pd.DataFrame({"head": ["Ada"], "tail": "Velmora"}), GOLD, "no column 'relation'"),
        ("absent.csv", GOLD, r"absent\.csv"),
        (None, GOLD, "must be a table"),
    ],
)
def test_mistakes_are_named(found, gold, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.score_triples(found, gold)


@pytest.mark.parametrize("name", ["found.csv", "found.jsonl", "found.parquet", "found.nt"])
def test_the_command_scores_saved_triples_even_if_there_are_none(tmp_path, capsys, name):
    found, gold, aliases = tmp_path / name, tmp_path / "gold.csv", tmp_path / "aliases.csv"
    gold.write_text("Subject;Predicate;Object\n=Sum;based_in;Velmora\nNorvane;based_in;1984\n")
    aliases.write_text("entity,alias\nNorvane,NV\n")
    triples = table(("a", "=Sum", "based_in", "Velmora"), ("a", "NV", "based_in", "1984"))
    ceta.save_triples(triples, found)
    status, printed = command(capsys, "score", found, gold)
    assert status == 0 and "F1 50.0" in printed and "based_in" in printed
    assert "F1 100.0" in command(capsys, "score", found, gold, "--aliases", aliases)[1]
    ceta.save_triples(triples[:0], found)
    scores = json.loads(command(capsys, "score", found, gold, "--json")[1])
    assert (scores["f1"], scores["per_relation"]["based_in"]["support"]) == (0, 2)
