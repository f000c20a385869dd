"""CPU time and peak memory of `ceta.read`, on synthetic files of 100,000 and 1,000,000 rows.

Each file is read in a new process, whose time and memory include starting Python. Sentences have 36
words. Every row has a sentence of its own, the worst case for memory, except in the CoType file and
the annotated formats, where a sentence has three entities and so six rows. Needs Linux or macOS.
Run it as python -m benchmarks.reading.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import annotated_files

READ = """
import resource, sys, time
import ceta_nb as ceta
rows = len(ceta.read(sys.argv[1], strict=True))
print(rows, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
LABELS = ["NA", *(f"relation_{number}" for number in range(24))]
Sentences = Iterator[tuple[list[str], str]]


def sentences(count: int) -> Sentences:
    """Tokens and a label. Tokens 3, 12 and 20 are names that no other sentence has."""
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioubdklmnrst", k=rng.randint(2, 8))) for _ in range(20_000)]
    for number in range(count):
        start = rng.randrange(len(words) - 36)
        tokens = words[start : start + 36]
        tokens[3], tokens[12], tokens[20] = f"Ada{number}", f"Norvane{number}", f"Velmora{number}"
        yield tokens, rng.choice(LABELS)


def write_opennre(path: Path, rows: int) -> None:
    with path.open("w") as file:
        for tokens, label in sentences(rows):
            head = {"name": tokens[3], "pos": [3, 4], "type": "PERSON"}
            tail = {"name": tokens[12], "pos": [12, 13], "type": "ORGANIZATION"}
            print(json.dumps({"token": tokens, "h": head, "t": tail, "relation": label}), file=file)


def write_tacred(path: Path, rows: int) -> None:
    spans = {"subj_start": 3, "subj_end": 3, "obj_start": 12, "obj_end": 12}
    with path.open("w") as file:
        for number, (tokens, label) in enumerate(sentences(rows)):
            record = {"id": f"r{number}", "token": tokens, "relation": label, **spans}
            file.write(("," if number else "[") + json.dumps(record))
        file.write("]")


def write_cotype(path: Path, rows: int) -> None:
    with path.open("w") as file:
        for tokens, _ in sentences(rows // 6):
            record = {
                "sentText": " ".join(tokens),
                "entityMentions": [{"text": tokens[at], "label": "NAME"} for at in (3, 12, 20)],
                "relationMentions": [{"em1Text": tokens[3], "em2Text": tokens[12], "label": "of"}],
            }
            print(json.dumps(record), file=file)


def write_csv(path: Path, rows: int) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sentence", "subject", "object", "relation"])
        writer.writerows([" ".join(t), t[3], t[12], label] for t, label in sentences(rows))


def write_parquet(path: Path, rows: int) -> None:
    """As `Corpus.save` writes it, with offsets and mentions."""
    write_csv(path.with_suffix(".csv"), rows)
    save = "import sys, ceta_nb; ceta_nb.read(sys.argv[1]).save(sys.argv[2])"
    subprocess.run([sys.executable, "-c", save, path.with_suffix(".csv"), path], check=True)


def write_masked(path: Path, rows: int) -> None:
    with path.open("w") as file:
        for tokens, label in sentences(rows):
            tokens[3], tokens[12] = "@CHEMICAL$", "@GENE$"
            print(" ".join(tokens), label, sep="\t", file=file)


def write_annotated(kind: str, path: Path, rows: int) -> None:
    entities = [(3, 4, "PERSON"), (12, 13, "ORGANIZATION"), (20, 21, "LOCATION")]
    documents = (
        annotated_files.Document(tokens, entities, [(0, 1, "founded"), (1, 2, "based_in")])
        for tokens, _ in sentences(rows // 6)
    )
    annotated_files.write(kind, documents, path)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "opennre": write_opennre,
    "tacred": write_tacred,
    "cotype": write_cotype,
    "csv": write_csv,
    "parquet": write_parquet,
    "masked": write_masked,
    **{kind: partial(write_annotated, kind) for kind in annotated_files.KINDS},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000])
    options = parser.parse_args()
    print(f"{'format':12} {'rows':>10} {'file MB':>8} {'CPU s':>6} {'peak MB':>8}")
    for name in options.formats:
        for rows in options.rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"rows.{name}")
                WRITERS[name](path, rows)
                output = subprocess.check_output([sys.executable, "-c", READ, path])
                size = sum(file.stat().st_size for file in [path, *path.glob("*")]) / 1e6
            found, seconds, peak = map(float, output.split())
            peak *= 1e-6 if sys.platform == "darwin" else 1024e-6
            print(f"{name:12} {found:10,.0f} {size:8.0f} {seconds:6.1f} {peak:8.0f}", flush=True)


if __name__ == "__main__":
    main()
