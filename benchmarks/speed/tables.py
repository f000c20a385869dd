"""The stored timings as Markdown tables, by the names that mark their places in the docs."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.speed.cases import PEERS, SEEDS, STEPS
from ceta_nb.workflows.comparisons.reports import markdown_table, percent

FILE = Path(__file__).parents[1] / "results/speed.json"
Result = dict[str, Any]


def stored(group: str = "") -> dict[str, Result]:
    """The results whose names start so, by the rest of their names."""
    results = json.loads(FILE.read_bytes())["results"] if FILE.exists() else {}
    return {
        name.removeprefix(group): each for name, each in results.items() if name.startswith(group)
    }


def table(rows: list[dict[str, str]], caption: str, names: int = 1) -> str:
    return markdown_table(pd.DataFrame(rows).fillna(""), names, caption)


def ratio(model: str, step: str, work: str) -> str:
    return f"{stored('OpenNRE/')[PEERS[model]][work] / stored(f'{model}/')[step][work]:.1f}×"


def ratios() -> str:
    works = [
        ("PCNN, training", "PCNN", "epoch"),
        ("MiniLM with markers, training", "Markers", "epoch"),
        ("MiniLM with span pooling, training", "Span pooling", "epoch"),
        ("The same, in its second epoch", "Span pooling", "second epoch"),
        ("PCNN, prediction from a file", "PCNN", "predict"),
        ("MiniLM with span pooling, prediction from a file", "Span pooling", "predict"),
    ]
    rows = [
        {
            "Work": name,
            "bf16": ratio(model, "+ bf16", work),
            "fp32": ratio(model, "+ cropping", work),
        }
        for name, model, work in works
    ]
    return table(rows, "Our speed over OpenNRE's, which runs in fp32, on two CPU cores.")


def _cells(result: Result) -> dict[str, str]:
    return {
        "Training": f"{result['rows'] / result['epoch']:,.0f}",
        "Prediction": f"{result['rows'] / result['predict']:,.0f}",
        "Setting up, s": f"{result['prepare']:.1f}",
        "Peak GB": f"{result['memory']:.1f}",
        "Dev F1": percent(result["f1"]) if "f1" in result else "",
    }


def steps() -> str:
    rows = []
    for model, peer in PEERS.items():
        if model != "Span pooling":
            rows.append({"Model": model, "Step": "OpenNRE"} | _cells(stored("OpenNRE/")[peer]))
        for step in STEPS[model]:
            gains = {
                "Training ×": ratio(model, step, "epoch"),
                "Prediction ×": ratio(model, step, "predict"),
            }
            rows.append({"Model": model, "Step": step} | _cells(stored(f"{model}/")[step]) | gains)
    return table(rows, "Training and prediction are in rows a second, and × is over OpenNRE.", 2)


def f1() -> str:
    results, rows = stored("f1/"), []
    for model, own in (("Markers", ["OpenNRE"]), ("Span pooling", [])):
        for step in [*own, *STEPS[model]]:
            scores = [results[f"{model}/{step}/{seed}"]["f1"] for seed in SEEDS]
            mean, each = percent(sum(scores) / len(scores)), ", ".join(map(percent, scores))
            rows.append({"Model": model, "Step": step, "Dev F1": mean, "Each seed": each})
    return table(rows, "BERT-tiny, after one epoch on all of nyt-10k.", 2)


def encoders() -> str:
    results = stored("encoders/")
    rows = [
        {
            "Encoder": name,
            "Training": f"{each['train']:,.0f}",
            "Prediction": f"{each['predict']:,.0f}",
            "Share of peak": f"{each['gflops'] / each['peak']:.0%}",
            "CETA step over plain": f"{each['ceta']:.2f}×",
        }
        for name, each in results.items()
    ]
    first = next(iter(results.values()))
    peak = f"Its measured matrix-product peak is {first['peak']:.0f} GFLOP/s."
    return table(rows, f"Rows a second, on {first['hardware']}. {peak}")


def scale() -> str:
    def per_row(seconds: float, result: Result) -> str:
        return f"{1e6 * seconds / result['rows']:.0f}"

    rows = [
        {
            "Rows": f"{each['rows']:,}",
            "µs a row, in the epoch": per_row(each["epoch"], each),
            "µs a row, with setting up": per_row(each["epoch"] + each["prepare"], each),
            "Peak GB": f"{each['memory']:.1f}",
        }
        for each in stored("scale/").values()
    ]
    return table(rows, "One epoch of PCNN with CETA, on nyt-10k and on ten copies of it.")


def fast() -> str:
    results = stored("fast/")
    rows = [
        {
            "Fast path": name,
            "Encoder": each["encoder"],
            "Rows": f"{each['rows']:,}",
            "Seconds without": f"{each['plain']:.1f}",
            "Seconds with": f"{each['fast']:.1f}",
            "Saved": f"{1 - each['fast'] / each['plain']:.0%}",
        }
        for name, each in results.items()
    ]
    hardware = next(iter(results.values()))["hardware"]
    return table(rows, f"One epoch of CETA on nyt-10k or a part of it, on {hardware}.", 2)


def start() -> str:
    rows = [
        {"Command": name, "Seconds": f"{each['seconds']:.2f}"}
        for name, each in stored("start/").items()
    ]
    return table(rows, "The median of seven runs, with Python's own start.")


SPEED_TABLES = {
    f"speed-{make.__name__}": make for make in (ratios, steps, f1, encoders, fast, scale, start)
}
