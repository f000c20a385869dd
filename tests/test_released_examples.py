"""The examples of a release's manual and lessons still run, after the steps in the changelog.

tests/scripts/record_release.py recorded them. The manual's examples get small stand-ins for the
files, data sets and pretrained models that they name, and train very briefly.
"""

import ast
import json
import lzma
import re
import shlex
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest
from course import LESSONS, ROOT, SOLUTION, sitting
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from shortened import save_pretrained_models
from support import command

import ceta_nb as ceta
from ceta_nb.data.datasets.docred import Documents
from ceta_nb.data.review import Review
from ceta_nb.system.hardware import seeded
from ceta_nb.workflows import datasets

RECORDED = json.loads(lzma.decompress((ROOT / "tests/saved/examples-4b67a1c.json.xz").read_bytes()))
INSIDE = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))"  # a character of a call, or a bracket within it
STEPS = {  # the changelog's words for each step that an example needs, its pattern, and the edit
    '`Path("docs")`': ('"docs/"', 'Path("docs")'),
    'Add `context="sentence"`': (
        rf"(label_(?:distantly|shards)\((?:(?!context=){INSIDE})*?),?\s*\)",
        r'\1, context="sentence")',
    ),
    "`--context sentence` to `ceta label`": (
        r"ceta label (?!.*--context)",
        "ceta label --context sentence ",
    ),
    "also where a program runs it": (r'\["label", docs,', '["label", "--context=sentence", docs,'),
    "Keep some negative rows": (
        re.escape('eager = model.adapt(data.dev[data.dev.label_names() != "NA"], "ba-set")'),
        'kept = data.dev.label_names() != "NA"\n'
        "kept[kept.argmin()] = True  # the first NA row\n"
        'eager = model.adapt(data.dev[kept], "ba-set")',
    ),
}
NEEDS_MORE = re.compile(r"^import (ray|spacy)$|notebook_launcher", re.M)  # only imports are tried
COMMAND = re.compile(r"(?:^|tools/venv |--no.python )ceta (.+)", re.M)
FACT = ["head", "relation", "tail"]


def upgraded(code):
    for old, new in STEPS.values():
        code = re.sub(old, new, code)
    return code


def code_of(cells):
    """A lesson's code cells and solutions."""
    solved = ((cell, SOLUTION.fullmatch(cell["source"])) for cell in cells)
    return [s[1] if s else c["source"] for c, s in solved if s or c["cell_type"] == "code"]


def all_python():
    examples = [example for page in RECORDED["pages"].values() for example in page]
    manual = [example["code"] for example in examples if example["language"] == "python"]
    return manual + [code for cells in RECORDED["lessons"].values() for code in code_of(cells)]


@pytest.mark.parametrize("words", STEPS)
def test_a_step_is_in_the_changelog_and_some_example_needs_it(words):
    assert words in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    examples = [example["code"] for page in RECORDED["pages"].values() for example in page]
    assert any(re.search(STEPS[words][0], code) for code in [*examples, *all_python()])


def test_all_that_was_imported_is_still_there():
    nodes = (node for code in all_python() for node in ast.walk(ast.parse(upgraded(code))))
    lines = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    ours = [line for line in lines if "ceta_nb" in line]
    assert len(ours) > 20
    exec("\n".join(ours), {})


def test_every_setting_of_the_manual_is_still_taken():
    encoders = ["bilstm2", "bert-bilstm", "ngrams", "features"]
    tables = [ceta.explain_settings(encoder=encoder, method="ce") for encoder in encoders]
    assert set(RECORDED["settings"]) - set(pd.concat(tables)["setting"]) == {"members"}
    assert len(ceta.explain_settings(preset="best", members="ngrams, hidden-lstm"))


def save_files(data, texts, facts):
    """The files that the examples speak of."""
    for folder in ("docs", "corpora/kbp", "mine"):
        Path(folder).mkdir(parents=True)
    for name, text in texts.itertuples(index=False):
        Path(f"docs/{name}.txt").write_text(text, encoding="utf-8")
    for name in ("train.jsonl", "checked.csv", "mine.csv", "rows.csv", "corpora/kbp/train.csv"):
        data.train.save(name)
    data.dev.save("dev.jsonl")
    shutil.copy("dev.jsonl", "train.txt")
    rows = data.dev.to_frame()[["text", "head", "tail", "label"]]
    rows.drop(columns="label").to_csv("pairs.csv", index=False)
    rows = rows.rename(columns={"text": "Phrase"}).replace({"label": {"NA": "unrelated"}})
    rows.to_csv("mine/train.csv", index=False)
    for name in ("facts.csv", "gold.csv", "triples.csv"):
        facts.to_csv(name, index=False)
    facts[["head", "tail", "relation"]].to_csv("triples.txt", sep="\t", index=False, header=False)
    query = {"company": "urn:x:" + facts["head"].str.replace(" ", ""), "seat": "urn:x:seat"}
    query |= {"companyLabel": facts["head"], "seatLabel": facts["tail"].iloc[0]}
    pd.DataFrame(query).to_csv("query.csv", index=False)
    pd.DataFrame({"entity": facts["head"][:1], "alias": "Q"}).to_csv("aliases.csv", index=False)
    data.relations.to_csv("relations.csv", index=False)
    shutil.copy(ROOT / "tests/saved/answers-1.label-studio.json", "export.json")
    Review(data.train, "review.jsonl").decide(0, "NA")
    return rows.rename(columns={"label": "Gold"})


@pytest.fixture(scope="module")
def stand_ins(demo, demo_model, tmp_path_factory):
    """A folder to run in, the data set that answers to any name, and the examples' variables."""
    data = replace(demo, train=demo.train[:520], dev=demo.dev[:120], test=demo.test[:120])
    rows = data.train.to_frame().rename(columns={"label": "relation"})
    facts = rows.query("relation != 'NA'")[[*FACT, "head_type", "tail_type"]].drop_duplicates()
    said = rows.text.unique()
    texts = pd.DataFrame(
        [(f"d{at}", " ".join(said[at : at + 3])) for at in range(0, len(said), 3)],
        columns=["id", "text"],
    )
    names = rows[["head", "head_type"]].drop_duplicates().set_axis(["name", "type"], axis=1)
    listed = names.assign(alias=names["name"], document="d0")
    data = replace(data, documents={"test": Documents(texts[:1], facts, listed)})
    with chdir(folder := tmp_path_factory.mktemp("examples")), seeded(0):
        save_pretrained_models([*said, *data.relations.description], names.to_numpy())
        frame = save_files(data, texts, facts)
        demo_model.save("model")
    variables = {"ceta": ceta, "Path": Path, "data": data, "corpus": data.train, "frame": frame}
    return folder, data, variables | {"model": demo_model}


def examples_of(page):
    """A page's Python blocks, and the `ceta` commands of each shell block as lists of words."""
    setup = RECORDED["pages"]["docs/reference/index.md"] if "/reference/" in page else []
    for example in [*setup, *RECORDED["pages"][page]]:
        if example["language"] == "bash":
            lines = COMMAND.findall(upgraded(example["code"]))
            yield [shlex.split(line, comments=True) for line in lines]
        elif not NEEDS_MORE.search(example["code"]):
            yield upgraded(example["code"])


def is_kept_as_it_was(page):
    """Whether test_reference.py runs these very examples, and expects what they printed then."""
    today = (ROOT / "docs/reference/index.md").read_text(encoding="utf-8")
    blocks = (
        f"```python\n{upgraded(each['code'])}```"
        + bool(each["prints"]) * f"\n\n```text\n{each['prints']}```"
        for each in RECORDED["pages"][page]
    )
    return all(block in today for block in blocks)


PAGES = [p for p in RECORDED["pages"] if any(examples_of(p)) and not is_kept_as_it_was(p)]


def run_command(words, capsys):
    if words[0] == "suggest":  # it never overwrites, and another example's input has that name
        Path(words[-1]).unlink(missing_ok=True)
    status, printed = command(capsys, *words)
    assert status == 0, (words, printed)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(page, stand_ins, tmp_path, monkeypatch, capsys, own_answers):
    """Each block starts from the same files and trained model, and keeps the other variables."""
    (folder, data, given), variables = stand_ins, {}
    monkeypatch.setattr(datasets, "_NAMED", dict.fromkeys(datasets._NAMED, lambda: data))
    monkeypatch.setattr("ceta_nb.methods.joint.stages.passages_to_read", lambda size, most: 40)
    monkeypatch.setattr("ceta_nb.methods.collapse.FEWEST", 0)  # one epoch may find nothing
    for number, example in enumerate(examples_of(page)):
        monkeypatch.chdir(shutil.copytree(folder, tmp_path / str(number)))
        is_audit = "issues = ceta.find_label_issues(data.train)" in example  # needs a judge
        monkeypatch.setattr("ceta_nb.training.loop.MAX_EPOCHS", 12 if is_audit else 1)
        if isinstance(example, str):
            variables = given | variables | {"model": given["model"]}
            exec(example, variables)
            plt.close("all")
        else:
            for words in example:
                run_command(words, capsys)


def has_changed(path):
    then = [upgraded(code) for code in code_of(RECORDED["lessons"][path.stem])]
    return then != code_of(nbformat.read(path, 4).cells)


@pytest.mark.long
@pytest.mark.parametrize(
    "name", [p.stem for p in LESSONS if p.stem in RECORDED["lessons"] and has_changed(p)]
)
def test_a_lesson_runs_as_it_was(name, tmp_path):
    """test_lessons.py runs those whose code is still the same."""
    new = {"code": new_code_cell, "markdown": new_markdown_cell}
    cells = [new[cell["cell_type"]](upgraded(cell["source"])) for cell in RECORDED["lessons"][name]]
    with sitting(new_notebook(cells=cells), tmp_path) as student:
        student.run_all()
        assert {after for _, after in student.solve()} == {"✓ Right.\n"}
