"""Scores of triples: sets, aliases, documents, files and the command."""

import json
import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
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
    with warnings.catch_warnings(action="ignore", category=ceta.CetaWarning):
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


def test_dull_causes_of_a_low_score_are_named():
    gold = table(("a", *GOLD[0]), ("b", *GOLD[1]))
    for found, message in [
        (gold.assign(document="docs/a.txt"), "their document.*'docs/a.txt'.*'a'"),
        (gold.assign(relation="P19"), "their relation"),
        (gold.assign(evidence=1), "Merged"),
    ]:
        with pytest.warns(ceta.CetaWarning, match=message):
            ceta.score_triples(found, gold)


@pytest.mark.parametrize(
    ("found", "gold", "message"),
    [
        (GOLD, [], "no gold triple"),
        (GOLD, table(("a", *GOLD[0])), "name their documents"),
        (GOLD, table((None, *GOLD[0])), "gold triples, row 0: the document is blank"),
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
