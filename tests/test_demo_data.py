"""The bundled synthetic corpus: its files, its noise and its splits."""

import csv
import json
import re
import shutil
from collections import Counter, defaultdict
from itertools import combinations, permutations, product
from random import Random

import pytest
from demo_data.corpus import generate_demo, write_demo
from demo_data.phrasings import parse_phrasing, read_phrasings, write_sentence
from demo_data.reports import as_csv, generate_reports
from demo_data.world import RELATIONS, invent_world, name_stems

import ceta_nb as ceta
from ceta_nb.errors import CetaError
from ceta_nb.system.files import bundled

FOLDER = bundled("data/demo")
SPLITS = ("train", "dev", "test")


@pytest.fixture(scope="module")
def demo():
    return generate_demo()


@pytest.fixture(scope="module")
def rows():
    texts = {split: (FOLDER / f"{split}.jsonl").read_text(encoding="utf-8") for split in SPLITS}
    return {split: list(map(json.loads, text.splitlines())) for split, text in texts.items()}


@pytest.fixture(scope="module")
def kb():
    with (FOLDER / "kb.csv").open(encoding="utf-8", newline="") as file:
        return {(f["head"], f["relation"], f["tail"]) for f in csv.DictReader(file)}


def by_pair(rows):
    """The labels of each (text, head, tail, true label)."""
    labels = defaultdict(list)
    for row in rows:
        pair = row["text"], row["h"]["name"], row["t"]["name"], row["true_label"]
        labels[pair].append(row["relation"])
    return labels


def true_facts(world):
    return {(head.name, relation, tail.name) for head, relation, tail in world.facts}


def words(sentence):
    text = sentence.text
    for entity in sentence.cast.values():
        text = text.replace(entity.name, " ")
    return set(re.findall(r"[a-z]+", text.lower()))


def test_the_bundled_files_are_what_the_generator_writes(tmp_path):
    write_demo(tmp_path)
    written = sorted(tmp_path.iterdir())
    assert [path.name for path in written] == ["dev.jsonl", "kb.csv", "test.jsonl", "train.jsonl"]
    stale = [
        p.name for p in written if p.read_text("utf-8") != (FOLDER / p.name).read_text("utf-8")
    ]
    assert not stale, "Regenerate them with the command in data/README.md."


def test_it_is_small_enough_to_bundle_and_to_train_on_in_seconds(rows):
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 5_000_000
    assert len(rows["train"]) <= 14_000
    assert [len({row["text"] for row in rows[split]}) for split in SPLITS] == [3000, 400, 600]


@pytest.mark.parametrize("split", SPLITS)
def test_offsets_match_names_and_no_markup_is_left(rows, split):
    for row in rows[split]:
        assert not set(row["text"]) & set("{}[]/|"), row["text"]
        for mention in row["h"], row["t"]:
            assert row["text"][slice(*mention["pos"])] == mention["name"]


@pytest.mark.parametrize("split", SPLITS)
def test_every_ordered_pair_is_a_row_with_one_truth(demo, rows, split):
    expected = [
        (sentence.text, head.name, tail.name)
        for sentence in demo.sentences[split]
        for head, tail in permutations(sentence.cast.values(), 2)
    ]
    assert len(set(expected)) == len(expected)
    assert Counter(pair[:3] for pair in by_pair(rows[split])) == Counter(expected)


@pytest.mark.parametrize("split", SPLITS)
def test_sentences_are_true_of_the_world_and_state_every_relation(demo, rows, split):
    stated = {(h, truth, t) for _, h, t, truth in by_pair(rows[split]) if truth != "NA"}
    assert stated <= true_facts(demo.worlds[split])
    assert {relation for _, relation, _ in stated} == set(RELATIONS)


def test_the_knowledge_base_is_true_but_incomplete(demo, kb):
    assert kb < true_facts(demo.worlds["train"])


def test_training_labels_are_the_alignment_with_the_knowledge_base(rows, kb):
    for (_, head, tail, _), labels in by_pair(rows["train"]).items():
        known = [relation for relation in RELATIONS if (head, relation, tail) in kb]
        assert sorted(labels) == (sorted(known) or ["NA"])


@pytest.mark.parametrize("split", ["dev", "test"])
def test_dev_and_test_are_labelled_with_the_truth(rows, split):
    assert all(labels == [pair[3]] for pair, labels in by_pair(rows[split]).items())


def test_every_kind_of_noise_is_present_at_a_realistic_rate(rows):
    positive = [row for row in rows["train"] if row["relation"] != "NA"]
    wrong = [row for row in positive if row["relation"] != row["true_label"]]
    assert 0.3 < len(wrong) / len(positive) < 0.4
    assert 0.25 < sum(row["true_label"] == "NA" for row in wrong) / len(wrong) < 0.75

    pairs = by_pair(rows["train"])
    missed = [pair[3] not in labels for pair, labels in pairs.items() if pair[3] != "NA"]
    assert 0.15 < sum(missed) / len(missed) < 0.25
    assert sum(len(labels) > 1 for labels in pairs.values()) > 200


def test_a_few_entities_take_many_of_the_mentions(demo):
    mentions = Counter(e.name for s in demo.sentences["train"] for e in s.cast.values())
    top_tenth = sum(count for _, count in mentions.most_common(len(mentions) // 10))
    assert top_tenth > 0.35 * mentions.total()


def test_splits_share_no_entity(rows):
    names = [{row["h"]["name"] for row in rows[split]} for split in SPLITS]
    assert all(first.isdisjoint(second) for first, second in combinations(names, 2))


def test_a_name_belongs_to_one_entity(demo):
    worlds = demo.worlds.values()
    names = [e.name for world in worlds for kind in world.entities.values() for e in kind]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_quarter_of_the_sentences_are_phrased_anew_with_familiar_cues(demo, split):
    seen = {sentence.phrasing.template for sentence in demo.sentences["train"]}
    unseen = [s for s in demo.sentences[split] if s.phrasing.template not in seen]
    assert len(unseen) == len(demo.sentences[split]) // 4

    # A cue is a word whose training sentences mostly state one relation.
    uses, stating = Counter(), Counter()
    for sentence in demo.sentences["train"]:
        uses.update(words(sentence))
        stating.update(product(words(sentence), set(sentence.phrasing.states.values())))
    cued = [
        any(stating[word, relation] > uses[word] / 2 for word in words(sentence))
        for sentence in unseen
        for relation in sentence.phrasing.states.values()
    ]
    assert sum(cued) / len(cued) > 0.8


def test_there_are_hundreds_of_phrasings_and_all_are_used(demo):
    templates = [phrasing.template for phrasing in read_phrasings()]
    assert len(set(templates)) == len(templates) >= 400
    used = {s.phrasing.template for split in SPLITS for s in demo.sentences[split]}
    assert used == set(templates)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{P} slept.", "two or more"),
        ("{P} met {P} in {T}.", "each once"),
        ("{P} met {Z}.", "of the slots"),
        ("{P} left {T}. | P left T", "cannot state 'P left T'"),
        ("{P} was born in {T}. | T born_in P", "cannot state"),
        ("{P} was born in {T}. | P born_in U", "cannot state"),
        ("{P} was born in {T}. | P born_in", "cannot state"),
        ("{P} was born and died in {T}. | P born_in T, P died_in T", "'P died_in T'"),
    ],
)
def test_a_mistyped_phrasing_is_refused(line, cause):
    with pytest.raises(CetaError, match=cause):
        parse_phrasing(line)


def test_a_phrasing_that_is_true_of_nobody_is_refused():
    rng = Random(0)
    twice = parse_phrasing("{P} was born in {T} and {U}. | P born_in T, P born_in U")
    with pytest.raises(CetaError, match="Found no entities"):
        write_sentence(twice, invent_world(20, name_stems(rng), rng), rng)


def test_the_sample_reports_are_fresh_and_each_kind_of_file_gives_its_text(tmp_path):
    texts, tables = generate_reports()
    shutil.unpack_archive(bundled("data/reports.zip"), tmp_path)
    docs = ceta.read_documents([tmp_path / name for name in texts])
    assert [" ".join(doc.text.split()) for doc in docs] == list(texts.values())
    assert all((tmp_path / name).read_bytes() == as_csv(rows) for name, rows in tables.items())
