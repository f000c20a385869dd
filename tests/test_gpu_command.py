"""`python -m benchmarks.gpu`, as far as a CPU can show it."""

import json

import pytest
import typer

from benchmarks.gpu import __main__ as command
from benchmarks.gpu import parts, running, tables
from benchmarks.gpu.models import like_nyt


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "FILE", tmp_path / "gpu.json")
    return tables.FILE


def test_a_rehearsal_gives_every_figure_but_cannot_pass_for_a_gpus(tmp_path, stored, monkeypatch):
    def in_process(part, size, seconds):
        return {"status": "done"} | parts.measure(part, parts.SIZES[size])

    failing = {"status": "failed", "passed": 2, "failed": ["test_one"]}
    monkeypatch.setattr(command, "run_part", in_process)
    monkeypatch.setattr(command, "run_tests", lambda *_: failing)
    with pytest.raises(typer.Exit):
        command.main(tmp_path / "tried.json", rehearse=True)
    shown = tables.table(json.loads((tmp_path / "tried.json").read_text())["results"])
    assert shown.count("| 40 |") >= len(tables.WORKS) and "2 passed and 1 failed" in shown
    assert " cpu," in shown and "unmeasured" in tables.GPU_TABLES["gpu"]()
    with pytest.raises(typer.BadParameter, match="not a GPU's"):
        command.main(stored, rehearse=True)
    (tmp_path / "tried.json").rename(stored)
    with pytest.raises(ValueError, match="does not hold a GPU's"):
        tables.stored()


def test_without_cuda_nothing_is_stored(stored, monkeypatch):
    monkeypatch.setattr(command, "has_cuda", lambda: False)
    with pytest.raises(typer.BadParameter, match="no CUDA"):
        command.main()
    assert not stored.exists()


def test_a_process_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(running, "GRACE", 0.1)
    deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); signal.pause()"
    assert running.run_python(["-c", deaf], 0.4)[0] == "out of time"
    assert "| out of time |" in tables.table({"bert": {"status": "out of time"}})
    assert sum(command.ALLOWED.values()) < command.LIMIT < 600


def test_failed_tests_are_named_and_skipped_ones_do_not_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    bodies = {"good": "pass", "bad": "assert 0", "left": "import pytest; pytest.skip()"}
    source = "".join(f"def test_{name}():\n    {body}\n" for name, body in bodies.items())
    (tmp_path / "test_three.py").write_text(source)
    found = running.run_tests([str(tmp_path), f"--rootdir={tmp_path}"], 300)
    assert found == {"status": "failed", "passed": 1, "failed": ["test_bad"]}


def test_the_generated_corpus_has_the_rows_asked_for():
    corpus = like_nyt(1000)
    assert (len(corpus), len(corpus.texts), len(set(corpus.pair_ids))) == (1000, 625, 1000)
