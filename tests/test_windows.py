"""Windows's rules for files and pipes, simulated on Linux. The workflow runs the real ones."""

import ast
import errno
import io
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import names_in, same_weights

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.system import files, walking

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="asks Linux which files are open")


def open_files():
    """What this process holds open, or has mapped into memory."""
    held = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            held.append(str(descriptor.readlink()))
    return held


@pytest.fixture
def windows(monkeypatch):
    """Nothing that is open can be removed, renamed or replaced. Gives the pauses that were made."""
    import filelock

    def guarded(act):
        def call(*paths, dir_fd=None):
            base = Path(f"/proc/self/fd/{dir_fd}" if dir_fd else ".").resolve()
            for path in (f"{base / path}/" for path in paths):
                if any(f"{held}/".startswith(path) for held in open_files()):
                    raise PermissionError(errno.EACCES, "Access is denied")
            return act(*paths, dir_fd=dir_fd) if dir_fd else act(*paths)

        return call

    def release(lock, *given, **more):
        held = lock.is_locked
        let_go(lock, *given, **more)
        if held:
            Path(lock.lock_file).unlink(missing_ok=True)

    let_go, pauses = filelock.FileLock.release, []
    for name in ("unlink", "remove", "rename", "replace"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(filelock.FileLock, "release", release)  # as the library does on Windows
    monkeypatch.setattr(files, "_WINDOWS", True)
    monkeypatch.setattr(files.time, "sleep", pauses.append)
    return pauses


def write(path, text):
    with files.replacing(path) as draft:
        draft.write_text(text)


@on_linux
def test_a_killed_writers_draft_is_swept(windows, tmp_path):
    (left := tmp_path / ".ceta-out.csv-0123abcd/draft").mkdir(parents=True)
    (left / "out.csv").write_text("half")
    (left.parent / ".ceta-lock").touch()
    write(tmp_path / "out.csv", "whole")
    assert names_in(tmp_path) == ["out.csv"]


@on_linux
def test_a_file_that_stays_open_is_named_and_kept(windows, tmp_path):
    write(path := tmp_path / "out.csv", "old")
    with path.open(), pytest.raises(ceta.CetaError, match=r"out\.csv: .* open in another program"):
        write(path, "new")
    assert path.read_text() == "old" and names_in(tmp_path) == ["out.csv"] and sum(windows) <= 3


@on_linux
def test_a_file_that_is_open_for_a_moment_is_waited_for(windows, tmp_path, monkeypatch):
    write(path := tmp_path / "out.csv", "old")
    with path.open() as scanner:
        monkeypatch.setattr(files.time, "sleep", lambda _: scanner.close())
        write(path, "new")
    assert path.read_text() == "new"


def test_a_file_in_a_spreadsheet_is_refused_before_the_work(tmp_path, monkeypatch):
    def denied(*given):
        raise PermissionError(errno.EACCES, "Permission denied")

    (tmp_path / "out.csv").touch()
    monkeypatch.setattr(files, "_WINDOWS", True)
    monkeypatch.setattr(Path, "open", denied)
    with pytest.raises(ceta.CetaError, match="open in another program"):
        files.check_writable(tmp_path / "out.csv")
    assert names_in(tmp_path) == ["out.csv"]


def test_a_drive_that_is_missing_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda path: False)
    with pytest.raises(ceta.CetaError, match="Cannot write"):
        files.check_writable(tmp_path / "new/out.csv")


@on_linux
def test_a_loaded_model_is_saved_over_its_own_folder(windows, tmp_path, demo_model):
    demo_model.save(folder := tmp_path / "model")
    (loaded := ceta.load(folder)).save(folder)
    assert same_weights(ceta.load(folder), loaded) and not windows
    assert names_in(tmp_path) == ["model"] and names_in(folder) == ["model.json", "scorer"]


@on_linux
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_rows_are_saved_over_the_file_that_they_came_from(windows, tmp_path, demo, name):
    demo.dev[:20].save(tmp_path / name)
    ceta.read(tmp_path / name)[:10].save(tmp_path / name)
    assert len(ceta.read(tmp_path / name)) == 10 and names_in(tmp_path) == [name] and not windows


@on_linux
@pytest.mark.filterwarnings("ignore:Relations are collapsing")
def test_a_run_resumes_and_replaces_its_checkpoint(windows, tmp_path, demo):
    def stop(history):
        if len(history) == 2:
            raise RuntimeError("stopped")

    settings = {"preset": "demo", "epochs": 3, "progress": False, "checkpoint": tmp_path}
    with pytest.raises(RuntimeError, match="stopped"):
        ceta.fit(demo.train[:100], on_epoch=stop, **settings)
    assert len(ceta.fit(demo.train[:100], **settings).history) == 3
    assert names_in(tmp_path) == ["stage-1.pt"] and not windows


@on_linux
def test_shards_and_graphs_are_written_twice(windows, tmp_path, demo_model):
    texts, names = ["Ada Voss was born in Korlin."], {"Ada Voss": "PERSON", "Korlin": "LOCATION"}
    demo_model.save(tmp_path / "model")
    outputs = ["g.csv", "g.neo4j", "g.parquet", "g.ttl"]
    for _ in range(2):
        ceta.extract_shards(
            tmp_path / "model", texts, tmp_path / "shards", entities=names, threshold=0
        )
        assert all(ceta.merge_shards(tmp_path / "shards", tmp_path / name) for name in outputs)
    assert names_in(tmp_path) == [*outputs, "model", "shards"] and not windows
    assert not list(tmp_path.rglob(".ceta*"))


def test_json_in_a_pipe_is_readable_whatever_the_code_page(tmp_path, monkeypatch, demo_model):
    (tmp_path / "rows.csv").write_text("text,head,tail\nZoë met 林岚,Zoë,林岚\n", "utf-8")
    demo_model.save(tmp_path / "model")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(tmp_path / "model"), str(tmp_path / "rows.csv")])
    assert json.loads(sys.stdout.buffer.getvalue().decode())["text"] == "Zoë met 林岚"


def test_a_closed_pipe_ends_a_command_quietly(monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    monkeypatch.setattr(sys, "stderr", errors := io.StringIO())
    with pytest.raises(SystemExit, match="1"):
        main(["settings"])
    assert not errors.getvalue()


def test_what_windows_hides_is_passed_over(tmp_path):
    for name in ("~$report.docx", "THUMBS.DB", "Desktop.ini", "report.docx", "~notes.txt"):
        (tmp_path / name).touch()
    found = [path.name for path, _ in walking.entries_under(tmp_path)]
    assert found == ["report.docx", "~notes.txt"]


@on_linux
def test_a_junction_is_followed_once(tmp_path, monkeypatch):
    for name in ("docs/inner", "other"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.txt").touch()
    for name, target in {"inner/up": "docs", "one": "other", "two": "other"}.items():
        (tmp_path / "docs" / name).symlink_to(tmp_path / target)
    monkeypatch.setattr(Path, "is_symlink", lambda path: False)
    assert [path.parent.name for path in walking.files_under(tmp_path / "docs")] == ["inner", "one"]


def relies_on_the_locale(call):
    """Whether a call opens a file as text and names no encoding."""
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    if "encoding" in {keyword.arg for keyword in call.keywords}:
        return False
    if name == "open":
        modes = [each.value for each in call.args if isinstance(each, ast.Constant)]
        return not call.args or any(mode in ("r", "w", "a", "x", "rt", "wt") for mode in modes)
    return len(call.args) == {"read_text": 0, "write_text": 1}.get(name)


@pytest.mark.parametrize("line", ["p.read_text()", "p.write_text(t)", "p.open()", "open(p, 'w')"])
def test_the_check_of_encodings_sees_a_lapse(line):
    assert relies_on_the_locale(ast.parse(line).body[0].value)


def test_the_package_names_each_encoding_and_imports_nothing_that_windows_lacks():
    lacking = {"fcntl", "grp", "pwd", "resource", "termios"}
    for path in Path(ceta.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call):
                assert not relies_on_the_locale(node), f"{path}, line {node.lineno}"
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = {getattr(node, "module", None), *(each.name for each in node.names)}
                assert not names & lacking, f"{path}, line {node.lineno}"
