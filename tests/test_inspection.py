"""The inspection report."""

import pytest

import ceta_nb as ceta
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Span


def corpus_of(*rows, negative="auto"):
    """Rows of (text, label), each about its first and its last three characters."""
    builder = CorpusBuilder("rows.csv, line")
    for line, (text, label) in enumerate(rows, 2):
        builder.add(text, Span(0, 3), Span(len(text) - 3, len(text)), label, line)
    return builder.build(negative)


def test_each_problem_is_pinned_to_its_rows():
    report = ceta.inspect(
        corpus_of(
            ("Ada met Ben", "met"),
            ("Ada met Ben", "met"),
            ("Ada saw Ben", "met"),
            ("Ada saw Ben", "NA"),
            ("Ada wed Ben", "met"),
            ("Ada wed Ben", "married"),
            ("Ada told Ada of Ben", "NA"),
            ("Ada told Adam of Ben", "met"),
            ("Ada told Adam of Ben", None),
        )
    )
    assert report.problems.groupby("problem")["row"].agg(list).to_dict() == {
        "duplicate": [1],
        "conflict": [2, 3],
        "several relations": [4, 5],
        "ambiguous": [6],
    }
    assert report.labels["corpus"].to_dict() == {"met": 5, "NA": 2, "married": 1}
    figures = report.overview["corpus"]
    assert (figures["unlabelled rows"], figures["negative label"]) == (1, "NA")
    assert figures["characters between a pair, most"] == 14
    assert "1 row repeating an earlier row (first: rows.csv, line 3)" in str(report)


def test_later_splits_are_compared_with_the_first():
    train = corpus_of(("Ada met Ben", "met"), ("Ada saw Cyd", "NA"))
    test = corpus_of(
        ("ADA  saw Cyd", "NA"),
        ("Ada knew Ben", "met"),
        ("Cyd wed Ben", "married"),
        ("Cyd met Ada", "met"),
    )
    report = ceta.inspect({"train": train, "test": test})
    assert report.problems[["split", "row", "problem"]].to_numpy().tolist() == [["test", 0, "leak"]]
    assert report.overview.loc["rows whose fact is in train", "test"] == 1
    assert report.overview.loc["label shift", "test"] == "25.0%"
    assert "test: labels that train lacks: married." in report.findings


def test_two_names_for_the_negative_label_are_no_shift():
    splits = {
        name: corpus_of((f"Ada {name} Ben", "met"), (f"Cyd {name} Ben", name))
        for name in ("NA", "None")
    }
    assert ceta.inspect(splits).findings == ()


def test_one_label_and_no_negative_are_reported():
    findings = " ".join(ceta.inspect(corpus_of(("Ada met Ben", "met"))).findings)
    assert "the one label 'met'" in findings
    assert 'no label means "no relation"' in findings


def test_unlabelled_rows_alone_are_no_problem():
    assert str(ceta.inspect(corpus_of(("Ada met Ben", None)))).endswith("No problems found.")


def test_a_data_set_has_a_column_for_each_split(demo):
    assert ceta.inspect(demo).labels.sum().to_dict() == {
        "train": len(demo.train),
        "dev": len(demo.dev),
        "test": len(demo.test),
    }


@pytest.mark.parametrize("data", ["train.csv", {}, {"train": "train.csv"}, corpus_of()])
def test_what_cannot_be_inspected_is_refused(data):
    with pytest.raises(ceta.CetaError):
        ceta.inspect(data)
