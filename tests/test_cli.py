import json
import subprocess
import sys

import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.files import bundled

DEV = bundled("data/demo/dev.jsonl")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_evaluate_and_predict_agree_with_python(run):
    code, out, _ = run(
        "train",
        DEV,
        "--dev",
        DEV,
        "-o",
        "m",
        "--preset",
        "demo",
        "--epochs",
        4,
        "--batch-size=32",
        "--method",
        "ce",
        "-q",
    )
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


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_heavy_packages_load_only_when_needed():
    assert not imported_by("import ceta_nb, ceta_nb.cli.app") & {"torch", "pandas", "numpy"}
    training = imported_by("import ceta_nb; ceta_nb.fit; ceta_nb.load_dataset('demo')")
    assert "torch" in training
    assert not training & {"nbdev", "IPython", "ipywidgets", "matplotlib", "pooch", "transformers"}
