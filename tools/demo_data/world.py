"""The people, places and companies of the synthetic demo corpus, and the facts that link them.

Names are built from one stream of stems that never repeats, so two worlds share no entity. The
entity of rank r has fame 1 / (r + 5), a Zipf law with a flattened top, so a model can memorise the
famous names. Many people live where they were born, and founders often work for their own company,
so one pair can hold several relations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

TYPES = {"person": "PERSON", "town": "LOCATION", "region": "LOCATION", "firm": "ORGANIZATION"}
RELATIONS = {
    "based_in": ("firm", "town"),
    "born_in": ("person", "town"),
    "child_of": ("person", "person"),
    "died_in": ("person", "town"),
    "founded": ("person", "firm"),
    "lives_in": ("person", "town"),
    "located_in": ("town", "region"),
    "works_for": ("person", "firm"),
}


class Entity(NamedTuple):
    """Something with a name. `fame` is how often it is written about, relative to its kind."""

    name: str
    kind: str
    fame: float
    female: bool = False
    trade: str = ""


class Fact(NamedTuple):
    """One true statement: `head` stands in `relation` to `tail`."""

    head: Entity
    relation: str
    tail: Entity


@dataclass(frozen=True)
class World:
    """The entities of each kind, and every fact about them."""

    entities: dict[str, list[Entity]]
    facts: list[Fact]


_ONSETS = "B Br C D Dr F G Gr H J K L M N P R S St T Th Tr V W Z"
_MIDDLES = "ald alv and arl arn arv eld elm elv emb end erl esk ind irn old olm orv osk oth"
_ENDINGS = {
    "person": "ak ard ek ic ier ini o ow sen son",
    "town": "bridge by combe ford haven holm mere mouth stead wick",
    "region": "adia land mark onia shire",
    "firm": "ex ia is on um",
}
_MEN = "Anton Bram Caspar Dario Emil Florian Goran Hugo Idris Joren Kofi Lucan Milo Nuno Osric Ravi"
_WOMEN = "Ada Brisa Clea Dagny Edda Farah Greta Hana Ilse Juna Keiko Liora Maren Nadia Oona Petra"
_BUSINESSES = (
    "Bank Brewery Engineering Foods Foundry Freight Glassworks Mills Motors Press Textiles"
)
_TRADES = "bookkeeper carpenter chemist clerk designer driver mechanic surveyor translator welder"


def name_stems(rng: Random) -> Iterator[str]:
    """Invented beginnings of names, in random order, each once."""
    stems = [
        onset + middle + link
        for onset in _ONSETS.split()
        for middle in _MIDDLES.split()
        for link in ("", "er", "en")
    ]
    return iter(rng.sample(stems, len(stems)))


def _entity(kind: str, rank: int, stem: str, rng: Random) -> Entity:
    name, fame = stem + rng.choice(_ENDINGS[kind].split()), 1 / (rank + 5)
    if kind == "person":
        female = rng.random() < 0.5
        given = rng.choice((_WOMEN if female else _MEN).split())
        return Entity(f"{given} {name}", kind, fame, female, rng.choice(_TRADES.split()))
    if kind == "firm":
        name += " " + rng.choice(_BUSINESSES.split())
    return Entity(name, kind, fame)


def by_fame(entities: Sequence[Entity], rng: Random) -> Entity:
    """One of `entities`, drawn in proportion to its fame."""
    return rng.choices(entities, [entity.fame for entity in entities])[0]


def _facts(entities: dict[str, list[Entity]], rng: Random) -> Iterator[Fact]:
    people, towns, firms = entities["person"], entities["town"], entities["firm"]

    def same_or_any(same: Entity, chance: float) -> Entity:
        return same if rng.random() < chance else by_fame(entities[same.kind], rng)

    for town in towns:
        yield Fact(town, "located_in", by_fame(entities["region"], rng))
    own_firm: dict[Entity, Entity] = {}
    for firm in firms:
        yield Fact(firm, "based_in", by_fame(towns, rng))
        for founder in dict.fromkeys(by_fame(people, rng) for _ in range(rng.choice((1, 2)))):
            own_firm[founder] = firm
            yield Fact(founder, "founded", firm)
    eldest_first = rng.sample(people, len(people))
    for position, person in enumerate(eldest_first):
        birthplace = by_fame(towns, rng)
        home = same_or_any(birthplace, 0.3)
        yield Fact(person, "born_in", birthplace)
        yield Fact(person, "lives_in", home)
        if rng.random() < 0.5:
            yield Fact(person, "died_in", same_or_any(home, 0.4))
        if rng.random() < 0.8:
            employer = same_or_any(own_firm.get(person) or by_fame(firms, rng), 0.4)
            yield Fact(person, "works_for", employer)
        if position and rng.random() < 0.6:
            yield Fact(person, "child_of", rng.choice(eldest_first[:position]))


def invent_world(people: int, stems: Iterator[str], rng: Random) -> World:
    """A world of so many people, with towns, regions and companies in proportion."""
    sizes = {"person": people, "town": people // 3, "region": people // 20, "firm": people // 3}
    entities = {
        kind: [_entity(kind, rank, next(stems), rng) for rank in range(size)]
        for kind, size in sizes.items()
    }
    return World(entities, list(_facts(entities, rng)))
