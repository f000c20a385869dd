from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.scorers.base import Scorer
from ceta_nb.system.files import bundled
from ceta_nb.workflows import audit

DEV = bundled("data/demo/dev.jsonl")
QUICK = {"preset": "demo", "method": "ce", "epochs": 1, "folds": 2, "progress": False}


def rows_of(*rows, negative="auto"):
    """Rows of (head, verb, tail, label), without types."""
    built = []
    for head, verb, tail, label in rows:
        text = f"{head} {verb} {tail}"
        built.append((text, (0, len(head)), (len(text) - len(tail), len(text)), label))
    return corpus_of(*built, negative=negative)


@dataclass
class Verbs(Scorer):
    """A scorer that gives 0.9 to the label that is the row's verb, or else to the first label."""

    features = write = read = None
    labels: tuple

    def log_probabilities(self, corpus):
        verbs = [corpus.texts[sentence].split()[1] for sentence in corpus.sentence_ids]
        said = [self.labels.index(verb) if verb in self.labels else 0 for verb in verbs]
        return np.log(np.where(np.eye(len(self.labels))[said], 0.9, 0.1 / (len(self.labels) - 1)))


def judge(counts, negative):
    return ceta.Model(
        Verbs(tuple(counts)), counts, negative, (), {}, pd.DataFrame(), pd.DataFrame()
    )


JUDGE = judge({"NA": 5, "owns": 5, "likes": 5}, "NA")
ROWS = rows_of(
    ("Al", "owns", "Acme", "owns"),
    ("Al", "saw", "Acme", "owns"),
    ("Bo", "likes", "Cy", "NA"),
    ("Di", "owns", "Zed", "likes"),
    ("Di", "owns", "Zed", "owns"),
    ("Cy", "saw", "Bo", "NA"),
    ("Ed", "likes", "Bo", "likes"),
)


@pytest.fixture
def fits(monkeypatch):
    """Records what each fold is trained on, and trains nothing."""
    calls = []

    def fit(train, **keywords):
        calls.append((train, keywords))
        counts = np.bincount(train.label_ids, minlength=len(train.labels)).tolist()
        return judge(dict(zip(train.labels, counts, strict=True)), train.negative)

    monkeypatch.setattr(audit, "fit", fit)
    return calls


def test_wrong_missed_and_surplus_labels_come_first_with_suggestions():
    issues = ceta.find_label_issues(ROWS, JUDGE)
    assert list(issues) == ["row", "label", "suggested", "score", "flagged"]
    assert issues["row"].tolist() == [1, 2, 3, 0, 4, 5, 6]
    assert issues["label"].tolist() == ROWS.label_names()[issues["row"]].tolist()
    assert issues["suggested"][:3].tolist() == ["NA", "likes", "owns"]
    assert issues["score"].tolist() == pytest.approx([18 / 19] * 3 + [1 / 19] * 4)
    assert issues["flagged"].tolist() == [True] * 3 + [False] * 4
    assert not ceta.find_label_issues(ROWS, JUDGE, threshold=0.96)["flagged"].any()


def test_suggestions_use_the_corpus_name_for_the_negative_label():
    corpus = rows_of(("A", "saw", "B", "owns"), ("A", "saw", "C", "no_relation"))
    issues = ceta.find_label_issues(corpus, JUDGE)
    assert issues["suggested"].tolist() == ["no_relation"] * 2
    assert issues["flagged"].tolist() == [True, False]


def test_rows_that_cannot_be_judged_come_last_unflagged():
    corpus = rows_of(
        ("A", "owns", "B", None), ("A", "owns", "C", "sells"), ("A", "owns", "D", "owns")
    )
    with pytest.warns(ceta.CetaWarning, match=r"1 rows, the first at rows.csv, line 2.*'sells'"):
        issues = ceta.find_label_issues(corpus, JUDGE)
    assert issues["row"].tolist() == [2, 0, 1]
    assert issues["score"].isna().tolist() == [False, True, True]
    assert not issues["flagged"].any() and set(issues["suggested"]) == {"owns"}


def test_no_fold_trains_on_a_pair_that_it_judges(fits):
    rows = [
        (*pair, verb)
        for n in range(12)
        for verb in ("owns", "likes")
        for pair in ((f"p{n}", verb, f"q{n}"), (f"Q{n}", verb, f"P{n}"))
    ]
    issues = ceta.find_label_issues(rows_of(*rows, ("x", "owns", "y", None)), folds=4)
    trained = [(train.origins[:, 1] - 1) // 4 for train, _ in fits]
    assert len(fits) == 4 and all(set(np.bincount(pairs)) == {0, 4} for pairs in trained)
    assert np.bincount(np.concatenate(trained)).tolist() == [3 * 4] * 12
    assert sorted(issues["row"]) == list(range(49)) and not issues["flagged"].any()


def test_a_label_of_one_pair_is_not_flagged_for_being_missing_from_its_fold(fits):
    rows = [(f"p{n}", verb, "q", verb) for n in range(6) for verb in ("owns", "likes")]
    with pytest.warns(ceta.CetaWarning, match="'rare'"):
        issues = ceta.find_label_issues(rows_of(*rows, ("a", "saw", "b", "rare")))
    assert issues["row"].iloc[-1] == 12 and not issues["flagged"].any()


def test_folds_that_doubt_every_row_of_a_label_do_not_erase_it(fits):
    rows = [(f"p{n}", verb, "q", verb) for n in range(6) for verb in ("owns", "likes")]
    rare = [(f"r{n}", "saw", "s", "rare") for n in range(6)]
    corpus = rows_of(*rows, *rare, ("a", "likes", "b", "owns"))
    issues = ceta.find_label_issues(corpus)
    assert issues.query("label == 'rare'").score.gt(0.9).all()
    assert issues.query("flagged").row.tolist() == [18]


def test_rows_about_one_entity_share_a_fold_under_any_of_its_names(fits):
    rows = [
        (f"{name}{n}", v, "q", v) for n in range(9) for name, v in (("p", "owns"), ("P.", "likes"))
    ]
    corpus = rows_of(*rows)
    links = np.array([name.replace("P.", "p") for name in corpus.spellings()], dtype=object)
    ceta.find_label_issues(replace(corpus, links=links))
    assert all(set(np.bincount((train.origins[:, 1] - 1) // 2)) == {0, 2} for train, _ in fits)


def test_placeholder_names_are_split_by_sentence(fits):
    rows = [("E1", f"{v} {n}", "E2", v) for n in range(9) for v in ("owns", "likes")]
    assert ceta.find_label_issues(rows_of(*rows))["score"].notna().all()
    assert [len(train) for train, _ in fits] == [12] * 3


@pytest.mark.filterwarnings("ignore:.*have no score")
def test_names_are_hidden_only_where_there_are_types_and_keywords_win(fits, demo):
    for corpus, keywords in [
        (demo.dev, {}),
        (ROWS, {}),
        (demo.dev, {"hide_names": "never", "method": "ceta", "seed": 4}),
        (demo.dev, {"preset": "demo"}),
    ]:
        ceta.find_label_issues(corpus, folds=2, **keywords)
    default, no_types, chosen, preset = (keywords for _, keywords in fits[::2])
    assert (default["hide_names"], default["method"]) == ("always", "ce")
    assert "hide_names" not in no_types
    assert (chosen["hide_names"], chosen["method"], chosen["seed"]) == ("never", "ceta", 4)
    assert preset == {"preset": "demo", "on_interrupt": "raise"}


def test_a_real_audit_finds_both_kinds_of_distant_noise(demo):
    issues = ceta.find_label_issues(demo.train, **QUICK | {"epochs": 5}, hide_names="always")
    wrong = demo.train.extra["true_label"].to_numpy()[issues["row"]] != issues["label"]
    for kind in (issues["label"] == "NA", issues["label"] != "NA"):
        assert roc_auc_score(wrong[kind], issues["score"][kind]) > 0.75
    assert wrong[issues["flagged"]].mean() > 3 * wrong.mean()
    assert quick_fit(ceta.fix_labels(demo.train, issues)[:500]).labels == demo.train.labels


def test_a_real_audit_needs_no_types_or_negative_label_and_repeats():
    rows = [(f"p{n}", verb, f"q{n}", verb) for n in range(40) for verb in ("owns", "likes")]
    corpus = rows_of(("x", "owns", "y", "likes"), *rows)
    keywords = QUICK | {"epochs": 25, "hide_names": "always"}
    first, second = (ceta.find_label_issues(corpus, **keywords) for _ in range(2))
    assert first.equals(second)
    assert first.query("flagged")[["row", "suggested"]].to_numpy().tolist() == [[0, "owns"]]


@pytest.mark.parametrize(
    ("corpus", "keywords", "message"),
    [
        ("rows.csv", {}, "must be a Corpus"),
        (ROWS[:0], {}, "no rows"),
        (ROWS.with_labels([None] * 7), {}, "line 1 and every other row have no label"),
        (ROWS[:3], {}, "too few"),
        (ROWS, {"folds": 1}, "folds must be"),
        (ROWS, {"seed": -1}, "seed must be"),
        (ROWS, {"threshold": 50}, "threshold must be"),
        (ROWS, {"model": "model/"}, "ceta.load"),
        (ROWS, {"model": JUDGE, "epochs": 2}, "epochs has no use"),
    ],
)
def test_mistakes_are_refused_before_training(fits, corpus, keywords, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.find_label_issues(corpus, **keywords)
    assert not fits


def test_dropping_and_relabelling():
    issues = ceta.find_label_issues(ROWS, JUDGE)
    assert ceta.fix_labels(ROWS, issues).origins[:, 1].tolist() == [1, 5, 6, 7]
    assert ceta.fix_labels(ROWS, issues.head(1)).origins[:, 1].tolist() == [1, 3, 4, 5, 6, 7]
    relabelled = ceta.fix_labels(ROWS, issues, "relabel")
    assert relabelled.origins[:, 1].tolist() == [1, 2, 3, 5, 6, 7]  # line 4 would repeat line 5
    assert relabelled.label_names().tolist() == ["owns", "NA", "likes", "owns", "NA", "likes"]
    assert len(ceta.fix_labels(ROWS, issues.head(0), "relabel")) == len(ROWS)


def test_losing_a_whole_label_warns():
    corpus = ROWS[:4]
    with pytest.warns(ceta.CetaWarning, match="No row is left with the label 'NA', 'likes'"):
        ceta.fix_labels(corpus, ceta.find_label_issues(corpus, JUDGE))


def test_issues_that_do_not_fit_are_refused():
    issues = ceta.find_label_issues(ROWS, JUDGE)
    for corpus, table, how, message in [
        (ROWS[:2], issues, "drop", "another corpus"),
        (ROWS[::-1], issues, "drop", "another corpus"),
        (ROWS, issues.drop(columns="row"), "drop", "with the columns"),
        (ROWS, issues.assign(flagged="no"), "drop", "True and False"),
        (ROWS, issues.replace({"suggested": {"NA": None}}), "relabel", "keep_default_na"),
        (ROWS, issues.assign(suggested=""), "relabel", "empty cell"),
        (ROWS, issues, "remove", "one of drop, relabel"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.fix_labels(corpus, table, how)


def exit_code(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.mark.filterwarnings("ignore:No row is left")
def test_the_command_agrees_with_python(demo_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demo_model.save("m")
    outputs = ["-o", "issues.csv", "--drop", "less.jsonl", "--relabel", "mended.csv"]
    assert exit_code("audit", DEV, "--model", "m", "--device", "cpu", *outputs) == 0
    corpus, table = ceta.read(DEV), pd.read_csv("issues.csv", keep_default_na=False)
    issues = ceta.find_label_issues(corpus, ceta.load("m", "cpu"))
    pd.testing.assert_frame_equal(table[list(issues)], issues, check_dtype=False)
    assert table["source"][0] == corpus.where(table["row"][0])
    assert f"Flagged {issues['flagged'].sum():,} of" in capsys.readouterr().out
    for how, path in (("drop", "less.jsonl"), ("relabel", "mended.csv")):
        expected = ceta.fix_labels(corpus, table, how)
        assert ceta.read(path).label_names().tolist() == expected.label_names().tolist()


def test_the_command_passes_settings_on_and_keeps_its_input(fits, tmp_path, capsys):
    assert exit_code("audit", DEV, "--folds", 2, "--encoder", "cnn", "--dev", DEV, "-q") == 0
    assert [(k["encoder"], type(k["dev"])) for _, k in fits] == [("cnn", ceta.Corpus)] * 2
    ROWS.save(mine := tmp_path / "mine.csv")
    assert exit_code("audit", mine, "--drop", mine) == 2
    assert exit_code("audit", DEV, "--dev", mine, "--drop", mine) == 2
    assert exit_code("audit", mine, "-o", tmp_path / "a.csv", "--drop", tmp_path / "a.csv") == 2
    assert exit_code("audit", mine, "-o", tmp_path / "issues.docx") == 2
    assert "would be overwritten" in capsys.readouterr().err and len(fits) == 2


def test_of_a_folder_only_the_training_file_is_cleaned(fits, demo, tmp_path):
    demo.dev.save(tmp_path / "train.jsonl")
    ROWS.save(tmp_path / "test.jsonl")
    assert exit_code("audit", tmp_path, "-o", tmp_path / "issues.csv", "-q") == 0
    sources = pd.read_csv(tmp_path / "issues.csv")["source"]
    assert len(sources) == len(demo.dev) and sources.str.contains("train.jsonl, line").all()
