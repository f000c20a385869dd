"""Model-written phrasings, filled with entities of which they are true.

Each line of `data/demo/phrasings.txt` is a sentence with slots, followed by the facts that it
states. A slot's letter gives its kind, and every other ordered pair of slots is `NA`:

    {P}, who lives in {T}, gave a lecture in {U}. | P lives_in T

The stated facts are matched against the world, which makes the sentence true. A free slot often
goes to an entity that is related to one already there. Those coincidences become false positives.
"""

import re
from random import Random
from typing import NamedTuple

from ceta_nb.errors import CetaError
from ceta_nb.system.files import bundled

from .world import RELATIONS, Entity, World, by_fame

_KINDS = {
    slot: kind
    for kind, slots in {"person": "PQS", "town": "TUV", "region": "RX", "firm": "OM"}.items()
    for slot in slots
}


class Phrasing(NamedTuple):
    """A sentence with slots, and the relation that it states for each (head, tail) of slots."""

    template: str
    slots: list[str]
    states: dict[tuple[str, str], str]


def parse_phrasing(line: str) -> Phrasing:
    """The phrasing on one line of `phrasings.txt`."""
    template, _, facts = line.partition(" | ")
    slots = re.findall(r"\{([A-Z])\}", template)
    if len(set(slots) & set(_KINDS)) < max(2, len(slots)):
        raise CetaError(f"{line!r} needs two or more of the slots {''.join(_KINDS)}, each once.")
    states: dict[tuple[str, str], str] = {}
    for fact in facts.split(",") if facts else []:
        match fact.split():
            case [head, relation, tail] if (
                {head, tail} <= set(slots)
                and RELATIONS.get(relation) == (_KINDS[head], _KINDS[tail])
                and (head, tail) not in states
            ):
                states[head, tail] = relation
            case _:
                raise CetaError(f"{line!r} cannot state {fact.strip()!r}.")
    return Phrasing(template, slots, states)


def read_phrasings() -> list[Phrasing]:
    """The bundled phrasings, in the order of their file."""
    lines = bundled("data/demo/phrasings.txt").read_text(encoding="utf-8").splitlines()
    return [parse_phrasing(line) for line in lines if line.strip() and not line.startswith("#")]


_RELATED_CHANCE = 0.5
_ATTEMPTS = 1000


def _match_facts(phrasing: Phrasing, world: World, rng: Random) -> dict[str, Entity] | None:
    """Entities for the slots of the stated facts, or `None` at a dead end."""
    cast: dict[str, Entity] = {}

    def fits(slot: str, entity: Entity) -> bool:
        return cast[slot] == entity if slot in cast else entity not in cast.values()

    for (head, tail), relation in phrasing.states.items():
        facts = [
            fact
            for fact in world.facts
            if fact.relation == relation and fits(head, fact.head) and fits(tail, fact.tail)
        ]
        if not facts:
            return None
        cast[head], _, cast[tail] = rng.choices(facts, [fact.head.fame for fact in facts])[0]
    return cast


def _fill_freely(kind: str, present: list[Entity], world: World, rng: Random) -> Entity:
    """A further entity for a sentence, often one related to those `present`."""
    names = {entity.name for entity in present}
    others = [entity for entity in world.entities[kind] if entity.name not in names]
    near = {fact.tail.name for fact in world.facts if fact.head.name in names}
    near |= {fact.head.name for fact in world.facts if fact.tail.name in names}
    related = [entity for entity in others if entity.name in near]
    return by_fame(related if related and rng.random() < _RELATED_CHANCE else others, rng)


def _cast(phrasing: Phrasing, world: World, rng: Random) -> dict[str, Entity]:
    for _ in range(_ATTEMPTS):
        if (cast := _match_facts(phrasing, world, rng)) is not None:
            for slot in phrasing.slots:
                if slot not in cast:
                    cast[slot] = _fill_freely(_KINDS[slot], list(cast.values()), world, rng)
            return cast
    raise CetaError(f"Found no entities of which {phrasing.template!r} is true.")


_DATES = {
    "{day}": "[Monday/Tuesday/Wednesday/Thursday/Friday/Saturday/Sunday]",
    "{month}": "[January/March/April/June/July/September/October/December]",
}


class Sentence(NamedTuple):
    """A filled phrasing: the entity in each slot, and the character at which its name starts."""

    text: str
    phrasing: Phrasing
    cast: dict[str, Entity]
    starts: dict[str, int]


def write_sentence(phrasing: Phrasing, world: World, rng: Random) -> Sentence:
    """A sentence in this phrasing that is true of `world`."""
    cast, text = _cast(phrasing, world, rng), phrasing.template
    for placeholder, choices in _DATES.items():
        text = text.replace(placeholder, choices)
    text = re.sub(r"\{(\w):(\w+)/(\w+)\}", lambda m: m[3] if cast[m[1]].female else m[2], text)
    text = re.sub(r"\{(\w)\.trade\}", lambda m: cast[m[1]].trade, text)
    text = re.sub(r"\[(.+?)\]", lambda m: rng.choice(m[1].split("/")), text)
    starts = {}
    for slot in phrasing.slots:  # left to right, so earlier positions stay put
        starts[slot] = text.index(f"{{{slot}}}")
        text = text.replace(f"{{{slot}}}", cast[slot].name)
    return Sentence(text, phrasing, cast, starts)
