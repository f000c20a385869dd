"""Several builds put the same questions to the tagger and the teacher, so each is asked once.

An answer is kept with the processor time that it took, and every build that uses it is charged.
So is the first stage of training, which reads no description and so serves two builds of a task.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from ceta_nb.data.corpus import Span
from ceta_nb.entities.tagger import Tagger
from ceta_nb.scorers import answers
from ceta_nb.training.checkpoints import Checkpoint


class Memory:
    """Answers of the default models, in a file. `seconds` is the time that they have saved."""

    def __init__(self, store: sqlite3.Connection) -> None:
        self.store, self.seconds = store, 0.0
        store.execute("CREATE TABLE IF NOT EXISTS kept (question PRIMARY KEY, answer, seconds)")

    def answers(self, work: Callable[[list[Any]], Any], questions: Sequence[Any]) -> list[Any]:
        query, found = "SELECT answer, seconds FROM kept WHERE question = ?", {}
        for question in dict.fromkeys(questions):
            for answer, seconds in self.store.execute(query, [json.dumps(question)]).fetchall():
                found[question], self.seconds = json.loads(answer), self.seconds + seconds
        if new := [question for question in dict.fromkeys(questions) if question not in found]:
            began = time.process_time()
            found |= zip(new, work(new), strict=True)
            each = (time.process_time() - began) / len(new)
            rows = [(json.dumps(question), json.dumps(found[question]), each) for question in new]
            with self.store:
                self.store.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)
        return [found[question] for question in questions]


@contextmanager
def _sharing_first_stages(folder: Path, memory: Memory) -> Iterator[None]:
    save, load = Checkpoint.save, Checkpoint.load

    def shared(own: Checkpoint) -> Checkpoint:
        run = own.run | {"relations": None}
        key = hashlib.sha256(json.dumps([own.path.name, run], sort_keys=True).encode()).hexdigest()
        return replace(own, path=folder / f"{key[:16]}.pt", run=run)

    def saved(own: Checkpoint, state: dict[str, Any]) -> None:
        save(own, state)
        if own.path.name == "stage-1.pt" and state["position"]["finished"]:
            save(shared(own), state)

    def loaded(own: Checkpoint) -> dict[str, Any] | None:
        if (state := load(shared(own))) is None:
            return load(own)
        memory.seconds += sum(epoch["seconds"] for epoch in state["position"]["history"])
        return state

    with patch.object(Checkpoint, "save", saved), patch.object(Checkpoint, "load", loaded):
        yield


@contextmanager
def remembering(path: Path) -> Iterator[Memory]:
    """A block in which the tagger, the teacher and training look for earlier work first."""
    tag, answer = Tagger.__call__, answers._answers
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as store:
        memory = Memory(store)

        def tagged(tagger: Tagger, sentences: Sequence[str]) -> list[list[Span]]:
            found = memory.answers(lambda new: tag(tagger, new), sentences)
            return [[Span(*span) for span in spans] for spans in found]

        def answered(reader: Any, questions: Sequence[Any]) -> Any:
            return np.array(memory.answers(lambda new: answer(reader, new).tolist(), questions))

        with (
            patch.object(Tagger, "__call__", tagged),
            patch.object(answers, "_answers", answered),
            _sharing_first_stages(path.parent, memory),
        ):
            yield memory
