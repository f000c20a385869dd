"""Record the checkpoints and reviews that release 4b67a1c made of annotated files.

    PYTHONPATH=CHECKOUT python tests/scripts/record_annotated.py

The files are synthetic, from the model-written sentences below. It never replaces the archive.
"""

import json
import re
import shutil
import sys
import tempfile
import warnings
from contextlib import chdir, suppress
from pathlib import Path

import ceta_nb as ceta
from ceta_nb.data.review import Review

ARCHIVE = Path(__file__).parents[1] / "saved/annotated-4b67a1c"
CHEMICALS = {"velorin": "C1", "quexol": "C2", "dravamide": "C3", "ostril": "-1"}
DISEASES = {"tremor": "D1", "rash": "D2", "itch and fever": "D5|D3", "nausea": "D4"}
NAME = re.compile("|".join([*CHEMICALS, *DISEASES]), re.IGNORECASE)
ABSTRACTS = [  # a title, its abstract, and relations between the numbers of its mentions
    ("Ostril and quexol were compared.", "Neither brought on tremor, and ostril cost less.", []),
    (
        "Velorin was given for a month to patients who later had tremor.",
        "Velorin was stopped. Some had itch and fever after quexol, and tremor stayed.",
        [(0, 1), (2, 1), (4, 3)],
    ),
    (
        "Dravamide in very large doses brings on nausea.",
        "Dravamide also caused rash in two of those on ostril. The nausea passed.",
        [(0, 1), (2, 3)],
    ),
    ("Rash followed quexol, but", "not velorin.", [(1, 0)]),
]
KEYWORDS = {
    "preset": "demo", "precision": "fp32", "epochs": 3, "batch_size": 32, "hidden_size": 2,
    "word_size": 2, "position_size": 1, "type_size": 1, "classifier_size": 0,
}  # fmt: skip


def marks(text):
    """Each name's start, end, spelling, type and identifier."""
    for found in NAME.finditer(text):
        kind = "Chemical" if (name := found[0].lower()) in CHEMICALS else "Disease"
        yield *found.span(), found[0], kind, (CHEMICALS | DISEASES)[name]


def pubtator(number, title, abstract, related):
    found = list(marks(f"{title} {abstract}"))
    ends = dict.fromkeys((found[h][4], found[t][4][:2]) for h, t in related)
    lines = ["\t".join(map(str, (number, *mark))) for mark in found]
    lines += [f"{number}\tCID\t{head}\t{tail}" for head, tail in ends]
    return "\n".join([f"{number}|t|{title}", f"{number}|a|{abstract}", *lines, "", ""])


def bioc(number, text, related, by_mentions):
    found = list(marks(text))
    annotations = [
        {"id": str(n), "text": name, "infons": {"type": kind, "identifier": key}}
        | {"locations": [{"offset": start, "length": end - start}]}
        for n, (start, end, name, kind, key) in enumerate(found)
    ]
    relations = [
        {"infons": {"type": "CID"}, "nodes": [{"refid": str(h)}, {"refid": str(t)}]}
        if by_mentions
        else {"infons": {"type": "CID", "Chemical": found[h][4], "Disease": found[t][4][:2]}}
        for h, t in related
    ]
    passage = {"offset": 0, "infons": {}, "text": text, "annotations": annotations}
    return {"id": str(number), "passages": [passage], "relations": relations}


def docred(title, abstract, related):
    entities, names = {}, []
    sentences = [re.findall(r"itch and fever|\w+|\S", text) for text in (title, abstract)]
    for number, tokens in enumerate(sentences):
        for at, token in enumerate(tokens):
            for *_, kind, _ in marks(token):
                mention = {"name": token, "sent_id": number, "pos": [at, at + 1], "type": kind}
                entities.setdefault(token.lower(), []).append(mention)
                names.append(list(entities).index(token.lower()))
    labels = [
        {"h": h, "t": t, "r": "CID"} for h, t in sorted({(names[h], names[t]) for h, t in related})
    ]
    return {"title": title, "sents": sentences, "vertexSet": [*entities.values()], "labels": labels}


def brat(path, text, related):
    lines = [f"T{n}\t{kind} {a} {b}\t{name}" for n, (a, b, name, kind, _) in enumerate(marks(text))]
    lines += [f"R{n}\tCID Arg1:T{h} Arg2:T{t}" for n, (h, t) in enumerate(related)]
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".txt").write_text(text, encoding="utf-8")
    path.with_suffix(".ann").write_text("\n".join(lines), encoding="utf-8")


def save_inputs():
    texts = [(f"{title} {abstract}", related) for title, abstract, related in ABSTRACTS]
    files = {
        "abstracts.pubtator": "".join(pubtator(n, *each) for n, each in enumerate(ABSTRACTS, 1)),
        "docred.json": json.dumps([docred(*each) for each in ABSTRACTS]),
    }
    for name in ("concepts", "mentions"):
        documents = [bioc(n, *each, name == "mentions") for n, each in enumerate(texts, 1)]
        files[f"{name}.bioc.json"] = json.dumps({"documents": documents})
    for name, content in files.items():
        Path(name).write_text(content, encoding="utf-8")
    for number, each in enumerate(texts):
        brat(Path("brat", str(number)), *each)
    long = " ".join(f"Dr. Vane gave quexol, and case {n} had rash." for n in range(159))
    brat(Path("long-brat", "0"), long, [(n, n + 1) for n in range(0, 318, 6)])
    return [*files, "brat", "long-brat"]


def stop_after_one(history):
    raise KeyboardInterrupt


def save_run(name, rows, dev):
    """An unfinished checkpoint, and the losses and scores that the whole run has."""
    ceta.fit(rows, dev, progress=False, **KEYWORDS).history.to_csv(f"{name}.csv", index=False)
    with suppress(KeyboardInterrupt):
        stopping = {"checkpoint": f"{name}.checkpoint", "on_epoch": stop_after_one}
        ceta.fit(rows, dev, progress=False, **stopping, **KEYWORDS)


def save_reviews():
    def review(name, decisions):
        """Each decision is about the starts of a head and a tail in an abstract."""
        rows = ceta.read(name)
        kept = Review(rows, f"{name}.review.jsonl")
        places = [
            (r.text, (r.head_start, r.head_end), (r.tail_start, r.tail_end))
            for r in rows.to_frame().itertuples()
        ]
        for (number, head, tail), label in decisions.items():
            text = " ".join(ABSTRACTS[number][:2])
            spans = [mark[:2] for mark in marks(text)]
            row = places.index((text, spans[head], spans[tail]))
            kept.decide(row, label) if label else kept.doubt([row])

    review("mentions.bioc.json", {
        (1, 0, 1): "None", (1, 2, 1): "CID", (1, 4, 3): "None", (1, 4, 5): "CID", (1, 1, 5): "CID",
        (2, 0, 1): "None", (2, 2, 3): None, (2, 4, 3): "None", (2, 4, 1): "None", (3, 2, 0): "CID",
    })  # fmt: skip
    rows = ceta.read("long-brat")
    Review(rows, "long-brat.review.jsonl").decide_all({0: "None", len(rows) - 2: "CID"})


if __name__ == "__main__":
    if ARCHIVE.with_suffix(".tar.xz").exists():
        sys.exit("These files have been recorded already.")
    warnings.simplefilter("ignore", ceta.CetaWarning)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in save_inputs():
            save_run(name, rows := ceta.read(name), rows)
        save_run("part", (rows := ceta.read("abstracts.pubtator"))[5:], rows[:20])
        save_reviews()
        Path("keywords.json").write_text(json.dumps(KEYWORDS), encoding="utf-8")
        shutil.make_archive(str(ARCHIVE), "xztar", scratch)
