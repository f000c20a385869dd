"""Record what a release saves and shows, for the tests that hold later releases to it.

    PYTHONPATH=CHECKOUT python tests/scripts/record_release.py COMMIT files|examples

It runs against the release itself, and writes one new file in tests/saved/. It never replaces one.
"""

import json
import lzma
import re
import shutil
import sys
import tempfile
import textwrap
import warnings
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import torch
import transformers

import ceta_nb as ceta
from ceta_nb.methods.teaching.tuning import Tuning

SAVED, CHECKOUT = Path(__file__).parents[1] / "saved", Path(ceta.__file__).parents[1]
BLOCK = re.compile(r"^ *```(python|bash)\n(.*?)^ *```(?:\s*```text\n(.*?)```)?", re.S | re.M)


def examples():
    """Each page's examples, with what they print, and each lesson's code cells and solutions."""
    pages = {}
    for path in sorted([CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")]):
        if found := BLOCK.findall(path.read_text(encoding="utf-8")):
            pages[path.relative_to(CHECKOUT).as_posix()] = [
                {"language": language, "code": textwrap.dedent(code), "prints": prints}
                for language, code, prints in found
            ]
    lessons = {}
    for path in sorted(CHECKOUT.glob("nbs/lessons/*.ipynb")):
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        sources = [(cell["cell_type"], "".join(cell["source"])) for cell in cells]
        lessons[path.stem] = [
            {"cell_type": kind, "source": source}
            for kind, source in sources
            if kind == "code" or source.startswith("<details><summary>Solution")
        ]
    settings = (CHECKOUT / "docs/settings.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[^|]+) \|", settings, re.M)
    named = sorted({name for row in rows for name in re.findall(r"`(\w+)`", row)})
    return {"pages": pages, "lessons": lessons, "settings": named}


TINY = {"hidden_size": 2, "epochs": 3, "batch_size": 32}
WORDS = TINY | {"word_size": 2, "position_size": 1, "type_size": 1, "vectors": None}
TAUGHT = TINY | {
    "preset": "best", "relations": "relations.csv", "pretrained": "reader", "questions": 96,
    "threshold": 0.3, "checkpoint_steps": 3,
}  # fmt: skip
RUNS = {
    "averaged": WORDS | {"rows": "typed.jsonl", "preset": "laptop", "classifier_size": 0},
    "several": TINY | {"rows": "typed.jsonl", "encoder": "ngrams", "multi_label": True},
    "document": TINY | {"rows": "documents.parquet", "pretrained": "reader", "batch_size": 4},
    "taught": TAUGHT | {"rows": "typed.jsonl", "members": "ngrams, teacher", "checked": "reviewed"},
    "taught-alone": TAUGHT | {"rows": "typed.jsonl", "members": "teacher"},
    "taught-document": TAUGHT | {"rows": "documents.parquet", "batch_size": 4},
}


def save_reader(texts):
    """An entailment model with random weights, which knows the words of these texts."""
    words = sorted({word for text in texts for word in re.findall(r"\w+|\S", text.lower())})
    vocabulary = dict(zip(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words], count()))
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), hidden_size=4, num_hidden_layers=2, num_attention_heads=1,
        intermediate_size=4, initializer_range=0.3,
        id2label={0: "contradiction", 1: "entailment", 2: "neutral"},
    )  # fmt: skip
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained("reader")
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained("reader")


def save_inputs():
    demo, kept = ceta.load_dataset("demo"), ["NA", "born_in", "works_for"]
    rows = demo.train[demo.train.to_frame().label.isin(kept)][:520]
    rows.save("typed.jsonl")
    demo.relations[demo.relations.relation.isin(kept)].to_csv("relations.csv", index=False)
    table = rows.to_frame()
    facts = table[table.label != "NA"].rename(columns={"label": "relation"})
    facts = facts[["head", "relation", "tail", "head_type", "tail_type"]]
    sentences = list(table.text.unique())
    texts = [" ".join(sentences[start : start + 4]) for start in range(0, len(sentences), 4)]
    ceta.label_distantly(texts, facts, context="document", tagger=False).save("documents.parquet")
    save_reader([*sentences, *demo.relations.description])


def stop_half_way(history):
    if len(history) == 2:
        raise KeyboardInterrupt


def stop_in_tuning(steps, forward=Tuning.forward):
    def stopping(*arguments):
        if next(steps) == 3:
            raise KeyboardInterrupt
        return forward(*arguments)

    return patch.object(Tuning, "forward", stopping)


def save_files():
    """For each run a model, its predictions and an unfinished checkpoint. Then two run files.

    A teacher is stopped while it is tuned, so its checkpoint's folder has its answers too.
    """
    save_inputs()
    runs = {name: {"preset": "demo", "precision": "fp32"} | run for name, run in RUNS.items()}
    for name, run in runs.items():
        keywords = run | {"progress": False}
        rows = ceta.read(keywords.pop("rows"))
        model = ceta.fit(rows, rows[:40], checkpoint=f"{name}/whole", **keywords)
        model.save(f"{name}/model")
        model.predict_proba(rows[:12]).to_csv(f"{name}/chances.csv", index=False)
        shutil.rmtree(f"{name}/whole")
        shutil.rmtree("cache", ignore_errors=True)
        keywords |= {} if "relations" in run else {"on_epoch": stop_half_way}
        with suppress(KeyboardInterrupt), stop_in_tuning(count()):
            ceta.fit(rows, rows[:40], checkpoint=f"{name}/checkpoint", **keywords)
    rows = ceta.read("typed.jsonl")
    systems = {name: dict(runs[name]) for name in ("averaged", "taught")}
    for system in systems.values():
        del system["rows"]
        system.pop("checkpoint_steps", None)
    data = ceta.Dataset("rows", rows, rows[:40], rows[:40])
    ceta.compare(data, systems, seeds=1, folder="runs", progress=False)
    shutil.rmtree("cache")
    Path("runs.json").write_text(json.dumps(runs), encoding="utf-8")
    Path("systems.json").write_text(json.dumps(systems), encoding="utf-8")


if __name__ == "__main__":
    commit, what = sys.argv[1:]
    warnings.simplefilter("ignore", ceta.CetaWarning)
    if what == "examples":
        with lzma.open(SAVED / f"examples-{commit}.json.xz", "xt") as file:
            json.dump(examples(), file)
    elif (SAVED / f"files-{commit}.tar.xz").exists():
        sys.exit(f"The files of {commit} have been recorded already.")
    else:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            with patch("pooch.os_cache", lambda name: Path("cache")):
                save_files()
            shutil.make_archive(str(SAVED / f"files-{commit}"), "xztar", scratch)
