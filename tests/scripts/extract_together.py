"""Extract and ask the teacher in the processes that were launched, and record what each did."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.data.formats import shards
from ceta_nb.scorers import answers
from ceta_nb.system.processes import process_index

QUESTIONS = [(f"Premise {number}.", "A claim.") for number in range(9)]


def command(line):
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        try:
            main(line.split())
        except SystemExit as stop:
            return stop.code, printed.getvalue()


def ask_the_teacher():
    """The premises that this process read, and the answers that it ends with."""
    read = []

    def answer(reader, questions):
        read.extend(premise for premise, _ in questions)
        return np.array([QUESTIONS.index(question) for question in questions], dtype=float)

    answers._answers = answer
    with answers.keeping([], progress=False):
        return read, answers.ask(None, QUESTIONS).tolist()


def work(line):
    written, write_shard = [], shards.write_shard
    shards.write_shard = lambda path, *rest: written.append(path.name) or write_shard(path, *rest)
    seen = {"shards": command(f"{line} -o together --shard-size 4"), "written": written.copy()}
    seen["file"] = command(f"{line} -o together.csv")
    seen["other"] = command(f"{line} -o together --shard-size 4 --threshold 0.9")
    seen["bad"] = command(f"{line} bad.txt -o bad --shard-size 6")
    try:
        own = {f"own {process_index()}": "Some text."}
        ceta.extract_shards("model", own, "apart", entities="facts.csv")
    except ceta.CetaError as error:
        seen["apart"] = str(error)
    seen["read"], seen["answers"] = ask_the_teacher()
    Path(f"{process_index()}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    work(sys.argv[1])
