"""Time distant labelling on synthetic files: python -m benchmarks.labelling [SENTENCES FACTS]"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import ceta_nb as ceta

SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
SENTENCE = (
    "Late last year, according to people close to {}, talks with {} went on for weeks, "
    "although nobody at {} or {} would confirm it.\n"
)


def write_inputs(folder: Path, sentences: int, facts: int) -> None:
    """Half as many entities as facts. A sentence has four mentions, of which two are a fact."""
    rng = Random(0)

    def word() -> str:
        return "".join(rng.choices(SYLLABLES, k=3)).title()

    names = [f"{word()} {word()}" for _ in range(facts // 2)]
    pairs = [rng.sample(names, 2) for _ in range(facts)]
    with (folder / "facts.csv").open("w", encoding="utf-8") as file:
        file.write("head,relation,tail,head_type,tail_type\n")
        file.writelines(f"{head},r{rng.randrange(50)},{tail},PER,ORG\n" for head, tail in pairs)
    with (folder / "text.txt").open("w", encoding="utf-8") as file:
        for _ in range(sentences):
            file.write(SENTENCE.format(*rng.choice(pairs), *rng.sample(names, 2)))


def main(sentences: int = 100_000, facts: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), sentences, facts)
        started = time.process_time()
        corpus = ceta.label_distantly(
            Path(folder, "text.txt"), Path(folder, "facts.csv"), context="sentence"
        )
        labelled = time.process_time()
        corpus.save(Path(folder, "train.jsonl"))
        saved = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else kilobytes
    print(f"{sentences:,} synthetic sentences and {facts:,} facts gave {len(corpus):,} rows")
    print(f"CPU seconds: {labelled - started:.1f} to label, {saved - labelled:.1f} to save")
    print(f"Peak memory: {peak / (1e9 if sys.platform == 'darwin' else 1e6):.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
