"""What a writer leaves behind, who may read it, and what a command lets through to the terminal."""

import errno
import io
import json
import os
import signal
import subprocess
import sys

import pytest
from support import names_in

from ceta_nb.cli.app import main
from ceta_nb.system.files import replacing

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and permissions")
WRITER = """
import signal, sys
from ceta_nb.cli.app import app, main
from ceta_nb.system.files import replacing

@app.command()
def write(path: str):
    with replacing(path) as draft:
        draft.write_text("theirs")
        print("writing", flush=True)
        sys.stdin.read()

@app.command()
def flood():
    while True:
        print("line")

if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
main()
"""


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-c", WRITER, *arguments], **pipes)
    assert process.stdout.readline()
    return process


def refuse(*given):
    raise PermissionError(errno.EPERM, "Operation not permitted")


def write(path):
    with replacing(path) as draft:
        draft.write_text("ours")


@on_unix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_command_leaves_nothing(tmp_path, name):
    with start("write", tmp_path / "out.csv") as process:
        process.send_signal(number := getattr(signal, name))
        assert process.wait() == 128 + number and not names_in(tmp_path)


def test_the_next_writer_removes_a_killed_ones_draft_and_nothing_else(tmp_path):
    with start("write", tmp_path / "out.csv") as process:
        process.kill()
    assert len(names_in(tmp_path)) == 1
    (tmp_path / ".ceta-out.csv-notes/mine").mkdir(parents=True)
    write(tmp_path / "out.csv")
    assert names_in(tmp_path) == [".ceta-out.csv-notes", "out.csv"]


def test_a_living_writers_draft_is_left_alone(tmp_path):
    with start("write", tmp_path / "out.csv") as process:
        write(tmp_path / "out.csv")
        process.communicate()
    assert process.returncode == 0 and (tmp_path / "out.csv").read_text() == "theirs"


@on_unix
def test_a_file_system_without_locks_can_be_written_to(tmp_path, monkeypatch):
    def no_locks(*given, **more):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", no_locks)
    write(tmp_path / "out.csv")
    assert names_in(tmp_path) == ["out.csv"]


@on_unix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_an_overwritten_file_keeps_its_permissions_but_not_its_date(tmp_path, mode):
    (path := tmp_path / "out.csv").write_text("old")
    path.chmod(mode)
    os.utime(path, (1000, 1000))
    write(path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("ours", mode)
    assert path.stat().st_mtime > 1000


@on_unix
@pytest.mark.parametrize("links", [True, False])
def test_so_does_everything_in_an_overwritten_folder(tmp_path, monkeypatch, links):
    def fill():
        with replacing(tmp_path / "model") as draft:
            (draft / "inner").mkdir(parents=True)
            (draft / "inner/weights").write_text("new")
            (draft / "notes").write_text("new")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    fill()
    modes = {"": 0o700, "inner": 0o750, "inner/weights": 0o600, "notes": 0o640}
    for name, mode in modes.items():
        (tmp_path / "model" / name).chmod(mode)
    fill()
    assert {name: (tmp_path / "model" / name).stat().st_mode & 0o777 for name in modes} == modes


@on_unix
@pytest.mark.parametrize("allowed", [True, False])
def test_the_rights_of_one_group_never_pass_to_another(tmp_path, monkeypatch, allowed):
    (path := tmp_path / "out.csv").write_text("old")
    groups = {*os.getgroups(), *([4321] if os.getuid() == 0 else [])} - {path.stat().st_gid}
    if not groups:
        pytest.skip("needs an account with two groups")
    os.chown(path, -1, group := min(groups))
    path.chmod(0o640)
    if not allowed:
        monkeypatch.setattr(os, "chown", refuse)
    write(path)
    assert (path.stat().st_gid == group) == allowed
    assert path.stat().st_mode & 0o777 == (0o640 if allowed else 0o600)


@on_unix
def test_a_closed_pipe_ends_a_command_quietly():
    with start("flood") as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_that_knows_only_ascii_gets_escapes(tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("text,head,tail,label\na b,a,b,née😀\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(tmp_path / "rows.csv")])
    assert json.dumps("née😀")[1:-1].encode() in sys.stdout.buffer.getvalue()


def test_control_characters_in_a_file_never_reach_the_terminal(tmp_path, capsys, demo_model):
    odd = "x\x1b[2J\x07\x7f\x9b\u202e"
    facts = f"head,relation,tail\nAda,{odd},Orr\nBen,unmet{odd},Cyd\n"
    (tmp_path / "facts.csv").write_text(facts, "utf-8")
    (tmp_path / "bad.csv").write_text(f"head,{odd}\na,b\n", "utf-8")
    (tmp_path / "a.txt").write_text(f"Ada {odd} Orr.", "utf-8")
    demo_model.save(tmp_path / "model")
    before = signal.getsignal(signal.SIGTERM), sys.stdout
    for line in (
        "label @a.txt @facts.csv -o @rows.jsonl",
        "label @a.txt @bad.csv -o @rows.jsonl",
        "inspect @rows.jsonl",
        "extract @model @a.txt --entities @facts.csv --threshold 0",
    ):
        with pytest.raises(SystemExit):
            main([word.replace("@", f"{tmp_path}/") for word in line.split()])
        out, err = capsys.readouterr()
        assert "[2J" in out + err and (out + err).replace("\n", "").isprintable()
    assert json.loads(out.splitlines()[0])["sentence"] == f"Ada {odd} Orr."
    assert (signal.getsignal(signal.SIGTERM), sys.stdout) == before
