"""Whatever a release saved opens, and gives what it gave.

tests/scripts/record_release.py wrote the archives by running each release itself. The other files
in tests/saved/ are opened by the tests of their formats.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import ceta_nb as ceta
from ceta_nb.scorers import answers

SAVED = Path(__file__).parent / "saved"
RUNS = {
    "8c30065": [
        "arnor", "att", "best", "bigru", "bilstm2", "ce", "ceta", "ceta-if-typed", "ceta-partial",
        "co-regularization", "co-teaching", "cotype-rm", "dsgan", "gce", "logistic", "ngrams",
        "pa-lstm", "partial-label", "ra-bag-att", "rehession", "rl1", "rl2", "sce", "sent",
    ],
    "4b67a1c": ["averaged", "several", "document", "taught", "taught-alone", "taught-document"],
}  # fmt: skip
every_run = pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release, names in RUNS.items() for name in names]
)


@pytest.fixture(autouse=True)
def unpacked(release, tmp_path, monkeypatch, own_answers):
    shutil.unpack_archive(SAVED / f"files-{release}.tar.xz", tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def recorded(name):
    """A run's rows, its dev rows and the keywords of its `fit`."""
    keywords = json.loads(Path("runs.json").read_bytes())[name]
    if "rows" in keywords:
        return (rows := ceta.read(keywords.pop("rows"))), rows[:40], keywords
    rows = ceta.read("untyped.jsonl" if "if-typed" in name else "typed.jsonl")
    return rows, rows, keywords


def assert_predicts_as_recorded(model, rows, name):
    found, expected = model.predict_proba(rows[:12]), pd.read_csv(f"{name}/chances.csv")
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, check_dtype=False)


@every_run
def test_a_released_model_predicts_the_same(name):
    assert_predicts_as_recorded(ceta.load(f"{name}/model"), recorded(name)[0], name)


@every_run
@pytest.mark.filterwarnings("ignore:These relations may be too rare")
def test_a_released_checkpoint_resumes_to_the_same_model(name):
    (rows, dev, keywords), kept = recorded(name), Path(name, "checkpoint")
    positions = [torch.load(path)["position"] for path in kept.glob("*.pt")]
    assert name == "logistic" or not all(position["finished"] for position in positions)
    resumed = ceta.fit(rows, dev, checkpoint=kept, progress=False, **keywords)
    assert_predicts_as_recorded(resumed, rows, name)
    for first in (epoch for position in positions for epoch in position["history"][:1]):
        if "dev_f1" in first:  # the time of an epoch shows that it was not trained again
            assert first["seconds"] in set(resumed.history.seconds)


@pytest.mark.parametrize("release", ["4b67a1c"])
@pytest.mark.filterwarnings("ignore:Relations are collapsing")
def test_a_stopped_teacher_repeats_no_question_and_no_step(monkeypatch):
    asked, steps, real = [], [], answers._answers
    monkeypatch.setattr(answers, "_answers", lambda r, q: asked.extend(q) or real(r, q))
    rows, _, keywords = recorded("taught")

    def resume():
        asked.clear()
        ceta.fit(rows, rows[:40], checkpoint="taught/checkpoint", progress=False, **keywords)
        return len(asked)

    stopped = shutil.copytree("taught/checkpoint", "stopped")
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        with_answers, resumed_steps = resume(), len(steps)
        for folder in ("taught/checkpoint", "cache"):
            shutil.rmtree(folder)
        ignored = shutil.ignore_patterns("answers-1.sqlite", "teacher-2.pt")
        shutil.copytree(stopped, "taught/checkpoint", ignore=ignored)
        assert resume() >= with_answers + keywords["questions"]
    assert len(steps) == 2 * resumed_steps + keywords["checkpoint_steps"]


@pytest.mark.parametrize("release", RUNS)
def test_a_released_run_file_is_used_and_not_trained_again(release):
    rows, dev, plain = recorded("ce" if release == "8c30065" else "averaged")
    listed = Path("systems.json")
    systems = json.loads(listed.read_bytes()) if listed.exists() else {"ce": plain}
    files = {path: json.loads(path.read_bytes())["seconds"] for path in Path("runs").iterdir()}
    data = ceta.Dataset("rows", rows, dev, dev)
    runs = ceta.compare(data, systems, seeds=1, folder="runs", progress=False).runs
    assert sorted(runs.seconds) == sorted(files.values())
    assert set(Path("runs").iterdir()) == set(files)


@pytest.mark.parametrize("release", ["8c30065"])
def test_a_released_review_applies():
    rows = ceta.read("typed.jsonl")
    reviewed = ceta.apply_review(rows, "review.jsonl")
    assert reviewed.extra.reviewed[:3].tolist() == [True, True, False]
    given = rows.label_names()
    assert given[1] != "born_in"
    assert reviewed.label_names()[:3].tolist() == [given[0], "born_in", given[2]]
