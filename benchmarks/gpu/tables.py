"""The stored GPU figures as the table of benchmarks/timings.md."""

import json
from pathlib import Path
from typing import Any

FILE = Path(__file__).parents[1] / "results/gpu.json"
FORMAT, VERSION = "ceta_nb.gpu", 1
WORKS = {
    ("teacher", "xsmall"): "The teacher's questions, DeBERTa v3 xsmall",
    ("teacher", "base"): "The teacher's questions, DeBERTa v3 base",
    ("bert", "ceta"): "An epoch of BERT-base with CETA, in batches of 512",
    ("paper", "ce"): "An epoch of `paper`, without CETA",
    ("paper", "ceta"): "An epoch of `paper`, with CETA",
    ("paper-bert", "ce"): "`paper` with BERT-base on a sample, without CETA",
    ("paper-bert", "ceta"): "`paper` with BERT-base on a sample, with CETA",
}
HEADER = ["Work", "Rows or questions", "Seconds", "A second", "Seconds of the whole `fit`"]


def stored() -> dict[str, Any]:
    """Each part's result on a GPU. There are none until the benchmark has run on one."""
    if not FILE.exists():
        return {}
    record = json.loads(FILE.read_bytes())
    if (record["format"], record["version"], record["size"]) != (FORMAT, VERSION, "full"):
        raise ValueError(f"{FILE} does not hold a GPU's figures in format {VERSION}.")
    return record["results"]


def cells(result: dict[str, Any], name: str) -> list[str]:
    if "figures" not in result:
        return ["", result.get("status", "unmeasured"), "", ""]
    count, seconds, whole = map(result["figures"][name].get, ("count", "seconds", "whole_seconds"))
    shown = [f"{count:,}", f"{seconds:.1f}", f"{count / seconds:,.0f}"]
    return [*shown, f"{whole:.1f}" if whole else ""]


def caption(results: dict[str, Any]) -> str:
    hardware = sorted({each["hardware"] for each in results.values() if "hardware" in each})
    tests = results.get("tests", {"status": "not run", "passed": 0, "failed": []})
    counts = f"{tests['passed']} passed and {len(tests['failed'])} failed"
    where = "; ".join(hardware) or "unknown"
    return f"Hardware: {where}. GPU tests: {tests['status']}, of which {counts}."


def table(results: dict[str, Any]) -> str:
    if not results:
        return "**The CUDA path is unmeasured: it has never been run on a GPU.**\n"
    rows = [[work, *cells(results.get(part, {}), name)] for (part, name), work in WORKS.items()]
    lines = [f"| {' | '.join(row)} |" for row in (HEADER, [":--", *["--:"] * 4], *rows)]
    return "\n".join([*lines, "", caption(results), ""])


GPU_TABLES = {"gpu": lambda: table(stored())}
