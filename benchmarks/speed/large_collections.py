"""Label, extract and merge on 10,000 and on 100,000 synthetic documents, each in its own process.

    python -m benchmarks.speed.large_collections [DOCUMENTS ...]

Every document is a line of JSON with a text of its own. The entities come from a list and the model
is a logistic regression, so the figures show what streaming costs, and not what a real model does.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import ceta_nb as ceta

ROOT = Path(__file__).parents[2]
SIZES, STEPS = (10_000, 100_000), ("label", "extract", "merge")
MERGE_MB = 100
WORDS = ["".join(letters).title() for letters in product("bdklmnrt", "aeiou", "lnrsv", "aeiou")]
PEOPLE = [f"{first} {last}" for first, last in product(WORDS[:200], WORDS[200:300])]
TOWNS = [f"Port {word}" for word in WORDS[300:]]


def birthplace(person: int) -> str:
    return TOWNS[person % len(TOWNS)]


def document(number: int) -> str:
    """Two sentences. One names a pair, which the table of facts holds about half the time."""
    random = Random(number)
    person = random.randrange(len(PEOPLE))
    said = random.choice(
        [f"was born in {birthplace(person)}", f"once visited {random.choice(TOWNS)}"]
    )
    return f"{PEOPLE[person]} {said}. This is record {number} of the register."


def write_inputs(folder: Path, sizes: Sequence[int]) -> None:
    """The facts, a model, and for each size a table of that many documents."""
    facts = (f"{name},born_in,{birthplace(at)},PER,LOC\n" for at, name in enumerate(PEOPLE))
    header = "head,relation,tail,head_type,tail_type\n"
    (folder / "facts.csv").write_text(header + "".join(facts), "utf-8")
    corpus = ceta.label_distantly(
        [*map(document, range(3000))], folder / "facts.csv", context="sentence"
    )
    ceta.fit(corpus, method="logistic", progress=False).save(folder / "model")
    for size in sizes:
        lines = (json.dumps({"id": at, "text": document(at)}) + "\n" for at in range(size))
        (folder / f"{size}.jsonl").write_text("".join(lines), "utf-8")


def peak_gigabytes() -> float:
    """Linux's own figure, since `getrusage` would count the parent's memory too."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 2**20


def one_step(step: str, folder: Path, size: int) -> dict[str, Any]:
    """The seconds leave out Python's imports, which would flatter the larger collection."""
    docs, facts, triples = folder / f"{size}.jsonl", folder / "facts.csv", folder / f"out-{size}"
    work: partial[Any]
    if step == "label":
        rows = folder / f"rows-{size}"
        work = partial(ceta.label_shards, docs, facts, rows, context="sentence", progress=False)
    elif step == "extract":
        options: dict[str, Any] = {"entities": facts, "device": "cpu", "progress": False}
        work = partial(ceta.extract_shards, folder / "model", docs, triples, **options)
    else:
        work = partial(ceta.merge_shards, triples, folder / f"{size}.parquet", memory_mb=MERGE_MB)
    began = time.perf_counter()
    result: Any = work()
    seconds, rows = time.perf_counter() - began, result if step == "merge" else result["rows"]
    return {"documents": size, "rows": rows, "seconds": seconds, "memory": peak_gigabytes()}


def measure(sizes: Sequence[int] = SIZES) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each name, such as "label/10000", and its documents, rows, seconds and memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), sizes)
        for step, size in product(STEPS, sizes):
            command = [sys.executable, "-m", "benchmarks.speed.large_collections", step, folder]
            printed = subprocess.check_output([*command, str(size)], cwd=ROOT, text=True)
            yield f"{step}/{size}", json.loads(printed.splitlines()[-1])


def main(words: list[str]) -> None:
    if words and words[0] in STEPS:
        print(json.dumps(one_step(words[0], Path(words[1]), int(words[2]))))
        return
    for name, result in measure([*map(int, words)] or SIZES):
        print(name, json.dumps(result), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
