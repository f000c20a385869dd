import importlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import TINY_BERT, quick_fit

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.methods.plain import Plain
from ceta_nb.methods.recipes import resolve
from ceta_nb.workflows.comparisons import own_code, runs
from ceta_nb.workflows.comparisons.store import Shelf
from ceta_nb.workflows.comparisons.systems import choose_baselines, plan_systems

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")
QUICK = {"preset": "demo", "epochs": 1, "progress": False}


@pytest.fixture(scope="module")
def data(demo):
    return ceta.Dataset("slice", demo.train[:200], demo.dev[:100], demo.test[:100])


@pytest.fixture
def fits(monkeypatch):
    """The keywords of each call that `compare` makes to `fit`."""
    calls = []

    def fit(train, dev, **keywords):
        calls.append(keywords | {"train": train})
        return ceta.fit(train, dev, **keywords)

    monkeypatch.setattr(runs, "fit", fit)
    return calls


def compare(data, methods="ce", seeds=1, **options):
    return ceta.compare(data, methods, seeds=seeds, **{"encoders": "cnn"} | QUICK | options)


def test_a_run_scores_what_fit_and_evaluate_give(data):
    settings = {"method": "ce", "encoder": "cnn", "epochs": 8, "batch_size": 16}
    model = quick_fit(data.train, data.dev, seed=7, **settings)
    result, scores = (
        ceta.compare(data, {"A": settings}, seeds=[7], **QUICK),
        model.evaluate(data.test),
    )
    row = result.table.loc["A"]
    assert (row.precision, row.recall, row.f1) == (scores.precision, scores.recall, scores.f1)
    assert scores.f1 > 0 and (row.f1_low, row.f1_high) == pytest.approx(scores.interval)
    assert row.dev_f1 == model.evaluate(data.dev).f1


def test_every_combination_runs_and_nothing_is_written(data, tmp_path, monkeypatch, fits):
    monkeypatch.chdir(tmp_path)
    result = compare(data, ["ce", "ceta"], 2, encoders=["cnn", "pcnn"], beta=1)
    assert len(result.runs.drop_duplicates(["method", "encoder", "seed"])) == len(fits) == 8
    assert {(call["method"], call.get("beta")) for call in fits} == {("ce", None), ("ceta", 1)}
    assert list(result.table.baseline) == ["ce / cnn"] * 2 + ["ce / pcnn"] * 2
    assert not list(tmp_path.iterdir())


def test_tuning_never_touches_test_and_dev_is_optional(data):
    row = compare(replace(data, test="not a corpus"), split="dev", epochs=8, batch_size=16).runs
    assert row.f1[0] == row.dev_f1[0] > 0
    assert compare(replace(data, dev=None)).table.dev_f1.isna().all()


# ---- Which systems run ----


def planned(methods, encoders=None, **shared):
    return {system.name: system for system in plan_systems(methods, encoders, "demo", shared)}


def test_own_keywords_beat_shared_ones_and_an_own_encoder_runs_once():
    methods = {"CE": {}, "mine": {"beta": 3, "encoder": "bilstm", "preset": "laptop"}, "ceta": {}}
    systems = planned(methods, ["cnn", TINY_BERT], beta=2, markers=True)
    settings = {name: system.recipe.describe() for name, system in systems.items()}
    assert len(systems) == 5 and settings["CE / cnn"]["method"] == "ce"
    assert (settings["mine"]["beta"], settings["mine"]["preset"]) == (3, "laptop")
    assert (settings["ceta / cnn"]["beta"], settings[f"CE / {TINY_BERT}"]["markers"]) == (2, True)


def test_instances_are_named_by_how_they_differ():
    method = resolve("demo", "ceta", None, {}).method
    assert list(planned([replace(method, beta=1), "ce", replace(method, beta=2)])) == [
        "ceta (beta=1.0)", "ce", "ceta (beta=2.0)",
    ]  # fmt: skip


def test_a_class_of_the_users_takes_a_shared_setting_that_has_no_default():
    @dataclass(frozen=True, kw_only=True)
    class Mine(Plain):
        weight: float

    assert planned(["ce", Mine], weight=2)["Mine"].recipe.method.weight == 2


def test_shared_descriptions_go_to_the_system_with_a_teacher():
    described = {"born_in": "{head} was born in {tail}."}
    systems = planned({"ce": {}, "best": {"preset": "best"}}, relations=described)
    assert ["relations" in system.keywords for system in systems.values()] == [False, True]


def test_a_baseline_serves_other_encoders_unless_that_is_ambiguous():
    systems = planned({"ce": {}, "big": {"encoder": "bilstm"}}, ["cnn", "pcnn"]).values()
    assert set(choose_baselines(systems, "big").values()) == {"big"}
    with pytest.raises(ceta.CetaError, match="Name one system, such as 'ce / cnn'"):
        choose_baselines(systems, "ce")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["ce", "cetta"]}, "Did you mean 'ceta'"),
        ({"methods": ["ce", "CE"]}, "'ce' is listed 2 times"),
        ({"methods": []}, "methods is empty"),
        ({"methods": {"A": "ce"}}, "must be a dict of keywords"),
        ({"methods": {"ce": {"beta": 1}}}, "setting for ce with cnn: 'beta'"),
        ({"methods": {"ce": {"encoder": "pcnn"}}}, "no effect"),
        ({"methods": ["ce", "ceta"], "beta": -1}, "beta must be"),
        ({"methods": {"ce": {}, "B": {"vectors": "./missing.txt"}}}, "missing.txt"),
        ({"beta": 1}, "setting for these methods and encoders: 'beta'"),
        ({"encoder": "cnn"}, "Did you mean 'encoders'"),
        ({"encoders": ["cnn", "bilsmt"]}, "Did you mean 'bilstm'"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "Seed 1 is listed 2 times"),
        ({"seeds": [0, -1]}, "Each seed must be"),
        ({"baseline": "ceta"}, "Unknown baseline"),
        ({"split": "train"}, "one of test, dev"),
        ({"measure": "auc"}, "must be a function"),
        ({"folder": __file__}, "Cannot write"),
    ],
)
def test_mistakes_are_found_before_any_training(data, fits, options, message):
    with pytest.raises(ceta.CetaError, match=message):
        compare(data, **options)
    assert not fits


def test_unusable_data_is_refused_before_any_training(data, fits):
    for given, message in [
        (data.train, "needs a Dataset"),
        (replace(data, test=None), "no test split.*split='dev'"),
        (replace(data, test=data.test.with_labels(["new"] * 100)), "training corpus lacks"),
        (replace(data, test=data.test.with_labels(["NA"] * 100)), "F1 would be 0"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            compare(given)
    assert not fits


# ---- The folder ----


def test_an_interrupted_comparison_resumes(data, tmp_path, fits):
    def interrupt(model):
        if len(fits) == 3:
            raise KeyboardInterrupt
        return {"seed again": model.settings["seed"]}

    options = {"methods": ["ce", "ceta"], "seeds": 2, "folder": tmp_path, "measure": interrupt}
    with pytest.raises(KeyboardInterrupt):
        compare(data, **options)
    assert len(list(tmp_path.iterdir())) == 2
    resumed, again = compare(data, **options), compare(data, **options)
    assert len(fits) == 5 and list(resumed.table["seed again"]) == [0.5, 0.5]
    pd.testing.assert_frame_equal(resumed.table, again.table)
    pd.testing.assert_frame_equal(resumed.runs, again.runs)


def test_a_run_is_reused_under_another_name_device_or_precision(data, tmp_path, fits):
    compare(data, folder=tmp_path)
    other = {"Plain": {"method": "CE", "device": "cpu", "precision": "bf16", "epochs": "1"}}
    assert list(compare(replace(data, name="moved"), other, folder=tmp_path).table.index) == [
        "Plain"
    ]
    assert len(fits) == 1


HELPED = """
from functools import cache
import torch
from ceta_nb.methods.plain import Plain

SIZES = {"peers": 1}
WEIGHTS = torch.ones(2)

@cache
def deep(n=0):
    return 1 if n < 1 else deep(n - 1)

class Tools:
    @staticmethod
    def count():
        return sum(deep() for _ in range(1)) * int(WEIGHTS[0])

class Mine(Plain):
    def shape(self):
        return Tools.count(), SIZES["peers"]
"""


def as_in_a_notebook(source):
    exec(source, cells := {"__name__": "__main__"})
    return cells["Mine"]


def test_editing_a_helper_trains_again_and_running_its_cell_again_does_not(data, tmp_path, fits):
    edits = [("return 1 if", "return 2 if"), ("range(1)", "range(2)"), ("n=0", "n=1")]
    edits += [("ones(2)", "ones(3)"), ('"peers": 1', '"peers": 1, "more": 2')]
    sources = [HELPED, *(HELPED.replace(*edit) for edit in edits)]
    for count, source in enumerate(sources, 1):
        compare(data, as_in_a_notebook(source), folder=tmp_path)
        compare(data, as_in_a_notebook(f"# a comment\nUNUSED = {count}{source}"), folder=tmp_path)
        assert len(fits) == count, source


def test_a_helper_in_a_module_is_followed_and_another_process_agrees(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import dataclasses, parts\n@dataclasses.dataclass(frozen=True)\nclass Mine:\n"
        "    def loss(self, x): return parts.penalty(x) if x in {'a', 'b', 'c'} else 0"
    )
    code = f"import mine, {own_code.__name__} as own; print(own.code_fingerprint(mine.Mine))"
    (tmp_path / "parts.py").write_text("def penalty(x): return 2 * x")
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    theirs = subprocess.check_output([sys.executable, "-c", code], env=os.environ | path, text=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        mine = importlib.import_module("mine")
    assert own_code.code_fingerprint(mine.Mine) == theirs.strip()
    exec("def penalty(x): return 3 * x", vars(mine.parts))
    assert own_code.code_fingerprint(mine.Mine) != theirs.strip()


def test_a_run_is_made_again_when_a_file_that_a_setting_names_has_changed(data, tmp_path, fits):
    vectors, folder = tmp_path / "vectors.txt", tmp_path / "runs"
    for text, count in [("in 1 0", 1), ("in 1 0", 1), ("in 0 1", 2), ("in 1 0", 2)]:
        vectors.write_text(text)
        os.utime(vectors, (0, 0))
        compare(data, vectors=vectors, folder=folder)
        assert len(fits) == count


def test_a_models_folder_counts_and_other_folders_do_not(data, tmp_path, monkeypatch):
    def key(**settings):
        [system] = plan_systems("ce", "bert", "demo", settings)
        return Shelf("runs", runs.Task.of(data, "test"), system.recipe).key

    monkeypatch.chdir(tmp_path)
    for name in ("mine", "linear", "notes"):  # "linear" is the schedule
        (tmp_path / name).mkdir()
    for name in ("mine", "linear"):
        (tmp_path / name / "config.json").write_text("{}")
    before = key(pretrained="mine"), key(pretrained="notes")
    for name in ("linear", "notes"):
        (tmp_path / name / "model.safetensors").write_text("other")
    assert (key(pretrained="mine"), key(pretrained="notes")) == before
    (tmp_path / "mine/model.safetensors").write_text("other")
    assert key(pretrained="mine") != before[0]


def test_a_file_of_format_1_serves_until_its_vectors_or_its_code_change(
    tmp_path, monkeypatch, fits
):
    """The archive holds rows, vectors, a method and its run. Never rewrite it."""
    shutil.unpack_archive(Path(__file__).parent / "saved/own-run-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    [path], rows = Path("runs").iterdir(), ceta.read("rows.jsonl")
    record, source = json.loads(path.read_bytes()), Path("method.txt").read_text()
    os.utime("vectors.txt", (0, 0))

    def again(source):
        data = ceta.Dataset("rows", rows, test=rows)
        return compare(
            data, as_in_a_notebook(source), epochs=8, vectors="vectors.txt", folder="runs"
        )

    assert again(source).table.f1.item() == pytest.approx(record["f1"]) and record["f1"] > 0
    assert len(fits) == (sys.version_info[:2] != (3, 11))  # its code was that version's
    again(source.replace("SCALE = 1", "SCALE = 2"))
    os.utime(path, (0, 0))
    os.utime("vectors.txt", (1, 1))
    again(source)
    assert len(fits) == 2


def test_any_other_change_trains_again(data, tmp_path, fits):
    class Mine(Plain):
        def shape(self):
            return 1, 1

    first_draft = Mine

    class Mine(Plain):
        def shape(self):
            return 2, 1

    retold = replace(data.train, texts=[text.upper() for text in data.train.texts])
    one_entity = np.full(len(data.train.mentions), "Ilse", dtype=object)
    changes = [
        {}, {"seeds": [1]}, {"dropout": 0.1}, {"split": "dev"}, {"encoders": "pcnn"},
        {"methods": first_draft}, {"methods": Mine}, {"measure": lambda model: {"one": 1}},
        {"data": replace(data, train=data.train.marked(data.train.label_ids > 0))},
        {"data": replace(data, train=replace(data.train, links=one_entity))},
        {"data": replace(data, train=retold)}, {"data": replace(data, dev=data.dev[:90])},
        {"data": replace(data, train=ceta.inject_noise(data.train, 0.01))},
        {"data": replace(data, test=ceta.inject_noise(data.test, 0.01))},
    ]  # fmt: skip
    for count, change in enumerate(changes, 1):
        compare(**{"data": data, "folder": tmp_path} | change)
        assert len(fits) == count, change


def test_a_file_is_small_holds_no_text_and_keeps_its_warning(data, demo, tmp_path):
    with pytest.warns(ceta.CetaWarning, match="ce, seed 0: Relations are collapsing"):
        compare(replace(data, test=demo.test), folder=tmp_path, epochs=3)
    [path] = tmp_path.iterdir()
    assert path.stat().st_size < 3000 and demo.test.texts[0] not in path.read_text()
    reread = compare(replace(data, test=demo.test), folder=tmp_path, epochs=3)
    assert "collapsing" in reread.runs.warnings[0] and "torch" in reread.runs.hardware[0]


def test_a_damaged_or_newer_file_is_named(data, tmp_path):
    compare(data, folder=tmp_path)
    [path] = tmp_path.iterdir()
    record = json.loads(path.read_text())
    for text, message in [
        ("<<<<<<< HEAD", "delete it"),
        ("[]", "delete it"),
        (json.dumps(record | {"found": "AAAA"}), "delete it"),
        (json.dumps(record | {"seed": 5}), "not the run that its name says"),
        (json.dumps(record | {"version": 3}), "newer format"),
    ]:
        path.write_text(text)
        with pytest.raises(ceta.CetaError, match=f"{path.name}.*{message}"):
            compare(data, folder=tmp_path)


@pytest.mark.parametrize(("value", "message"), [(0.5, "dict from names"), ({"f1": 1}, "Rename")])
def test_a_bad_measure_is_explained_and_not_kept(data, tmp_path, value, message):
    with pytest.raises(ceta.CetaError, match=message):
        compare(data, measure=lambda model: value, folder=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_processes_without_jupyter_or_matplotlib_fill_one_folder(data, tmp_path, fits):
    script = f"""
import sys
sys.modules |= dict.fromkeys(["pooch", "nbdev", "IPython", "ipywidgets", "matplotlib"])
import ceta_nb as ceta
demo = ceta.load_dataset("demo")
data = ceta.Dataset("slice", demo.train[:200], demo.dev[:100], demo.test[:100])
ceta.compare(data, "ce", "cnn", sys.argv[2:], folder=sys.argv[1], **{QUICK}).to_markdown()
"""
    command = [sys.executable, "-c", script, tmp_path / "runs"]
    workers = [subprocess.Popen([*command, *seeds]) for seeds in ("01", "12")]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert list(compare(data, seeds=3, folder=tmp_path / "runs").runs.seed) == [0, 1, 2]
    assert not fits and len(list((tmp_path / "runs").iterdir())) == 3


# ---- The command ----


@pytest.fixture
def command(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for split in ("train", "dev", "test"):
        getattr(data, split).save(f"mine/{split}.jsonl")

    def run(*words, data="mine"):
        with pytest.raises(SystemExit) as stop:
            main(["compare", data, "--preset", "demo", "--epochs", "1", "-q", *words])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_writes_tables_and_a_plot_and_resumes(command, data, tmp_path, fits):
    shared = ["--encoder", "cnn", "--beta=1", "--noise", "0.3", "--noise-kind", "class"]
    outputs = ["-o", "t.md", "--output", "out/t.TEX", "-o", "t.csv", "--plot", "p.png"]
    code, out, _ = command("--method", "ce", "--method", "ceta", "--seeds", "2", *shared, *outputs)
    assert code == 0 and "mine with 30% class noise" in out
    assert (fits[0]["train"].label_names() != data.train.label_names()).sum() == 60
    assert list(pd.read_csv("t.csv").system) == ["ce", "ceta"]
    assert (tmp_path / "t.md").read_bytes().startswith(b"| System")
    assert (tmp_path / "out/t.TEX").read_bytes().startswith(b"\\begin{table}")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    code, out, _ = command("--method", "CE, ceta", "--seeds", "1,", "--baseline", "ceta", *shared)
    assert code == 0 and "against ceta" in " ".join(out.split())
    assert len(fits) == len(list((tmp_path / "runs").iterdir())) == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--output t.xlsx", ".md, .tex or .csv"),
        ("--plot p.bmp", ".png, .svg or .pdf"),
        ("--noise 30", "share from 0 to 1"),
        ("--noise-kind pair", "needs a rate"),
        ("--seed 1", "Did you mean 'seeds'"),
        ("--seeds many", "seeds must be"),
        ("--progress false", "not an option"),
        ("--method ce ceta", "Unexpected argument 'ceta'"),
    ],
)
def test_the_command_refuses_on_one_line(command, fits, words, message):
    code, _, error = command(*words.split())
    assert (code, error.count("\n"), fits) == (2, 1, []) and message in error


def test_the_command_needs_a_data_set(command):
    assert "Give a folder" in command(data="mine/train.jsonl")[2]
