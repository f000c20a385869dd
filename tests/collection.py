"""A small synthetic collection, its facts and a cheap model, for the tests of shards."""

import pandas as pd

import ceta_nb as ceta

PEOPLE = ["Ada Quill", "Tomas Reil", "Ilse Varn", "O'Hara; Drop"]
TOWNS = ["Velmora", "Tolmouth", "Orrin"]
FACTS = pd.DataFrame(
    [(person, "born_in", TOWNS[i % 3], "PER", "LOC") for i, person in enumerate(PEOPLE)],
    columns=["head", "relation", "tail", "head_type", "tail_type"],
)


def text(number):
    """Some repeat a sentence on one line, some name a pair twice in one, and some name none."""
    person, town = PEOPLE[number % 4], TOWNS[number % 4 % 3]
    born = f"{person} was born in {town}. "
    return [
        born * 2,
        f"{person} was born in {town}, and {person} lives in {town}.\n\n{born}",
        f"On day {number}, {town} was the birthplace of {person}.",
        f"{born}{person} visited {TOWNS[number % 3]}.",
        "Nothing happened.",
    ][number % 5]


def write_collection(folder, count=18):
    (folder / "docs").mkdir()
    for number in range(count):
        (folder / f"docs/{number:02}.txt").write_text(text(number), "utf-8")
    FACTS.to_csv(folder / "facts.csv", index=False)


def cheap_model():
    corpus = ceta.label_distantly([*map(text, range(60))], FACTS, context="sentence")
    return ceta.fit(corpus, method="logistic", progress=False)


def assert_same(found, wanted):
    """The same triples in the same order, apart from the column that only shards have."""
    assert len(wanted)
    found, wanted = (t.drop(columns="sentence_start", errors="ignore") for t in (found, wanted))
    found = found.astype(wanted.dtypes)
    pd.testing.assert_frame_equal(found, wanted, atol=1e-6)
