import json
import subprocess
import sys

import pandas as pd
import pytest
import typer

import ceta_nb as ceta
from ceta_nb.cli.app import app, main
from ceta_nb.cli.options import Reading
from ceta_nb.system.files import bundled

DEV = bundled("data/demo/dev.jsonl")
COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_evaluate_and_predict_agree_with_python(run):
    flags = "-o m --preset demo --epochs 4 --batch-size=32 --method ce"
    code, out, log = run("train", DEV, "--dev", DEV, *flags.split())
    assert "\r" not in log  # no progress bar outside a terminal
    assert code == 0 and "dev_f1" in out
    model, corpus = ceta.load("m"), ceta.read(DEV)
    assert [model.settings[key] for key in ("epochs", "batch_size", "method")] == [4, 32, "ce"]

    assert json.loads(run("evaluate", "m", DEV, "--json")[1])["f1"] == model.evaluate(corpus).f1 > 0
    assert "without 'NA'" in run("evaluate", "m", "demo", "--split", "dev")[1]

    assert run("predict", "m", DEV, "-o", "out.csv", "--probabilities")[0] == 0
    written, expected = pd.read_csv("out.csv", keep_default_na=False), model.predict(corpus)
    assert list(written.prediction) == list(expected.prediction)
    assert list(written["p:NA"]) == pytest.approx(list(model.predict_proba(corpus)["NA"]))
    printed = [json.loads(line) for line in run("predict", "m", DEV)[1].splitlines()]
    assert [row["prediction"] for row in printed] == list(expected.prediction)


@pytest.mark.long
def test_the_demo_prints_both_scores(run):
    code, out, _ = run("demo", "-q")
    plain, denoised = (float(line.split("F1 ")[1].split()[0]) for line in out.splitlines()[1:])
    assert code == 0 and "Synthetic" in out and denoised > plain > 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "missing.jsonl"], "missing.jsonl"),
        (["train", "nyt10k"], "nyt-10k"),
        (["train", "bad.jsonl"], "bad.jsonl, line 2"),
        (["train", "demo", "--epocs", "3"], "Did you mean 'epochs'"),
        (["train", "demo", "--epochs", "many"], "epochs must be"),
        (["train", "demo", "dev.jsonl"], "Unexpected argument 'dev.jsonl'"),
        (["train", "demo", "--out", "m"], "'out'"),
        (["compare", "demo", "--methods", "ce"], "--methods is not an option"),
        (["distil", ".", "demo", "-o", "m", "--progress"], "--progress is not an option"),
        (["audit", "demo", "-o", "a.csv", "--drop", "A.csv"], "named twice"),
        (["train", "demo", "-o", "bad.jsonl/model"], "Cannot write"),
        (["train", "demo", "-o", "."], "not a model's"),
        (["evaluate", ".", "demo"], "not a model folder"),
        (["evaluate", ".", "demo", "--split", "val"], "no split 'val'"),
        (["predict", ".", "demo", "-o", "out.doc"], "out.doc"),
    ],
    ids=str,
)
def test_a_mistake_is_one_line_and_status_2(run, tmp_path, arguments, message):
    (tmp_path / "bad.jsonl").write_text(DEV.read_text().splitlines()[0] + "\n{oops\n")
    code, _, error = run(*arguments)
    assert code == 2 and message in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["bad.jsonl"]


HEADER = "text,head,tail,head_start,head_end,label\n"
MET, LEFT = "Ada met Bo,Ada,Bo,0,3,met\n", "Ada left Bo,Ada,Bo,0,3,NA\n"
BAD_FILES = {
    "good.csv": HEADER + MET + LEFT,
    "empty.csv": "",
    "header.csv": HEADER,
    "one.csv": HEADER + MET + MET,
    "unseen.csv": HEADER + MET + MET.replace(",met", ",sued"),
    "range.csv": HEADER + MET + LEFT.replace("0,3", "0,99"),
    "blank.csv": HEADER + MET + LEFT + MET.replace(",met", ","),
    "long.csv": HEADER + "a" * 1_000_001,
    "deep.jsonl": '{"text": ' + "[" * 99 + "]" * 99 + "}",
    "code.jsonl": "{'text': open('ran', 'w')}",
    "fenced.json": '```json\n[{"text": "<e1>Ada</e1> met <e2>Bo</e2>"}]\n```\n',
    "cut/model.json": '{"format": "ceta_nb.mo',
    "newer/model.json": '{"format": "ceta_nb.model", "version": 99}',
    "splits/train.csv": HEADER + MET + LEFT,
}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train empty.csv", "empty.csv has no rows"),
        ("train good.csv --dev header.csv", "header.csv has no rows"),
        ("train one.csv", "at least two labels"),
        ("train good.csv --dev unseen.csv", "'sued' (unseen.csv, line 3)"),
        ("train range.csv", "range.csv, line 3: the span [0, 99)"),
        ("train blank.csv", "blank.csv, line 4: no label"),
        ("train long.csv", "long.csv, line 2: longer than 1,000,000"),
        ("train deep.jsonl", "deep.jsonl, line 1: nested more than 50"),
        ("train code.jsonl", "code.jsonl, line 1: neither JSON nor a Python literal"),
        ("train good.csv --negative none", "Did you mean 'NA'"),
        ("train good.csv --column text=Phrase", "no column 'Phrase'"),
        ("train splits --format tacred", "train.csv is not JSON"),
        ("train demo --format tacred", "demo is fixed"),
        ("evaluate cut good.csv", "cut is damaged"),
        ("predict newer good.csv -o out.csv", "Upgrade"),
        ("predict newer good.csv -o ./good.csv", "one of the inputs"),
        ("predict newer splits -o splits/train.csv", "one of the inputs"),
        ("inspect splits -o splits/train.csv", "one of the inputs"),
        ("audit splits --drop splits/train.csv", "one of the inputs"),
        ("train fenced.json", "fenced.json has a comment or a code fence above its JSON"),
    ],
)
def test_bad_input_is_refused_and_no_file_changes(run, tmp_path, line, message):
    for name, content in BAD_FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    code, _, error = run(*line.split())
    assert code == 2 and message in error and error.count("\n") == 1
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {p.relative_to(tmp_path).as_posix(): p.read_text() for p in files} == BAD_FILES


def test_a_negative_named_none_that_is_not_label_0_is_left_out_of_the_score(run, tmp_path):
    (tmp_path / "rel2id.json").write_text('{"met": 0, "None": 1, "unused": 2}')
    rows = ["Ada met Bo,Ada,Bo,0,3,0\n"] + ["Ada met Bo,Ada,Bo,0,3,1\n"] * 9
    for split in ("train", "test"):
        (tmp_path / f"{split}.csv").write_text(HEADER + "".join(rows))
    how = ["--preset=demo", "--method=ce", "--one-label=false", "--learning-rate=0.01"]
    code, out, _ = run("train", ".", "-o", "m", *how)  # with a rate named, it may learn nothing
    assert code == 0 and "3 labels, negative label 'None'" in out
    scores = json.loads(run("evaluate", "m", ".", "--json")[1])
    assert (scores["negative"], scores["f1"]) == ("None", 0)  # and not its accuracy of 0.9


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo", "graph", "lessons", "merge"}))
def test_every_command_that_reads_text_takes_an_encoding(run, name):
    assert "--encoding" in run(name, "--help")[1]


def test_rows_and_descriptions_are_read_in_the_encoding_given(run, tmp_path, demo_model):
    rows = HEADER + MET.replace("met", "épousé").replace("Ada", "Zoë") + LEFT
    (tmp_path / "rows.csv").write_text(rows, "cp1252")
    (tmp_path / "words.csv").write_text("relation,description\népousé,{head} é {tail}\n", "cp1252")
    demo_model.save("m")
    assert run("predict", "m", "rows.csv")[0] == 2
    assert '"head":"Zoë"' in run("predict", "m", "rows.csv", "--encoding", "cp1252")[1]
    assert run("describe", "rows.csv", "--encoding", "cp1252")[0] == 0
    assert list(pd.read_csv("relations.csv").relation) == ["épousé"]
    assert Reading(encoding="cp1252").relations("words.csv").names == ("épousé",)


def test_a_tilde_that_the_shell_left_is_the_home_folder(run, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert run("describe", "demo", "--output=~/words.csv")[0] == 0
    assert "exists" in run("describe", "demo", "--output=~/words.csv")[2]
    assert (tmp_path / "home/words.csv").is_file()


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_heavy_packages_load_only_when_needed():
    assert not imported_by("import ceta_nb, ceta_nb.cli.app") & {"torch", "pandas", "numpy"}
    training = imported_by("import ceta_nb; ceta_nb.fit; ceta_nb.load_dataset('demo')")
    assert "torch" in training
    assert not training & {"nbdev", "IPython", "ipywidgets", "matplotlib", "pooch", "transformers"}
