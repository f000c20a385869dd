"""The teacher, checked rows, suggestions and distilling, with a tiny entailment model."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import command, corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.data.checked import with_checked
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.methods.teaching.tuning import Tuning
from ceta_nb.networks import entailment
from ceta_nb.scorers import answers
from ceta_nb.scorers.wrappers import Adapted
from ceta_nb.widgets import label_reviewer

pytestmark = pytest.mark.usefixtures("own_answers")


@pytest.fixture
def teach(demo, reader):
    def fit(train=demo.train[:1500], dev=None, **settings):
        small = {"members": "ngrams, teacher", "questions": 96, "steps": 60, "precision": "fp32"}
        small |= {"threshold": 0.3, "batch_size": 128}  # a random model is never sure
        usual = {"relations": demo.relations, "pretrained": reader, "progress": False} | small
        return ceta.fit(train, dev, preset="best", **usual | settings)

    return fit


@pytest.fixture
def asked(monkeypatch):
    """The questions that reach an entailment model."""
    seen, real = [], answers._answers
    monkeypatch.setattr(answers, "_answers", lambda r, q: seen.extend(q) or real(r, q))
    return seen


def test_best_has_a_teacher_only_with_descriptions(demo):
    def members(train=None, **given):
        return list(ceta.explain_settings(train, preset="best", **given).member.unique())

    assert members() == ["ngrams", "hidden-lstm", "visible-lstm", "minilm"]
    assert members(relations=demo.relations)[-1] == "teacher"
    assert members(relations=demo.relations, members="teacher, minilm") == ["minilm", "teacher"]


def test_a_taught_model_saves_loads_and_scores_a_row_the_same_alone(teach, demo, tmp_path):
    rows = demo.dev[:150]
    model = teach(demo.train[:4000], rows, trust=0.9, steps=120)
    model.save(tmp_path / "model")
    loaded, chances = ceta.load(tmp_path / "model"), model.predict_proba(rows)
    assert np.allclose(loaded.predict_proba(rows), chances, atol=1e-6)
    assert np.allclose(loaded.predict_proba(rows[7]), chances.iloc[[7]], atol=1e-4)
    assert model.history.dev_f1.iloc[-1] == model.evaluate(rows).f1 > 0
    assert not np.allclose(np.exp(model.scorer.first.log_probabilities(rows)), chances, atol=0.01)


def test_a_second_seed_asks_nothing_again_and_other_descriptions_do(teach, demo, asked):
    teach(seed=0)
    first = len(asked)
    teach(seed=1)
    assert first > 100 and len(asked) - first < 30  # the tuned model is tried on eight rows
    first = len(asked)
    teach(relations=demo.relations.assign(description="So " + demo.relations.description))
    assert len(asked) > first + 90


@pytest.mark.parametrize("damage", ["text", "cut", "scribbled", "another table"])
def test_a_damaged_file_of_answers_is_begun_again(reader, asked, tmp_path, damage, recwarn):
    model, path = entailment.Reader.pretrained(reader), tmp_path / answers.FILE
    questions = [(f"Ilse has {n} mills.", "Ilse has a mill.") for n in range(400)]
    with answers.keeping([tmp_path], progress=False):
        expected, whole = answers.ask(model, questions), path.read_bytes()
        spoilt = {"cut": whole[:5000], "scribbled": whole[:4096].ljust(len(whole), b"x")}
        path.write_bytes(spoilt.get(damage, b"not a database" if damage == "text" else b""))
        if damage == "another table":
            with closing(sqlite3.connect(path)) as store:
                store.execute("CREATE TABLE answers (who, what, why)")
        assert all((answers.ask(model, questions) == expected).all() for _ in range(2))
    assert len(asked) == 2 * len(questions)
    assert not [each for each in recwarn if each.category is ceta.CetaWarning]


def test_a_locked_file_of_answers_costs_one_wait(reader, asked, tmp_path, monkeypatch):
    model, waits, connect = entailment.Reader.pretrained(reader), [], sqlite3.connect
    questions = [(f"Ilse has {n} mills.", "Ilse has a mill.") for n in range(6)]

    def ask():
        with answers.keeping([tmp_path], progress=False):
            answers.ask(model, questions)

    monkeypatch.setattr(answers, "CHUNK", 2)
    with closing(connect(tmp_path / answers.FILE)) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(
            sqlite3, "connect", lambda p, timeout: waits.append(timeout) or connect(p, 0)
        )
        with pytest.warns(ceta.CetaWarning, match="locked") as caught:
            ask(), ask()
    assert len(caught) == np.count_nonzero(waits) == 1 and len(waits) == 8
    ask(), ask()
    assert len(asked) == 3 * len(questions)


def test_a_tuned_model_is_saved_whole_though_it_began_from_a_pinned_one(
    teach, tmp_path, monkeypatch
):
    monkeypatch.setattr(entailment, "pinned_name", lambda name: "lab/nli@" + "a" * 40)
    teach().save(tmp_path / "model")
    assert (tmp_path / "model/scorer/second/weights.safetensors").exists()


def test_an_interrupted_teacher_leaves_its_student(teach, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Tuning, "forward", stop)
    with pytest.warns(ceta.CetaWarning, match="interrupted"):
        assert list(teach(on_interrupt="keep").scorer.members) == ["ngrams"]


def test_answers_in_int8_are_not_taken_for_exact_ones(teach, asked):
    teach(ask_in_int8=True)
    first = len(asked)
    teach()
    assert first > 100 and len(asked) - first > 100


def test_tuning_resumes_from_a_checkpoint(teach, demo, tmp_path, monkeypatch):
    unbroken, real, steps = teach(), Tuning.forward, []

    def forward(*arguments):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Tuning, "forward", forward)
    saving = {"checkpoint": tmp_path / "run", "checkpoint_steps": 3}
    with pytest.raises(KeyboardInterrupt):
        teach(**saving)
    resumed, rows = teach(**saving), demo.dev[:50]
    assert len(steps) == 7 and resumed.predict_proba(rows).equals(unbroken.predict_proba(rows))
    with pytest.raises(ceta.CetaError, match="another run: its relations"):
        teach(relations=demo.relations.assign(description="{head} or {tail}"), **saving)


def test_a_handful_of_positive_examples_teach_their_relations(teach, reader):
    def rows(*names):
        verbs = {"left": "left", "runs": "runs"}
        texts = [(f"{n} {v} Tolmouth", n, label) for n in names for label, v in verbs.items()]
        return corpus_of(*[(t, (0, len(n)), (len(t) - 8, len(t)), x) for t, n, x in texts])

    described = {"left": "{head} left {tail}", "runs": "{head} runs {tail}"}
    model = teach(rows("Ann"), relations=described, threshold=0.5)
    assert model.labels == ("left", "runs", "NA") and model.settings["method"] == "teacher"
    left = rows("Ann", "Bob", "Cy", "Di")[::2]
    one = teach(left, relations=described, checked="all")
    untaught = replace(one, scorer=replace(one.scorer, weights={}))
    before, after = (each.predict_proba(rows("Ed")).loc[0] for each in (untaught, one))
    assert after["left"] / after["runs"] > 2 * before["left"] / before["runs"]


def test_a_relation_with_no_rows_must_be_expected(teach, demo):
    more = pd.concat(
        [
            demo.relations,
            pd.DataFrame([["met", "{head} met {tail}."]], columns=demo.relations.columns[:2]),
        ]
    )
    with pytest.raises(ceta.CetaError, match="new_relations=True"):
        teach(relations=more)
    with pytest.warns(ceta.CetaWarning, match="only their descriptions teach them: met"):
        model = teach(relations=more, new_relations=True, threshold=0.01)
    assert model.scorer.weights[model.labels.index("met")] == 0
    assert model.predict_proba(demo.dev[:50]).met.min() > 1e-4


def test_checked_rows_overrule_their_twins_and_keep_the_numbering(demo):
    train = demo.train[:300]
    clean = train[[3, 5]].with_labels(["died_in", "brand_new"])
    both = with_checked(with_checked(train, clean), replace(demo.dev[:4], types=demo.dev.types))
    assert len(both) == 304 and both.label_names()[[3, 5]].tolist() == ["died_in", "brand_new"]
    same = ["text", "head_start", "tail_end", "head_type"]
    expected = pd.concat([train.to_frame(), demo.dev[:4].to_frame()], ignore_index=True)
    assert both.to_frame()[same].equals(expected[same]) and both.where(301) == demo.dev.where(1)
    assert both.extra.reviewed[[3, 5, 300, 303]].all() and both.extra.reviewed.sum() < 10


def test_checked_rows_are_taught_with_their_own_answers(teach, demo, monkeypatch):
    clean, seen, real = demo.dev[demo.dev.label_ids > 0][:5], {}, Tuning.__init__

    def record(self, reader, questions, targets, threshold):
        seen.update(zip(questions, targets, strict=True))
        real(self, reader, questions, targets, threshold)

    monkeypatch.setattr(Tuning, "__init__", record)
    teach(clean=clean)
    described = demo.relations.set_index("relation").description
    facts = {described[row["label"]].format(**row) for row in clean.to_frame().to_dict("records")}
    assert {hypothesis for (_, hypothesis), target in seen.items() if target == 1} == facts


def test_only_enough_checked_rows_of_every_kind_correct_a_model(demo):
    def is_corrected(clean):
        return isinstance(quick_fit(demo.train, clean=clean, encoder="ngrams").scorer, Adapted)

    assert is_corrected(demo.dev[:600]) and not is_corrected(demo.dev[:100])
    assert not is_corrected(demo.train[demo.train.label_ids > 0][:600])


def test_the_audit_asks_the_teacher_about_every_given_label(teach, demo, asked):
    model, rows = teach(), demo.dev[demo.dev.label_ids > 0][:20]
    deaf = replace(model, scorer=replace(model.scorer, gate=np.inf))
    asked.clear()
    deaf.predict(rows)
    assert not asked
    ceta.find_label_issues(rows, deaf)
    assert len(asked) >= 20


def test_suggestions_are_new_distinct_doubtful_and_fit_for_the_reviewer(demo, demo_model, tmp_path):
    pool = demo.dev.with_labels([None] * len(demo.dev))
    chosen = ceta.suggest(pool, demo_model, 30)
    confidence = demo_model.predict(pool).confidence
    assert chosen.row.nunique() == 30 and confidence[chosen.row].mean() < confidence.mean() - 0.2
    again = ceta.suggest(pool, demo_model, 30, clean=demo.dev[chosen.row])
    assert not set(again.row) & set(chosen.row)
    assert len(ceta.suggest(pool[:5], demo_model, 30)) == 5
    reviewer = label_reviewer(pool, chosen, tmp_path / "review.jsonl")
    assert "with no label" in reviewer.children[1].view["html"]


QUICK = {"encoder": "ngrams", "method": "ce", "batch_size": 64, "epochs": 6, "progress": False}


def agreement(slow, fast, rows):
    """On the rows to which the slow model gives a relation."""
    taught, learnt = (model.predict(rows).prediction for model in (slow, fast))
    return (taught == learnt)[taught != "NA"].mean()


def test_distilling_needs_no_labels_and_keeps_the_types(demo, demo_model, tmp_path):
    slow = replace(demo_model, relations=read_relations(demo.relations))
    pool = demo.train[:4000].with_labels([None] * 4000)
    slow.distil(pool, **QUICK).save(tmp_path / "fast")
    fast = ceta.load(tmp_path / "fast")
    assert fast.relations == slow.relations and agreement(slow, fast, demo.dev) > 0.6
    with pytest.raises(ceta.CetaError, match="epoks"):
        slow.distil(pool, epoks=2)


def test_distilling_takes_raw_text(demo, demo_model):
    rows = demo.train[:4000].to_frame()
    names = rows[["head", "head_type"]].drop_duplicates("head").set_axis(["name", "type"], axis=1)
    fast = demo_model.distil(list(rows.text.unique()), entities=names, **QUICK)
    assert agreement(demo_model, fast, demo.dev) > 0.6


def test_a_checked_label_overrules_the_model_in_distilling(demo, demo_model):
    rows = demo.train[:2000]
    said = demo_model.predict(rows).prediction.to_numpy()
    checked = rows.with_labels(np.where(said == "works_for", "founded", None))
    fast = demo_model.distil(checked.marked(said == "works_for"), **QUICK)
    assert (fast.predict(rows[said == "works_for"]).prediction == "founded").mean() > 0.9


def test_a_document_model_distils_into_one_that_gives_several_relations():
    def people(seed):
        rng, texts, facts = np.random.default_rng(seed), [], []
        for first, last in product(
            ["Ann", "Bo", "Cy", "Di", "Ed", "Flo"], ["Lee", "Orr", "Poe", "Ray", "Sun"]
        ):
            home, far = rng.permutation(["Oslo", "Lima", "Rome", "Bern"])[:2]
            texts.append(
                f"{first} {last} paints. She was born and raised in {home}. She saw {far}."
            )
            facts += [(f"{first} {last}", r, home, "PER", "LOC") for r in ("born_in", "raised_in")]
        return texts, facts

    (texts, facts), (others, true) = people(0), people(1)
    names = {
        name: kind for h, _, t, *kinds in facts for name, kind in zip((h, t), kinds, strict=True)
    }
    small = {"preset": "demo", "epochs": 10, "progress": False}
    slow = ceta.fit(ceta.label_distantly(texts, facts, context="document", tagger=False), **small)
    fast = slow.distil(texts, entities=names, **small)
    assert (fast.context, fast.settings["encoder"], fast.multi_label) == (
        "document",
        "document",
        True,
    )
    found = fast.extract(others, entities=names)[["head", "relation", "tail"]]
    found, true = set(found.itertuples(index=False, name=None)), {fact[:3] for fact in true}
    assert len(found & true) > 0.9 * len(found | true)


def test_compare_tells_runs_apart_by_their_descriptions(demo, reader, tmp_path):
    data = replace(demo, train=demo.train[:1500], dev=None, test=demo.test[:60])
    systems = {"taught": {"preset": "best", "members": "teacher", "pretrained": reader}}
    for description in (demo.relations.description, "So " + demo.relations.description):
        relations = demo.relations.assign(description=description)
        ceta.compare(
            data,
            systems,
            seeds=1,
            relations=relations,
            questions=32,
            threshold=0.3,
            folder=tmp_path / "runs",
            progress=False,
        )
    assert len(list((tmp_path / "runs").glob("*.json"))) == 2


def test_the_loop_of_commands(capsys, demo, reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo.train[:1500].save("train.jsonl")

    def run(line):
        code, printed = command(capsys, *line.split())
        assert code == 0, printed
        return printed

    run(f"zero-shot demo --pretrained {reader} -o first")
    run("suggest train.jsonl first --count 6 -o next.csv")
    sheet = pd.read_csv("next.csv", keep_default_na=False)
    sheet.assign(label=["NA", "born_in", "NA", "works_for", "NA", ""]).to_csv(
        "next.csv", index=False
    )
    small = f"--members ngrams,teacher --pretrained {reader} --questions 32 --threshold 0.3"
    printed = run(
        f"train train.jsonl --relations demo --clean next.csv --preset best {small} -o best"
    )
    assert "1 of the 6 checked rows have no label" in printed
    run("distil best train.jsonl --preset demo --epochs 1 --rows 600 -o fast")
    assert ceta.load("fast").settings["distilled_from"] and ceta.load("best").settings["clean"]
