"""The review file: it resumes, survives a crash, and refuses the wrong corpus."""

import json
import shutil
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import corpus_of

import ceta_nb as ceta
from ceta_nb.data.checked import only_checked, with_checked
from ceta_nb.data.review import Review

pytestmark = pytest.mark.filterwarnings("ignore:.*adds labels")
SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def corpus(demo):
    return demo.train[:30]


@pytest.fixture
def path(tmp_path, corpus):
    """A review that accepts row 0 and relabels row 1."""
    path = tmp_path / "new folder/review.jsonl"
    review = Review(corpus, path)
    review.decide(0, corpus.label_names()[0])
    review.decide(1, "née à")
    return path


def test_applying_changes_only_the_relabelled_rows(corpus, path):
    fixed, expected = ceta.apply_review(corpus, path), corpus.label_names()
    expected[1] = "née à"
    assert list(fixed.label_names()) == list(expected)
    assert list(fixed.extra["reviewed"]) == [True, True] + [False] * 28
    assert "reviewed" not in corpus.extra


def test_a_label_that_the_corpus_lacks_may_be_a_typo(corpus, path):
    with pytest.warns(ceta.CetaWarning, match="lacks: 'née à'"):
        ceta.apply_review(corpus, path)


def test_the_format_is_as_documented(path):
    header, *decisions = map(json.loads, path.read_bytes().splitlines())
    assert header == {
        "format": "ceta_nb.review", "version": 2, "corpus": header["corpus"], "rows": 30,
    }  # fmt: skip
    assert decisions == [
        {"row": 0, "label": "NA", "action": "accept"},
        {"row": 1, "label": "NA", "action": "relabel", "new_label": "née à"},
    ]


def test_the_last_decision_counts_and_two_reviews_share_a_file(corpus, path):
    first, second = Review(corpus, path), Review(corpus, path)
    first.decide(0, "founded")
    second.decide(1, None)
    first.decide(2, "born_in")
    assert first.labels == Review(corpus, path).labels == {0: "founded", 2: "born_in"}


@pytest.mark.filterwarnings("ignore:.*its last line was cut short")
def test_a_crash_at_any_byte_loses_only_the_line_being_written(corpus, path):
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        Review(corpus, path).decide(5, "founded")
        complete = max(0, whole[:size].count(b"}") - 1)
        assert list(Review(corpus, path).labels) == [*range(complete), 5]


def test_a_lost_line_is_reported(corpus, path):
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.warns(ceta.CetaWarning, match="cut short"):
        assert ceta.apply_review(corpus, path).extra["reviewed"].sum() == 1


def test_a_file_saved_by_a_windows_editor_resumes(corpus, path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n\r\n"))
    Review(corpus, path).decide(2, "founded")
    assert Review(corpus, path).labels == {0: "NA", 1: "née à", 2: "founded"}


def test_a_review_follows_its_corpus_into_another_format(corpus, path, tmp_path):
    corpus.save(tmp_path / "copy.csv")
    assert ceta.apply_review(ceta.read(tmp_path / "copy.csv"), path).label_names()[1] == "née à"


def test_a_second_round_remembers_the_first(corpus, path, tmp_path):
    once = ceta.apply_review(corpus, path)
    Review(once, tmp_path / "second.jsonl").decide(4, "founded")
    twice = ceta.apply_review(once, tmp_path / "second.jsonl")
    assert list(twice.extra.query("reviewed").index) == [0, 1, 4]


def test_another_corpus_is_refused(demo, corpus, path):
    swapped = corpus[[1, 0, *range(2, 30)]]  # the same sentence and labels, in another order
    for other in (demo.dev[:30], corpus[:29], swapped, ceta.apply_review(corpus, path)):
        with pytest.raises(ceta.CetaError, match="another corpus"):
            ceta.apply_review(other, path)


@pytest.mark.parametrize("content", ["my notes", "\nmy notes", '{"text": "a"}\n', "a,b\n1,2"])
def test_someone_elses_file_is_left_alone(corpus, tmp_path, content):
    (path := tmp_path / "precious").write_text(content)
    with pytest.raises(ceta.CetaError, match="not a label review"):
        Review(corpus, path)
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 3', "Upgrade"),
        (b'"version": 2', b'"version": "1"', "the version is '1'"),
        (b'"row": 0', b'"row": 30', "line 2: not a decision"),
        (b'"row": 0,', b'"row" 0', "line 2: not a decision"),
        (b'"accept"', b'"keep"', "line 2: the action.*'keep'"),
        (b'"new_label"', b'"to"', "line 3: the action"),
    ],
)
def test_damage_is_named(corpus, path, old, new, message):
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ceta.CetaError, match=message):
        ceta.apply_review(corpus, path)


def test_a_missing_or_emptied_review_is_refused(corpus, tmp_path):
    with pytest.raises(ceta.CetaError, match="no such review"):
        ceta.apply_review(corpus, tmp_path / "typo.jsonl")
    (tmp_path / "emptied.jsonl").touch()
    with pytest.raises(ceta.CetaError, match="is empty"):
        ceta.apply_review(corpus, tmp_path / "emptied.jsonl")


def test_steps_are_taken_back_in_turn_and_restore_what_they_replaced(corpus, path):
    review, before = Review(corpus, path), {0: "NA", 1: "née à"}
    review.decide_all({1: "founded", 2: "founded"})
    review.doubt([0, 2])
    assert (review.labels, review.unsure) == ({1: "founded"}, {0, 2})
    for rows, labels in [
        ([0, 2], before | {1: "founded", 2: "founded"}),
        ([1, 2], before),
        ([1], {0: "NA"}),
        ([0], {}),
        ([], {}),
    ]:
        assert Review(corpus, path).take_back(range(30)) == rows
        assert Review(corpus, path).labels == labels


def test_taking_back_leaves_the_rows_of_another_table_alone(corpus, path):
    review = Review(corpus, path)
    assert review.take_back({0, 5}) == [0] and review.labels == {1: "née à"}


def test_a_full_disk_takes_all_of_a_step_or_none(corpus, path):
    resource = pytest.importorskip("resource")
    review, before = Review(corpus, path), path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(ceta.CetaError, match="Cannot write"), ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 500, limits[1]))
        review.decide_all(dict.fromkeys(range(30), "founded"))
    assert path.read_bytes() == before and len(review.labels) == 2


def test_a_review_without_a_decision_trusts_no_row(corpus, tmp_path):
    Review(corpus, path := tmp_path / "doubts.jsonl").doubt([1])
    ceta.apply_review(corpus, path).save(tmp_path / "rows.csv")
    for clean in (ceta.apply_review(corpus, path), ceta.read(tmp_path / "rows.csv")):
        with pytest.warns(ceta.CetaWarning, match="None is trusted"):
            assert len(only_checked(clean)) == 0 and with_checked(corpus, clean).checked is None


def test_an_unsure_row_keeps_its_label_and_is_not_checked(corpus, path):
    Review(corpus, path).doubt([1])
    reviewed = ceta.apply_review(corpus, path)
    assert reviewed.label_names()[1] == "NA" and not reviewed.extra.reviewed[1]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n"])
def test_a_released_review_goes_on(tmp_path, start):
    with tarfile.open(SAVED / "files-8c30065.tar.xz") as archive:
        archive.extractall(
            tmp_path,
            [archive.getmember(f"./{n}") for n in ("typed.jsonl", "review.jsonl")],
            filter="data",
        )
    rows, path = ceta.read(tmp_path / "typed.jsonl"), tmp_path / "review.jsonl"
    path.write_bytes(released := start + path.read_bytes())
    review = Review(rows, path)
    review.decide_all({5: "founded", 6: "founded"})
    assert review.take_back(range(9)) == [5, 6] and path.read_bytes().startswith(released)
    review.doubt([1])
    assert b'"version": 1' in released and Review(rows, path).unsure == {1}
    assert review.take_back(range(9)) == [1] and review.labels[1] == "born_in"


def test_a_saved_review_of_version_2_opens_and_goes_on(tmp_path):
    rows = corpus_of(*((f"Ada met Bo {n} times.", (0, 3), (8, 10), "met") for n in range(6)))
    review = Review(rows, shutil.copy(SAVED / "review-2.jsonl", tmp_path))
    assert (review.labels, review.unsure) == ({0: "met", 1: "NA", 3: "met", 4: "met"}, {2})
    assert review.take_back(range(6)) == [3, 4]


@pytest.mark.parametrize("form", ["pubtator", "bioc.json", "docred.json"])
def test_a_released_review_of_documents_opens_and_goes_on(tmp_path, form):
    """4b67a1c wrote each review, and what applying it gave. The abstracts are model-written."""
    shutil.unpack_archive(SAVED / "reviews-4b67a1c.zip", tmp_path)
    rows, path = ceta.read(tmp_path / f"abstracts.{form}"), tmp_path / f"{form}.review.jsonl"
    fixed, review = ceta.apply_review(rows, path), Review(rows, path)
    assert review.header["corpus"] not in path.read_text() and review.unsure == {4}
    then = json.loads((tmp_path / f"{form}.applied.json").read_text())
    spellings = fixed.spellings()
    for pair, row in zip(fixed.entity_ids[fixed.pairs], then, strict=True):
        for entity, name in zip(pair, row[:2], strict=True):
            assert name.removesuffix(" (2)") in spellings[fixed.entity_ids == entity]
    assert list(fixed.label_names()) == [row[2] for row in then]
    assert list(fixed.checked) == [row[3] for row in then]
    review.decide(2, "CID")
    assert Review(rows, path).labels[2] == "CID"
    with pytest.raises(ceta.CetaError, match="reviews another corpus"):
        Review(rows[::-1], path)
