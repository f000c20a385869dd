"""Run a part or the tests in a process of its own, offline, and for no longer than it is given."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
GRACE = 5  # seconds for an interrupted process to write its report


def run_python(arguments: list[str], seconds: float) -> tuple[str, str]:
    """The status, which is "done", "failed" or "out of time", and all that Python printed."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=log, stderr=log, cwd=ROOT,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )  # fmt: skip
        try:
            status = "failed" if process.wait(max(0, seconds - GRACE)) else "done"
        except subprocess.TimeoutExpired:
            status = "out of time"
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE)
        finally:
            process.kill()
            process.wait()
        log.seek(0)
        printed = log.read()
    if status != "done":
        print(printed[-4000:], file=sys.stderr)
    return status, printed


def run_part(part: str, size: str, seconds: float) -> dict[str, Any]:
    """A part's status and, if it is done, its figures."""
    status, printed = run_python(["-m", "benchmarks.gpu.parts", part, size], seconds)
    if status != "done":
        return {"status": status}
    found = [line for line in printed.splitlines() if line.startswith('{"figures"')]
    return {"status": status} | json.loads(found[-1])


def run_tests(selection: list[str], seconds: float) -> dict[str, Any]:
    """The status of these tests, how many passed, and the names of those that failed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--junitxml={report}"]
        status, _ = run_python(["-m", "pytest", *options, *selection], seconds)
        cases = [*ElementTree.parse(report).iter("testcase")] if report.exists() else []
    ended = [(case.get("name"), {part.tag for part in case}) for case in cases if case.get("name")]
    return {
        "status": status,
        "passed": sum(not tags & {"failure", "error", "skipped"} for _, tags in ended),
        "failed": [name for name, tags in ended if tags & {"failure", "error"}],
    }
