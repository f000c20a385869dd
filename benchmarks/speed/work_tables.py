"""The stored timings of the teacher, of extraction and of large collections, as tables."""

import json
from collections.abc import Callable
from functools import partial

from benchmarks.documents.studies import run
from benchmarks.speed.tables import stored, table
from benchmarks.studies import RESULTS
from ceta_nb.workflows.comparisons.reports import percent


def hardware(group: str) -> str:
    return next(iter(stored(group).values()))["hardware"]


def long() -> str:
    results = stored("long/")
    rates = {name: each["rows"] / each["epoch"] for name, each in results.items()}
    rows = [
        {
            "Program": name if name == "OpenNRE" else f"ceta_nb, {name}",
            "Rows": f"{results[name]['rows']:,.0f}",
            "Rows a second": f"{rate:,.1f}",
            "Over OpenNRE": f"{rate / rates['OpenNRE']:.1f}×",
        }
        for name, rate in rates.items()
    ]
    return table(rows, f"One epoch of MiniLM, on {hardware('long/')}.")


WAYS = {  # each way's title, and the name of its F1
    "pipeline": ("The pipeline", "whole"),
    "pipeline, cropped": ("The pipeline, on our cropped sentences", "fp32"),
    "fp32": ("ceta_nb, fp32", "fp32"),
    "int8": ("ceta_nb, int8", "int8"),
    "bf16": ("ceta_nb, bf16", "bf16"),
}


def teacher() -> str:
    results = stored("teacher/")
    f1 = {name: percent(each["f1"]) for name, each in stored("teacher-f1/").items()}
    rows = [
        {
            "Way": WAYS[name][0] + (f" (batches of {each['batch']})" if each["batch"] else ""),
            "Questions a second": f"{each['questions'] / each['seconds']:.0f}",
            "Over the pipeline": f"{results['pipeline']['seconds'] / each['seconds']:.1f}×",
            "Dev F1": f1.get(WAYS[name][1], "unmeasured"),
        }
        for name in WAYS
        if (each := results.get(name))
    ]
    return table(rows, f"On {hardware('teacher/')}.")


def distilled() -> str:
    rates: dict[str, dict[str, float]] = {}
    for name, each in stored("distilled/").items():
        finder, model = name.split("/")
        rates.setdefault(finder, {})[model] = each["sentences"] / each["seconds"]
    rows = [
        {
            "Entities found by": finder,
            "Distilled, sentences a second": f"{rate['distilled']:,.0f}",
            "Over a taught model": f"{rate['distilled'] / rate['taught']:.1f}×",
        }
        for finder, rate in rates.items()
    ]
    return table(rows, f"On {hardware('distilled/')}.")


def memory() -> str:
    peaks: dict[str, dict[str, str]] = {}
    for name, each in stored("memory/").items():
        case, stage = name.split("/")
        title = "Peak GB in training" if stage == "train" else "Peak GB in prediction"
        peaks.setdefault(case, {"Model": case})[title] = f"{each['peak_gb']:.1f}"
    return table([*peaks.values()], f"14,400 generated sentences, on {hardware('memory/')}.")


def collections() -> str:
    rows = [
        {
            "Command": name.split("/")[0],
            "Documents": f"{each['documents']:,}",
            "µs a document": f"{1e6 * each['seconds'] / each['documents']:.0f}",
            "Peak GB": f"{each['memory']:.2f}",
        }
        for name, each in stored("collections/").items()
    ]
    return table(rows, f"Synthetic documents, on {hardware('collections/')}.")


PRICE, MACHINE, CLUSTER = 0.04, 16, 512  # dollars for an hour of a core, and numbers of cores


def million() -> str:
    plain, taught = run("plain", "test"), run("taught", "test")
    tagging = 1 / plain["raw"]["speed"] - 1 / plain["names"]["speed"]
    seconds = {
        "The default, with names given": 1 / plain["names"]["speed"],
        "The default, with the tagger": 1 / plain["raw"]["speed"],
        "With the teacher and the tagger": 1 / taught["names"]["speed"] + tagging,
    }
    rows = [
        {
            "Document model": name,
            "Core hours": f"{(hours := 1e6 * each / 3600):,.0f}",
            f"Hours on {MACHINE} cores": f"{hours / MACHINE:.1f}",
            f"Minutes on {CLUSTER} cores": f"{60 * hours / CLUSTER:.0f}",
            "Cost in dollars": f"{hours * PRICE:.2f}",
        }
        for name, each in seconds.items()
    ]
    price = f"The price is assumed: {100 * PRICE:.0f} cents for an hour of a core."
    return table(rows, f"Estimates, from rates measured on {plain['hardware']}. {price}")


def document_formats() -> str:
    found = json.loads((RESULTS / "document_formats.json").read_bytes())
    usual, large = found["pages"]
    rows = [
        {
            "Format": suffix,
            "Pages a second": f"{each['pages_a_second']:,}",
            f"Time for {large} pages, over {usual}": f"{each['tenfold_ratio']:.1f}×",
        }
        for suffix, each in found["formats"].items()
    ]
    return table(rows, f"Processor time on one core of an {found['cpu']}, the least of three runs.")


def if_measured(make: Callable[[], str]) -> str:
    if stored(f"{make.__name__}/"):
        return make()
    command = f"python -m benchmarks.speed {make.__name__}"
    return table([{"Part": make.__name__, "Result": "unmeasured"}], f"Run {command}.")


WORK_TABLES: dict[str, Callable[[], str]] = {
    "speed-million": million,
    "speed-formats": document_formats,
} | {
    f"speed-{make.__name__}": partial(if_measured, make)
    for make in (long, teacher, distilled, memory, collections)
}
