"""Which value a setting takes, and how a user finds out."""

import random
import re
from itertools import combinations, product

import pytest
from support import corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.config import presets
from ceta_nb.config.registries import ENCODERS, METHODS
from ceta_nb.methods.ceta import Ceta
from ceta_nb.methods.recipes import resolve
from ceta_nb.system.files import bundled

UNTYPED = corpus_of(
    ("Ilse left Varn", (0, 4), (10, 14), "left"), ("Ilse saw Varn", (0, 4), (9, 13), "NA")
)
PRESETS = ("demo", "laptop", "paper", "best")


@pytest.fixture
def rewrite_presets(monkeypatch, tmp_path):
    def rewrite(change):
        (tmp_path / "settings.ini").write_text(change(bundled("settings.ini").read_text()))
        monkeypatch.setattr(presets, "bundled", lambda name: tmp_path / name)
        presets.sections.cache_clear()

    yield rewrite
    presets.sections.cache_clear()


def every_run():
    for preset, name, encoder in product(PRESETS, METHODS, ENCODERS):
        if name == "joint" != encoder:  # which is refused, and the two share their name
            continue
        yield preset, {name, encoder, "hidden", *METHODS[name].preset_tags, *ENCODERS[encoder].tags}


def test_the_order_of_the_file_does_not_matter(rewrite_presets):
    def shuffled(text):
        _, *parts = re.split(r"^(?=\[)", text, flags=re.MULTILINE)
        return "\n".join(random.Random(0).sample(parts, len(parts)))

    before = [presets.preset_choices(*run) for run in every_run()]
    rewrite_presets(shuffled)
    assert [presets.preset_choices(*run) for run in every_run()] == before


def test_no_two_sections_of_one_rank_disagree_about_a_run():
    for preset, tags in every_run():
        met = {"any", preset, *tags}
        applying = [
            section
            for section in presets.sections()
            if all(met & set(wanted.split("|")) for wanted in section.conditions.values())
        ]
        for one, other in combinations(applying, 2):
            assert one.rank != other.rank or not one.values.keys() & other.values.keys()


def test_the_explanation_is_what_fit_uses_with_each_source(demo):
    method = Ceta.pick(presets.preset_values("paper", ["ceta"]))
    call = {"preset": "demo", "method": method, "encoder": "cnn", "epochs": 1, "ascent": "0.5"}
    table = ceta.explain_settings(**call).set_index("setting")
    used = quick_fit(demo.train[:50], **call).settings
    assert table.value.to_dict() | {"preset": "demo", "seed": 0} == used
    assert table.source[["ascent", "beta", "hidden_size", "window", "accumulate"]].tolist() == [
        "the call", "the method's instance", "[preset=demo encoder=pair]", "[all]", "the default",
    ]  # fmt: skip


def test_the_command_explains_each_member_of_an_ensemble(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["settings", "--preset", "best", "--data", "demo", "--batch-size", "7"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "visible-lstm beta 4.2 [preset=best member=visible-lstm]" in lines
    assert "minilm batch_size 7 the call" in lines


@pytest.mark.parametrize("encoder", ["bilstm", "bert-bilstm"])
def test_hidden_names_get_gentler_weights(encoder):
    visible, hidden = (
        resolve("laptop", "ceta", encoder, {"hide_names": h}).method for h in ("never", "always")
    )
    assert hidden.beta < visible.beta and hidden.ascent < visible.ascent


def test_bert_bilstm_reads_a_typed_corpus_both_ways_with_the_gentle_weights(demo):
    typed, untyped, visible, hidden = (
        resolve("laptop", "ceta", "bert-bilstm", given, rows)
        for given, rows in [
            ({}, demo.train[:50]),
            ({}, UNTYPED),
            ({"hide_names": "never"}, demo.train[:50]),
            ({"hide_names": "always"}, demo.train[:50]),
        ]
    )
    assert [each.encoder_settings.hide_names for each in (typed, untyped)] == ["both", "never"]
    assert typed.method == hidden.method != visible.method == untyped.method


def test_an_untyped_corpus_keeps_its_names_and_so_gets_the_weights_for_visible_names(demo):
    visible, hidden = (
        resolve("laptop", None, None, {"hide_names": h}) for h in ("never", "always")
    )
    assert visible.method != hidden.method
    call = {"preset": "laptop", "hide_names": "if-typed", "vectors": None}
    assert quick_fit(UNTYPED, **call).settings["beta"] == visible.method.beta
    assert quick_fit(demo.train[:50], **call).settings["beta"] == hidden.method.beta


def test_a_corpus_whose_pairs_often_have_two_relations_learns_both(demo):
    texts = [f"P{number} was born and raised in Varn" for number in range(30)]
    spans = [(text, (0, text.index(" ")), (len(text) - 4, len(text))) for text in texts]
    both = [(*row, label) for row in spans for label in ("born_in", "raised_in")]
    rows = corpus_of(*both, *[(text, tail, head, "NA") for text, head, tail in spans])
    found = quick_fit(rows, method="ce", epochs=30).predict(rows[0]).relations[0]
    assert sorted(found) == ["born_in", "raised_in"]
    assert not ceta.explain_settings(demo.train).set_index("setting").value["multi_label"]
    with pytest.raises(ceta.CetaError, match="gce gives a pair one label"):
        quick_fit(rows, method="gce")
    assert not quick_fit(rows, method="gce", multi_label=False).multi_label


def test_a_comparison_stores_the_settings_that_an_untyped_corpus_got(tmp_path):
    data, call = ceta.Dataset("two", *[UNTYPED] * 3), {"hide_names": "if-typed", "vectors": None}
    ceta.compare(data, ["ceta"], seeds=1, epochs=1, folder=tmp_path, progress=False, **call)
    beta = resolve("laptop", None, None, {}).method.beta
    assert f'"beta": {beta}' in next(tmp_path.iterdir()).read_text()


def test_a_run_ends_with_the_preset_that_it_began_with(demo, tmp_path, rewrite_presets):
    began = quick_fit(demo.train[:50], checkpoint=tmp_path / "kept").settings
    rewrite_presets(lambda text: text.replace("learning_rate = 1e-2", "learning_rate = 1"))
    with pytest.warns(ceta.CetaWarning, match="begun with other values"):
        assert quick_fit(demo.train[:50], checkpoint=tmp_path / "kept").settings == began
    with pytest.raises(ceta.CetaError, match="another run"):
        quick_fit(demo.train[:50], checkpoint=tmp_path / "kept", preset="laptop", vectors=None)
