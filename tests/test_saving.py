import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from support import VARIANTS, names_in, quick_fit, same_weights

import ceta_nb as ceta
from ceta_nb.networks import entailment

RELOAD = """
import sys, numpy, ceta_nb as ceta
rows = ceta.load_dataset("demo").dev[:100]
for folder in sys.argv[1:]:
    numpy.save(folder + ".npy", ceta.load(folder).predict_proba(rows))
"""


def test_every_encoder_reloads_offline_in_a_new_process(demo, tmp_path):
    (tmp_path / "vectors.txt").write_text("the 1 2\nin 3 4\n")
    variants = VARIANTS | {
        "file": {"vectors": tmp_path / "vectors.txt", "hide_names": "both"},
        "ngrams": {"encoder": "ngrams"},
    }
    models = {name: quick_fit(demo.train[:200], **variant) for name, variant in variants.items()}
    for name, model in models.items():
        model.save(tmp_path / name)
    (tmp_path / "vectors.txt").unlink()
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {
        ".json",
        ".safetensors",
    }

    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    folders = [tmp_path / name for name in models]
    subprocess.run([sys.executable, "-c", RELOAD, *folders], env=offline, check=True)
    for name, model in models.items():
        expected = model.predict_proba(demo.dev[:100])
        assert np.allclose(np.load(tmp_path / f"{name}.npy"), expected, atol=1e-6), name


@pytest.mark.parametrize(("version", "count"), [(1, 11), (2, 4), (3, 2)])
def test_models_saved_in_each_format_still_predict_the_same(tmp_path, version, count):
    """An archive holds tiny models of each kind, with their predictions. Never rewrite one."""
    shutil.unpack_archive(Path(__file__).parent / f"saved/models-{version}.zip", tmp_path)
    rows, answers = ceta.read(tmp_path / "rows.jsonl"), sorted(tmp_path.glob("*.csv"))
    assert len(answers) == count
    for path in answers:
        chances = ceta.load(path.with_suffix("")).predict_proba(rows)
        pd.testing.assert_frame_equal(chances, pd.read_csv(path), atol=1e-4, check_dtype=False)


def test_a_zero_shot_model_names_its_pinned_weights_unless_self_contained(demo, reader, tmp_path):
    def size():
        return sum(map(len, contents(tmp_path).values()))

    described, rows = {"born_in": "{head} was born in {tail}."}, demo.dev[:3]
    with pytest.MonkeyPatch.context() as patch:  # the tiny reader stands for a model on the Hub
        patch.setattr(entailment, "pinned_name", lambda name: "lab/nli@" + "a" * 40)
        load = entailment.load_model
        patch.setattr(entailment, "load_model", lambda name, kind: load(reader, kind))
        (model := ceta.zero_shot(described, pretrained=reader)).save(tmp_path)
        assert size() < 5000 and ceta.load(tmp_path).predict(rows).equals(model.predict(rows))
        ceta.load(tmp_path).save(tmp_path, self_contained=True)
    assert size() > 10**6 and ceta.load(tmp_path).predict(rows).equals(model.predict(rows))
    (tmp_path / "scorer/pretrained.json").write_text(json.dumps({"name": reader}))
    with pytest.raises(ceta.CetaError, match="must name a model and its commit"):
        ceta.load(tmp_path)


def test_a_hub_name_keeps_its_slash_on_windows(monkeypatch):
    monkeypatch.setattr(entailment, "Path", PureWindowsPath)
    asked = []
    monkeypatch.setattr(
        "transformers.PreTrainedConfig.get_config_dict",
        lambda name, **_: asked.append(name) or [{"id2label": {0: "cat", 1: "dog"}}],
    )
    with pytest.raises(ceta.CetaError, match="no entailment model"):
        ceta.zero_shot({"left": "{head} left {tail}."})
    assert asked == [entailment.SMALL]


@pytest.fixture
def folder(demo_model, tmp_path):
    demo_model.save(tmp_path / "model")
    return tmp_path / "model"


def test_everything_about_the_run_is_kept(demo_model, folder):
    loaded = ceta.load(folder)
    assert loaded.history.equals(demo_model.history) and loaded.settings == demo_model.settings
    assert (loaded.labels, loaded.negative, loaded.types) == (
        demo_model.labels,
        "NA",
        demo_model.types,
    )
    assert list(loaded.decisions) == list(demo_model.decisions)


def test_any_missing_or_cut_file_is_reported(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert len(files) == 5
    for path in files:
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2])
        with pytest.raises(ceta.CetaError, match="damaged"):
            ceta.load(folder)
        path.unlink()
        with pytest.raises(ceta.CetaError, match=path.name):
            ceta.load(folder)
        path.write_bytes(content)


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(ceta.CetaError, match=r"format 99.*Upgrade"):
        ceta.load(folder)


def test_saving_replaces_a_model_but_no_other_file(demo_model, folder):
    for litter in ("Thumbs.db", "scorer/Desktop.ini", "scorer/._scorer.json", "scorer/.DS_Store"):
        (folder / litter).touch()
    demo_model.save(folder)
    (folder / "notes.txt").write_text("mine")
    for target in (folder, folder / "notes.txt", folder / "notes.txt/model"):
        with pytest.raises(ceta.CetaError, match="Cannot write"):
            demo_model.save(target)
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_failed_save_leaves_the_old_model(demo_model, folder, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("ceta_nb.scorers.network.save_file", full_disk)
    with pytest.raises(ceta.CetaError, match="No space left"):
        demo_model.save(folder)
    assert ceta.load(folder).labels == demo_model.labels
    assert list(folder.parent.iterdir()) == [folder]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("manifest", ['{"format": "layers-model"}', "[]", "{", None])
def test_another_programs_model_is_not_replaced(demo_model, tmp_path, manifest):
    (tmp_path / "scorer").mkdir()
    (tmp_path / "scorer/scorer.json").write_text("theirs")
    if manifest:
        (tmp_path / "model.json").write_text(manifest)
    before = contents(tmp_path)
    with pytest.raises(ceta.CetaError, match="not a model's"):
        demo_model.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("lists_its_files", [True, False])
def test_a_file_added_inside_a_model_is_not_deleted(demo_model, folder, lists_its_files):
    manifest = json.loads((folder / "model.json").read_text())
    if not lists_its_files:
        del manifest["files"]
    (folder / "model.json").write_text(json.dumps(manifest))
    (folder / "scorer/notes.json").write_text("mine")
    with pytest.raises(ceta.CetaError, match=r"such as scorer/notes\.json"):
        demo_model.save(folder)
    (folder / "scorer/notes.json").rename(folder / ".gitignore")
    demo_model.save(folder)
    assert (folder / ".gitignore").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs permissions")
@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_every_file_has_the_permissions_of_the_umask(demo_model, tmp_path, umask):
    before = os.umask(umask)
    try:
        for _ in range(2):  # a new folder, and then one that exists
            demo_model.save(tmp_path / "model")
            assert {p.stat().st_mode & 0o777 for p in contents(tmp_path)} == {0o666 & ~umask}
    finally:
        os.umask(before)


def test_a_mount_point_takes_a_model(demo_model, tmp_path, monkeypatch):
    """As on a real one, nothing can be renamed into it or out of it, nor can it be itself."""
    (volume := tmp_path / "volume").mkdir()
    (volume / "lost+found").mkdir()
    rename = Path.replace

    def replace(source, target):
        if not (volume in source.parents and volume in Path(target).parents):
            raise OSError(errno.EBUSY, "Device or resource busy")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    for _ in range(2):
        demo_model.save(volume)
    assert same_weights(ceta.load(volume), demo_model)
    assert names_in(volume) == ["lost+found", "model.json", "scorer"]


@pytest.mark.parametrize("links", [True, False])
def test_a_save_stopped_at_any_step_leaves_one_whole_model(demo, demo_model, folder, links):
    new, rows = demo_model.adapt(demo.dev, "ba-set"), demo.dev[:3]
    rename, link, seen = Path.replace, os.link, []

    def stopping(act):
        def step(*given):
            if next(steps) == last:
                raise KeyboardInterrupt
            return act(*given)

        return step

    def no_link(*given):
        raise OSError(errno.EPERM, "Operation not permitted")

    for last in range(12):  # noqa: B007
        steps = count()
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", stopping(rename))
            patch.setattr(os, "link", stopping(link if links else no_link))
            new.save(folder)
        loaded = ceta.load(folder)
        seen.append("adaptation" in loaded.settings)
        expected = new if seen[-1] else demo_model
        assert loaded.predict_proba(rows).equals(expected.predict_proba(rows))
        demo_model.save(folder)
        assert names_in(folder) == ["model.json", "scorer"]
    assert not seen[0] and all(seen[1:]) and next(steps) < 12
