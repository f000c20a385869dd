"""BioCreative V CDR (Li et al. 2016) as a user's task: raw abstracts, and half of their facts."""

from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from ceta_nb.data.datasets.docred import Documents, with_half_the_facts
from ceta_nb.data.datasets.download import Origin, Source, fetch

_FOLDER = (
    "https://raw.githubusercontent.com/cryptoradon/biomedRelExt/"
    "e42e94570138158963ae4696298bf09232071740/CDR_Data/CDR.Corpus.v010516"
)
_CHECKSUMS = {
    "Training": "fb00f93b06ca946dac9d909245679493a22ff742c70df2448c4bab2ab1a5140d",
    "Development": "9e18d8e700168887a7919e62f67ac2ce2357e3f409a48ee992906abdd80fe3e5",
    "Test": "a3c48d5f35bdfce20c2371778abedc9fd24d1da092207072e5181ad53c8d0e2f",
}
_NAMES = {part: f"CDR_{part}Set.PubTator.txt" for part in _CHECKSUMS}
CDR = Source(
    "cdr",
    "BioCreative V CDR (Li et al. 2016) is in the public domain.",
    {name: Origin(f"{_FOLDER}/{name}", _CHECKSUMS[part]) for part, name in _NAMES.items()},
)
RELATIONS = {"induces": "{head} causes {tail}."}


def annotated_file(part: str) -> Path:
    return fetch(CDR)[_NAMES[part]]


def _tables(part: str, count: int) -> tuple[pd.DataFrame, pd.DataFrame, list[list[str]]]:
    """The texts, mentions and facts of the first abstracts of a file."""
    texts, mentions, facts = [], [], []
    for record in annotated_file(part).read_text(encoding="utf-8").strip().split("\n\n")[:count]:
        title, abstract, *rows = record.strip().split("\n")
        document = title.split("|")[0]
        texts.append((document, " ".join(line.split("|", 2)[2] for line in (title, abstract))))
        for cells in (row.split("\t") for row in rows):
            if cells[1] == "CID":
                facts.append([document, *cells[2:4]])
            else:
                mentions.append((document, int(cells[1]), int(cells[2]), *cells[3:6]))
    columns = ["document", "start", "end", "alias", "type", "id"]
    return (
        pd.DataFrame(texts, columns=["id", "text"]),
        pd.DataFrame(mentions, columns=columns),
        facts,
    )


def mentions(split: str) -> pd.DataFrame:
    """Every mention that people marked in dev or test."""
    return _tables(*_PARTS[split])[1]


_PARTS = {"train": ("Training", 500), "dev": ("Development", 100), "test": ("Test", 500)}


def _documents(split: str) -> Documents:
    """An entity is named by its commonest spelling in the split."""
    texts, marked, facts = _tables(*_PARTS[split])
    marked = marked.assign(id=marked["id"].str.split("|")).explode("id").query("id != '-1'")
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, alias in zip(marked["id"], marked["alias"], strict=True):
        spellings[key][alias] += 1
    name = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    rows = [
        (document, name[h], "induces", name[t], "Chemical", "Disease") for document, h, t in facts
    ]
    columns = ["document", "head", "relation", "tail", "head_type", "tail_type"]
    names = marked.assign(name=marked["id"].map(name))[["document", "name", "type", "alias"]]
    return Documents(texts, pd.DataFrame(rows, columns=columns), names.drop_duplicates())


def cdr() -> dict[str, Documents]:
    splits = {split: _documents(split) for split in _PARTS}
    return splits | {"train": with_half_the_facts(splits["train"])}
