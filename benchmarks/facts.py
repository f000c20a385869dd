"""Time `read_facts` on synthetic files of each form: python -m benchmarks.facts [FACTS]"""

import sys
import tempfile
import time
from pathlib import Path
from random import Random

import ceta_nb as ceta

EX, RDFS = "http://example.org/", "http://www.w3.org/2000/01/rdf-schema#"
FORMS = {  # the top of the file, a fact, and an entity's label
    "headerless.tsv": ("", "<Name_{0}>\t<r{1}>\t<Name_{2}>\n", ""),
    "query.csv": (
        "item,itemLabel,prop,propLabel,value,valueLabel\n",
        f"{EX}Q{{0}},Name {{0}},{EX}P{{1}},r{{1}},{EX}Q{{2}},Name {{2}}\n",
        "",
    ),
    "kb.nt": (
        "",
        f"<{EX}Q{{0}}> <{EX}r{{1}}> <{EX}Q{{2}}> .\n",
        f'<{EX}Q{{0}}> <{RDFS}label> "Name {{0}}"@en .\n',
    ),
    "kb.ttl": (
        f"@prefix : <{EX}> . @prefix rdfs: <{RDFS}> .\n",
        ":Q{0} :r{1} :Q{2} .\n",
        ':Q{0} rdfs:label "Name {0}"@en .\n',
    ),
}


def seconds_to_read(path: Path, facts: int) -> float:
    """Write a file with half as many entities as facts, and time one reading of it."""
    (top, fact, label), rng, entities = FORMS[path.name], Random(0), range(facts // 2)
    with path.open("w", encoding="utf-8") as file:
        file.write(top)
        for _ in range(facts):
            file.write(fact.format(rng.choice(entities), rng.randrange(50), rng.choice(entities)))
        file.writelines(map(label.format, entities))
    started = time.process_time()
    ceta.read_facts(path)
    return time.process_time() - started


def main(facts: int = 100_000) -> None:
    print(f"CPU seconds for {facts:,} and {10 * facts:,} synthetic facts")
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, name) for name in FORMS):
            _, usual, large = (seconds_to_read(path, size) for size in (1000, facts, 10 * facts))
            print(f"{path.name:16}{usual:6.1f}{large:7.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
