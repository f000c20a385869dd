"""Peak memory on 14,400 generated sentences with one pair each, a few of them very long.

A whole run would take hours, so each network makes three updates: on its epoch's median batch, on
the one at the 90th percentile, and on the largest, by padded tokens. Prediction reads the longest
sentences and some others. Each figure is the peak resident memory of a new process, on Linux.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import ceta_nb as ceta
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Ints, Span
from ceta_nb.networks.encoders.batches import Examples

ROWS, MEDIAN, ONE_IN_100, LONGEST = 14_400, 25, 76, 384  # the lengths are in words
QUANTILES = (0.5, 0.9, 1)
PREDICTED = 64  # of the longest rows, and four times as many others
WORDS = ("the", "old", "river", "town", "of", "was", "built", "near", "a", "school", "and", "later")
CASES: dict[str, tuple[dict[str, Any], int]] = {  # settings, and sentences of the greatest length
    "bert": ({"encoder": "bert"}, 1),
    "best": ({"preset": "best"}, 1),
    "bert, whole batches of the longest": ({"encoder": "bert"}, ROWS // 40),
}


def word_counts(longest: int) -> Ints:
    """Log-normal lengths, of which the first so many are the greatest."""
    spread = np.log(ONE_IN_100 / MEDIAN) / 2.326
    counts = np.random.default_rng(0).lognormal(np.log(MEDIAN), spread, ROWS).round().astype(int)
    counts[:longest] = LONGEST
    return counts.clip(3, LONGEST)


def sentences(counts: Ints) -> ceta.Corpus:
    """Random sentences of so many words. The names are at the ends, so cropping saves nothing."""
    rng, builder = np.random.default_rng(0), CorpusBuilder("generated row")
    for row, count in enumerate(counts):
        head, tail = str(row // 120), str(120 + row % 120)
        text = " ".join([head, *rng.choice(WORDS, count - 2), tail])
        spans = Span(0, len(head), "PER"), Span(len(text) - len(tail), len(text), "LOC")
        builder.add(text, *spans, ("NA", "born_in", "lives_in")[row % 3], row + 1)
    return builder.build("NA")


def train(case: str, folder: str) -> None:
    """Make the few updates, and save the model."""
    shuffled, (settings, longest) = Examples.shuffled, CASES[case]

    def few(examples: Examples, *arguments: Any) -> list[Ints]:
        def padded(batch: Ints) -> int:
            return len(batch) * examples.lengths[examples.sequence[batch]].max()

        batches = sorted(shuffled(examples, *arguments), key=padded)
        return [batches[round(share * (len(batches) - 1))] for share in QUANTILES]

    with patch.object(Examples, "shuffled", few):
        corpus = sentences(word_counts(longest))
        ceta.fit(corpus, epochs=1, device="cpu", progress=False, **settings).save(folder)


def predict(case: str, folder: str) -> None:
    """Load that model, and score rows of very unlike lengths."""
    counts = word_counts(CASES[case][1])
    chosen = np.concatenate([np.sort(counts)[-PREDICTED:], counts[-4 * PREDICTED :]])
    ceta.load(folder, "cpu").predict(sentences(chosen))


def work(stage: str, case: str, folder: str) -> None:
    """Do one stage of a case, and print this process's peak. `getrusage` may give its parent's."""
    warnings.simplefilter("ignore", ceta.CetaWarning)
    {"train": train, "predict": predict}[stage](case, folder)
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]
    print(json.dumps({"peak_gb": int(peak) * 1024 / 1e9}))


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """For "CASE/train" and "CASE/predict", the peak in gigabytes and how much work was done."""
    program = "import sys; from benchmarks.speed.memory import work; work(*sys.argv[1:])"
    sizes = {"train": {"rows": ROWS, "steps": len(QUANTILES)}, "predict": {"rows": 5 * PREDICTED}}
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            for stage, size in sizes.items():
                command = [sys.executable, "-c", program, stage, case, f"{folder}/model"]
                root = Path(__file__).parents[2]
                done = subprocess.run(command, capture_output=True, text=True, cwd=root)
                if done.returncode:
                    raise RuntimeError(done.stderr[-2000:] or f"{case} was killed.")
                yield f"{case}/{stage}", json.loads(done.stdout.splitlines()[-1]) | size
