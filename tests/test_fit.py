from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
import torch
from sklearn.metrics import precision_recall_fscore_support
from support import VARIANTS, corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.config.presets import sections
from ceta_nb.config.registries import ENCODERS, METHODS
from ceta_nb.config.settings import Weight
from ceta_nb.evaluation.metrics import score
from ceta_nb.methods.base import LossMethod
from ceta_nb.methods.recipes import resolve
from ceta_nb.networks.encoders.words import WordEncoder
from ceta_nb.system.hardware import choose_device, choose_precision

ROW = ("Ilse left Tolmouth", (0, 4), (10, 18))


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_every_encoder_learns_with_ceta(demo, variant):
    clean = demo.dev[:1200]
    epochs = 12 if variant["encoder"] == "bert-bilstm" else 6
    model = quick_fit(clean, epochs=epochs, batch_size=64, ramp=0.9, **variant)
    assert model.evaluate(clean).f1 > 0.5
    assert model.embed(clean[:3]).shape == (3, model.scorer.encoder.size)


@pytest.mark.parametrize("encoder", ["pcnn", "bilstm", "bert-bilstm"])
def test_a_seed_fixes_the_model_and_leaves_the_global_generator_alone(demo, encoder):
    state = torch.get_rng_state()
    first, again, other = (
        quick_fit(demo.train[:500], encoder=encoder, seed=seed).predict_proba(demo.dev[:50])
        for seed in (1, 1, 2)
    )
    assert first.equals(again) and not first.equals(other)
    assert torch.equal(state, torch.get_rng_state())


def test_the_epoch_with_the_best_dev_f1_is_kept(demo, monkeypatch):
    from ceta_nb.methods.base import RowObjective

    scripted, seen = iter([0.2, 0.9, 0.4]), []

    def review(self, logged, done):
        seen.append(self.network.log_probabilities(demo.dev[:20]))
        return {"dev_f1": next(scripted)}

    monkeypatch.setattr(RowObjective, "review", review)
    model = quick_fit(demo.train[:500], demo.dev, epochs=3)
    assert list(model.history.selected) == [False, True, False]
    kept = model.scorer.log_probabilities(demo.dev[:20])
    assert [np.array_equal(kept, epoch) for epoch in seen] == [False, True, False]


def test_history_agrees_with_evaluate(demo, demo_model):
    assert list(demo_model.history.epoch) == [1, 2, 3] and (demo_model.history.seconds > 0).all()
    assert demo_model.evaluate(demo.dev).f1 == demo_model.history.dev_f1.max()


def test_decisions_list_the_rows_that_one_label_leaves_out(demo, demo_model):
    pairs = [tuple(pair) for pair in demo.train.pairs]
    dropped = set(demo_model.decisions.row)
    kept = [pair for row, pair in enumerate(pairs) if row not in dropped]
    assert dropped and sorted(kept) == sorted(set(pairs))
    assert quick_fit(demo.train[:500], one_label=False).decisions.empty


def test_ceta_is_gentler_where_names_are_hidden():
    visible, hidden, chosen = (
        resolve("laptop", "ceta", "bilstm", keywords).method
        for keywords in ({}, {"hide_names": "Always"}, {"hide_names": "always", "beta": 9})
    )
    assert hidden.beta < visible.beta and hidden.ascent < visible.ascent and chosen.beta == 9


def test_on_epoch_is_shown_the_history_so_far(demo):
    shown = []
    model = quick_fit(demo.train[:200], method="ce", epochs=2, on_epoch=shown.append)
    assert [list(table.loss) for table in shown] == [list(model.history.loss[:n]) for n in (1, 2)]


def test_scores_equal_scikit_learns_without_the_negative_label(demo, demo_model):
    scores, relations = demo_model.evaluate(demo.test), list(demo.test.labels[1:])
    gold, predicted = demo.test.label_names(), demo_model.predict(demo.test).prediction
    expected = precision_recall_fscore_support(gold, predicted, labels=relations, average="micro")
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx(expected[:3])
    each = precision_recall_fscore_support(gold, predicted, labels=relations, zero_division=0)
    assert np.allclose(scores.per_relation.iloc[:, :4].T, each)
    assert scores.interval[0] < scores.f1 < scores.interval[1]
    assert "without 'NA'" in repr(scores) and "synthetic" in repr(scores)


def test_repeating_rows_within_their_sentences_does_not_narrow_the_interval():
    gold, predicted = np.random.default_rng(0).integers(3, size=(2, 80))
    rows, labels = np.arange(80), ["a", "b", "<i>NA"]
    once = score(gold, predicted, labels, "<i>NA", rows)
    tenfold = score(gold.repeat(10), predicted.repeat(10), labels, "<i>NA", rows.repeat(10))
    assert once.interval == pytest.approx(tenfold.interval)
    assert "<i>" not in once._repr_html_()
    assert score(gold, predicted, labels, None, rows).f1 == pytest.approx(
        (gold == predicted).mean()
    )


def test_predictions_keep_the_order_of_the_rows(demo, demo_model):
    order = np.random.default_rng(0).permutation(len(demo.dev))
    chances = demo_model.predict_proba(demo.dev)
    assert np.allclose(demo_model.predict_proba(demo.dev[order]), chances.iloc[order], atol=1e-5)
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert list(demo_model.predict(demo.dev).prediction) == list(chances.idxmax(axis=1))
    assert demo_model.predict(demo.dev[:0]).shape == (0, 2)


def test_unlabelled_rows_are_predicted_and_unknown_types_reported(demo_model):
    corpus = corpus_of((ROW[0], (0, 4, "HERO"), (10, 18, "location"), None))
    with pytest.warns(ceta.CetaWarning, match="reads HERO as untyped"):
        assert len(demo_model.predict(corpus)) == 1
    with pytest.raises(ceta.CetaError, match=r"rows.csv, line 1: no label"):
        demo_model.evaluate(corpus)


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        ([], None, "training corpus has no rows"),
        (["a", "a"], None, "at least two labels"),
        (["a", None, "NA"], None, "line 2: no label"),
        (["a", "NA"], [], "dev corpus has no rows"),
        (["a", "NA"], ["None"], "dev F1 would be 0"),
        (["a", "NA"], ["a", "b"], r"'b' \(rows.csv, line 2\)"),
    ],
)
def test_bad_corpora_are_refused_before_any_download(train, dev, message):
    train, dev = (
        None if labels is None else corpus_of(*[(*ROW, label) for label in labels])
        for labels in (train, dev)
    )
    with pytest.raises(ceta.CetaError, match=message):
        ceta.fit(train, dev, vectors="missing.txt")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"method": "ce", "beta": 1}, "Unknown setting for ce with bilstm: 'beta'"),
        ({"markers": True}, "Unknown setting for ceta with bilstm"),
        ({"method": "cta"}, "Did you mean 'ceta'"),
        ({"encoder": "bilsmt"}, "Did you mean 'bilstm'"),
        ({"preset": "ceta"}, "Unknown preset"),
        ({"epochs": 0}, "epochs must be a whole number, 1 or more"),
        ({"epochs": 2.5}, "epochs must be"),
        ({"beta": float("nan")}, "beta must be"),
        ({"classifiers": 1}, "classifiers must be 2 or more"),
        ({"discrepancy": "kl"}, "one of total-variation"),
        ({"seed": -1}, "seed must be"),
        ({"device": "cpu", "precision": "fp16"}, "needs a GPU"),
        ({"learning_rate": 1e37}, "The loss became"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(demo, settings, message):
    with pytest.raises(ceta.CetaError, match=message):
        quick_fit(demo.train[:600], **settings)


def test_every_value_in_settings_ini_is_read_by_some_run():
    runs = []
    choices = product(("demo", "laptop", "paper", "best"), METHODS, ENCODERS, [{}])
    described, whole = {"relations": {"r": "{head} {tail}"}}, {"context": "document"}
    given = [("best", None, None, each) for each in (described, whole, described | whole)]
    for choice in (*choices, *given, ("laptop", "joint", None, whole)):
        with suppress(ceta.CetaError):  # a pairing that is refused
            recipe = resolve(*choice)
            for member, part in (recipe.named_parts or {"": recipe}).items():
                tags = {
                    "any",
                    "hidden",
                    "typed",
                    "several",
                    member,
                    *part.names.values(),
                    *part.encoder.tags,
                }
                tags |= {"joint-suits"} if part.names["method"] == "joint" else set()
                tags |= {"documents" if key == "context" else key for key in choice[-1]}
                runs.append(
                    (tags | {*part.method.preset_tags}, part.describe() | recipe.describe())
                )
    for _, name, conditions, values in sections():
        wanted = [set(each.split("|")) for each in conditions.values()]
        matching = [settings for tags, settings in runs if all(tags & each for each in wanted)]
        assert matching and set(values) <= set().union(*matching), name


def test_the_paper_preset_holds_the_published_values():
    lstm, bert = (resolve("paper", "ceta", name, {}).describe() for name in ("bilstm", "bert"))
    keys = ("beta", "ascent", "ramp", "batch_size", "epochs", "learning_rate")
    assert [lstm[key] for key in keys] == [2.1, 1, 0, 256, 10, 5e-4]
    assert [bert[key] for key in keys] == [4.7, 1, 0, 16, 10, 2e-5]
    assert (lstm["hidden_size"], bert["pretrained"]) == (256, "google-bert/bert-base-uncased")


def test_a_corpus_with_no_types_no_negative_label_and_a_singleton_class_trains():
    rows = [("Ilse left Tolmouth", (0, 4), (10, 18), "left")] * 9
    corpus = corpus_of(*rows, ("Ilse runs Tolmouth", (10, 18), (0, 4), "run_by"))
    scores = quick_fit(corpus, corpus, method="ce", epochs=30).evaluate(corpus)
    assert scores.f1 == 1 and scores.negative is None


def test_precision_can_change_within_a_process(demo):
    fits = [
        quick_fit(demo.train[:200], encoder="cnn", precision=p) for p in ("fp32", "bf16", "fp32")
    ]
    full, half, again = (model.history.loss[0] for model in fits)
    assert full == again != half and half == pytest.approx(full, rel=0.05)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")]
)
def test_the_fastest_device_is_chosen(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == expected


@pytest.mark.parametrize(("native", "expected"), [(True, "bf16"), (False, "fp32")])
def test_a_cpu_uses_bf16_only_if_it_has_the_instructions(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert choose_precision("auto", torch.device("cpu")) == expected


def test_progress_is_shown_unless_turned_off(demo, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    quick_fit(demo.train[:200], method="ce", progress=True)
    assert "step" in capsys.readouterr().err
    quick_fit(demo.train[:200], method="ce")
    assert "step" not in capsys.readouterr().err


def test_a_users_own_method_and_encoder(demo, tmp_path, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Scaled(LossMethod):
        scale: Weight = 1

        def losses(self, z, logits, labels, step):
            return {"loss": self.scale * torch.nn.functional.cross_entropy(logits[0], labels)}

    class Average(WordEncoder):
        def add_layers(self, width, hidden_size):
            self.size = 2 * width

        def encode(self, batch):
            return batch.pool(self.inputs(batch)[0])

    model = quick_fit(demo.train[:200], method=Scaled(scale=0), encoder=Average)
    assert model.history.loss[0] == 0 and model.settings["method"] == "Scaled"
    with pytest.raises(ceta.CetaError, match="give that class a name"):
        model.save(tmp_path / "model")
    monkeypatch.setitem(ENCODERS, "average", Average)
    model.save(tmp_path / "model")
    assert ceta.load(tmp_path / "model").predict(demo.dev).equals(model.predict(demo.dev))
