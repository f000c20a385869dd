"""Time ceta_nb and OpenNRE in turn, each case in a process of its own, and rewrite the tables.

    python -m benchmarks.speed [PART ...] [--opennre PYTHON] [--threads 2]

Without a part, it runs all of them. Each result is kept in benchmarks/results/speed.json as it
ends. Run it on an idle Linux machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

from benchmarks import pages, throughput
from benchmarks.speed import cases, distilled, fast_paths, large_collections, memory, teacher
from benchmarks.speed.tables import FILE, SPEED_TABLES, stored
from benchmarks.speed.work_tables import WORK_TABLES
from ceta_nb.system.hardware import describe_hardware

SELF_CONTAINED = {
    "fast": fast_paths.measure,
    "memory": memory.measure,
    "collections": large_collections.measure,
    "teacher": teacher.measure,
    "teacher-f1": teacher.scores,
    "distilled": distilled.measure,
}
PARTS = ("opennre", "ours", "long", "scale", "start", "encoders", "f1", *SELF_CONTAINED)
HERE = Path(__file__).parent


def run(python: str, side: str, case: dict[str, Any]) -> dict[str, float]:
    done = subprocess.run([python, HERE / side, json.dumps(case)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def typical(case: dict[str, Any]) -> dict[str, float]:
    """Our case, run until a minute has passed but at most five times: each figure's median."""
    began, runs = time.perf_counter(), list[dict[str, float]]()
    while len(runs) < 5 and time.perf_counter() - began < 60:
        runs.append(run(sys.executable, "our_side.py", case))
    medians = {name: statistics.median(each[name] for each in runs) for name in runs[0]}
    return medians | {"runs": len(runs)}


def seconds_of(*command: str | Path) -> dict[str, float]:
    """The median of seven runs of a whole command."""
    times = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return {"seconds": statistics.median(times)}


def measure(parts: list[str], opennre: str, folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    peers = cases.write_files(folder) if {"opennre", "ours", "f1"} & set(parts) else {}
    for name, case in peers.items() if "opennre" in parts else ():
        yield f"OpenNRE/{name}", run(opennre, "opennre_side.py", case) | {"rows": case["rows"]}
    for model, peer in cases.PEERS.items() if "ours" in parts else ():
        for step, case in cases.our_cases(model, peers[peer]).items():
            yield f"{model}/{step}", typical(case)
    for name, case in cases.long_cases(folder).items() if "long" in parts else ():
        found = typical(case) if "settings" in case else run(opennre, "opennre_side.py", case)
        yield f"long/{name}", {"rows": case.get("rows")} | found
    for copies in (1, 10) if "scale" in parts else ():
        case = {"copies": copies, "epochs": 1, "settings": {"encoder": "pcnn"}}
        yield f"scale/{copies}", run(sys.executable, "our_side.py", case)
    if "start" in parts:
        yield "start/import ceta_nb", seconds_of(sys.executable, "-c", "import ceta_nb")
        yield "start/ceta --help", seconds_of(Path(sys.executable).with_name("ceta"), "--help")
    if "encoders" in parts:
        for name, result in throughput.measure_all("laptop", "nyt-10k", steps=160).items():
            yield f"encoders/{name}", result
    for part, make in SELF_CONTAINED.items():
        for name, result in make() if part in parts else ():
            yield f"{part}/{name}", result
    for name, case in cases.f1_cases(peers).items() if "f1" in parts else ():
        side = (
            (sys.executable, "our_side.py") if "settings" in case else (opennre, "opennre_side.py")
        )
        yield f"f1/{name}", run(*side, case)


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None,
    opennre: Annotated[str, typer.Option(help="Its Python.")] = ".venv-opennre/bin/python",
    threads: int = 2,
) -> None:
    if strange := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"{strange.pop()} is not one of {', '.join(PARTS)}.")
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(threads)
    torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as folder:
        for name, result in measure(parts or [*PARTS], opennre, Path(folder)):
            print(name, result, flush=True)
            results = stored() | {name: result | {"hardware": describe_hardware("cpu")}}
            record = {"format": "ceta_nb.speed", "version": 1, "results": results}
            FILE.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    tables = {name: table() for name, table in (SPEED_TABLES | WORK_TABLES).items()}
    for path in pages.sources():
        pages.fill(path, tables)


if __name__ == "__main__":
    typer.run(main)
