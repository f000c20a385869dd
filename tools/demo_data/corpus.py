"""The three splits of the synthetic demo corpus, and the knowledge base that labels the first.

Each split has entities of its own. Every sixth phrasing is kept out of training, and supplies a
quarter of the dev and test sentences. The knowledge base lacks about a fifth of training's facts.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ceta_nb.system.files import replacing

from .phrasings import Phrasing, Sentence, read_phrasings, write_sentence
from .world import TYPES, Fact, World, invent_world, name_stems

_SEED = 0
_SIZES = {"train": (450, 3000), "dev": (120, 400), "test": (180, 600)}  # people, sentences
_KNOWN_CHANCE = 0.8
_HELD_OUT_EVERY = 6
_UNSEEN_SHARE = 0.25


class Demo(NamedTuple):
    """Each split's world and sentences, and the facts that the knowledge base holds."""

    worlds: dict[str, World]
    sentences: dict[str, list[Sentence]]
    kb: list[Fact]


def _sentences(count: int, phrasings: list[Phrasing], world: World, rng: Random) -> list[Sentence]:
    """So many distinct sentences, taking the phrasings in shuffled rounds."""
    written: dict[str, Sentence] = {}
    while len(written) < count:
        for phrasing in rng.sample(phrasings, min(len(phrasings), count - len(written))):
            sentence = write_sentence(phrasing, world, rng)
            written[sentence.text] = sentence
    return list(written.values())


def generate_demo() -> Demo:
    """The synthetic corpus before labelling. Every call gives the same one."""
    rng = Random(_SEED)
    stems, phrasings = name_stems(rng), read_phrasings()
    held_out = phrasings[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    common = [phrasing for phrasing in phrasings if phrasing not in held_out]
    worlds = {split: invent_world(people, stems, rng) for split, (people, _) in _SIZES.items()}
    kb = [fact for fact in worlds["train"].facts if rng.random() < _KNOWN_CHANCE]
    sentences = {}
    for split, (_, count) in _SIZES.items():
        unseen = 0 if split == "train" else round(count * _UNSEEN_SHARE)
        written = _sentences(count - unseen, common, worlds[split], rng)
        written += _sentences(unseen, held_out, worlds[split], rng)
        sentences[split] = rng.sample(written, count)
    return Demo(worlds, sentences, kb)


def _mention(sentence: Sentence, slot: str) -> dict[str, Any]:
    entity, start = sentence.cast[slot], sentence.starts[slot]
    span = [start, start + len(entity.name)]
    return {"name": entity.name, "pos": span, "type": TYPES[entity.kind]}


def demo_rows(sentences: Iterable[Sentence], kb: list[Fact] | None) -> Iterator[dict[str, Any]]:
    """OpenNRE rows, labelled by alignment with `kb`, or with the truth if it is `None`."""
    known: dict[tuple[str, str], list[str]] = {}
    for fact in kb or []:
        known.setdefault((fact.head.name, fact.tail.name), []).append(fact.relation)
    for sentence in sentences:
        for head, tail in permutations(sentence.phrasing.slots, 2):
            h, t = _mention(sentence, head), _mention(sentence, tail)
            truth = sentence.phrasing.states.get((head, tail), "NA")
            for label in [truth] if kb is None else known.get((h["name"], t["name"]), ["NA"]):
                yield {
                    "text": sentence.text,
                    "h": h,
                    "t": t,
                    "relation": label,
                    "true_label": truth,
                }


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def write_demo(folder: str | Path) -> None:
    """Write the synthetic `train.jsonl`, `dev.jsonl`, `test.jsonl` and `kb.csv` into `folder`."""
    demo = generate_demo()
    for split, sentences in demo.sentences.items():
        rows = demo_rows(sentences, demo.kb if split == "train" else None)
        lines = (json.dumps(row, separators=(",", ":")) for row in rows)
        _write_lines(Path(folder, f"{split}.jsonl"), lines)
    facts = sorted(
        f"{head.name},{relation},{tail.name},{TYPES[head.kind]},{TYPES[tail.kind]}"
        for head, relation, tail in demo.kb
    )
    _write_lines(Path(folder, "kb.csv"), ["head,relation,tail,head_type,tail_type", *facts])
