"""Hugging Face models of many families: each works, or is refused by name. None brings code."""

import json
import re
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest
import sentencepiece
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import CPU, TINY_BERT, corpus_of, new_encoder, quick_fit
from torch.nn import functional as F
from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

import ceta_nb as ceta
from ceta_nb.networks.fast.passes import lean_pass
from ceta_nb.system import hub
from ceta_nb.system.hub import PINNED, load_model, pinned_name, rebuild_model, save_config

SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
RELATIVE = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "intermediate_size": 16}
OWN_SIZES = {
    "bart": {"decoder_layers": 1, "decoder_attention_heads": 2},
    "deberta": RELATIVE,
    "deberta-v2": RELATIVE,
    "t5": {"d_ff": 16, "d_kv": 8, "num_decoder_layers": 1},
    "xlnet": {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16},
}


def save_tiny(folder, family="bert", build=AutoModel.from_config, tokenizer=True, **values):
    values = {"vocab_size": 30522, "pad_token_id": 0} | SMALL | OWN_SIZES.get(family, {}) | values
    build(AutoConfig.for_model(family, **values)).save_pretrained(folder)
    if tokenizer:
        AutoTokenizer.from_pretrained(TINY_BERT).save_pretrained(folder)
    return folder


def edit_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def assert_trains_and_reloads(demo, folder, **settings):
    model, rows = quick_fit(demo.train[:60], encoder=folder, **settings), demo.dev[:20]
    model.save(folder / "model")
    chances = ceta.load(folder / "model").predict_proba(rows)
    assert chances.equals(model.predict_proba(rows)) and chances.round(6).nunique().min() > 5
    assert (model.predict_proba(rows[3]).loc[0] - chances.loc[3]).abs().max() < 1e-4
    return model


@pytest.mark.parametrize("family", ["roberta", "distilbert", "electra", "modernbert", *OWN_SIZES])
@pytest.mark.parametrize(("markers", "precision"), [(False, "fp32"), (True, "bf16")])
def test_other_families_train_and_reload(demo, tmp_path, family, markers, precision):
    folder = save_tiny(tmp_path, family)
    assert_trains_and_reloads(demo, folder, markers=markers, precision=precision)


@pytest.mark.parametrize(
    ("family", "file"),
    [("deberta-v2", "spm.model"), ("t5", "spiece.model"), ("xlnet", "spiece.model")],
)
def test_a_tokenizer_that_is_only_a_sentencepiece_file_works(demo, tmp_path, family, file):
    with (save_tiny(tmp_path, family, tokenizer=False, vocab_size=400) / file).open("wb") as out:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(demo.train.texts[:300]), model_writer=out, vocab_size=200,
            num_threads=1, minloglevel=2,
        )  # fmt: skip
    tokenizer = assert_trains_and_reloads(demo, tmp_path).scorer.encoder.tokenizer
    assert len(set(tokenizer.encode(demo.train.texts[0]).ids)) > 10


def test_a_t5_saved_without_its_decoder_works(demo, tmp_path):
    folder = save_tiny(tmp_path, "t5", build=transformers.T5EncoderModel)
    body = assert_trains_and_reloads(demo, folder, pretrained_rate=0).scorer.encoder.body
    name = "block.0.layer.0.SelfAttention.q.weight"
    assert body.state_dict()[name].equal(load_file(folder / "model.safetensors")[f"encoder.{name}"])


def test_a_model_that_states_no_limit_reads_512_tokens(tmp_path):
    text = "a" + " and so on" * 300 + " b"
    corpus = corpus_of((text, (0, 1), (len(text) - 1, len(text)), "r"))
    encoder = new_encoder(corpus, save_tiny(tmp_path, "xlnet"), max_length=4000)
    with pytest.warns(ceta.CetaWarning, match="cropped"):
        assert encoder.prepare(corpus, CPU).batch([0]).tokens.shape == (1, 512)


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v2", "t5", "xlnet"])
@pytest.mark.parametrize("use", ["encoder", "vectors"])
def test_a_folder_without_a_tokenizer_is_refused(demo, tmp_path, family, use):
    with pytest.raises(ceta.CetaError, match="has no tokenizer"):
        quick_fit(demo.train[:60], **{use: save_tiny(tmp_path, family, tokenizer=False)})


def test_a_slow_tokenizer_or_another_models_is_refused(demo, tmp_path):
    with pytest.raises(ceta.CetaError, match="another model's tokenizer"):
        quick_fit(demo.train[:60], encoder=save_tiny(tmp_path / "other", vocab_size=100))
    transformers.ByT5Tokenizer().save_pretrained(save_tiny(tmp_path, "t5", tokenizer=False))
    with pytest.raises(ceta.CetaError, match=r"only a slow tokenizer \(ByT5Tokenizer\)"):
        quick_fit(demo.train[:60], encoder=tmp_path)


def test_missing_weights_are_refused_unless_they_are_never_read(tmp_path):
    path = save_tiny(tmp_path, build=AutoModelForSequenceClassification.from_config)
    weights = load_file(path / "model.safetensors")

    def without(part):
        kept = {name: value.clone() for name, value in weights.items() if part not in name}
        save_file(kept, path / "model.safetensors")
        return str(path)

    load_model(without("pooler"), AutoModel, states_only=True)
    with pytest.raises(ceta.CetaError, match=r"lacks 2 .*pooler"):
        load_model(without("pooler"), AutoModelForSequenceClassification)
    with pytest.raises(ceta.CetaError, match=r"lacks 16 .*encoder\.layer\.0"):
        load_model(without("layer.0"), AutoModel, states_only=True)


def test_a_classifier_is_rebuilt_from_its_saved_config(tmp_path):
    auto, labels = AutoModelForSequenceClassification, {0: "yes", 1: "no", 2: "maybe"}
    folder = save_tiny(tmp_path, "deberta-v2", auto.from_config, id2label=labels, dtype="float16")
    tokenizer, model = load_model(str(folder), auto)
    save_config(model.config, folder / "saved.json")
    rebuilt, inputs = rebuild_model(folder / "saved.json", auto), tokenizer(["a"], ["b"])
    rebuilt.load_state_dict(model.state_dict())
    inputs = inputs.convert_to_tensors("pt")
    assert rebuilt.config.id2label == labels and rebuilt.dtype == model.dtype == torch.float32
    assert rebuilt(**inputs).logits.equal(model(**inputs).logits)


@pytest.fixture
def no_kernels(monkeypatch):
    """Fails a test that asks for a kernel, before the library could look for one."""

    def asked(*given, **more):
        pytest.fail(f"a kernel was asked for: {given}")

    monkeypatch.setattr("transformers.modeling_utils.lazy_import_flash_attention", asked)
    monkeypatch.setattr("transformers.modeling_utils.kernelize", asked, raising=False)


@pytest.mark.parametrize(
    "values",
    [
        {"attn_implementation": "nobody/kernel"},
        {"attn_implementation": "flash_attention_2"},
        {"_attn_implementation": "nobody/kernel"},
        {"experts_implementation": "nobody/kernel"},
        {"auto_map": {"AutoModel": "mine.Model", "AutoConfig": "mine.Config"}},
    ],
    ids=str,
)
def test_no_config_can_bring_code(demo, tmp_path, no_kernels, values):
    (save_tiny(tmp_path, "electra") / "mine.py").write_text("raise SystemExit('it ran')")
    edit_json(tmp_path / "config.json", **values)
    model = assert_trains_and_reloads(demo, tmp_path)
    edit_json(tmp_path / "model/scorer/encoder.json", **values)
    rows = demo.dev[:5]
    assert ceta.load(tmp_path / "model").predict_proba(rows).equals(model.predict_proba(rows))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model_type": "home-made"}, "needs code of its own"),
        ({"model_type": "bert", "quantization_config": {"quant_method": "eetq"}}, "quantised"),
        ({"model_type": "detr"}, "made of other models"),
        ({"model_type": "timm_wrapper"}, "made of other models"),
    ],
)
def test_a_model_that_would_fetch_something_is_refused(tmp_path, monkeypatch, values, message):
    monkeypatch.setattr(AutoConfig, "for_model", lambda **_: pytest.fail("it was built"))
    (tmp_path / "config.json").write_text(json.dumps(values))
    with pytest.raises(ceta.CetaError, match=message):
        rebuild_model(tmp_path / "config.json", AutoModel)
    with pytest.raises(ceta.CetaError, match=message):
        load_model(str(tmp_path), AutoModel)


def test_every_family_whose_source_fetches_a_kernel_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(AutoConfig, "for_model", lambda **given: pytest.fail(f"built {given}"))
    sources = Path(transformers.__file__).parent.glob("models/*/modeling_*.py")
    fetching = {
        s.parent.name for s in sources if re.search(rb"(get|load)_kernel\(", s.read_bytes())
    }
    assert "yoso" in fetching
    for family in filter(CONFIG_MAPPING.__contains__, fetching):
        (tmp_path / "config.json").write_text(json.dumps({"model_type": family}))
        with pytest.raises(ceta.CetaError, match="Cannot use"):
            rebuild_model(tmp_path / "config.json", AutoModel)


def attention_of_mps(real, query, key, value, attn_mask=None, dropout_p=0.0, **more):
    if dropout_p and not query.requires_grad:
        raise NotImplementedError("scaled_dot_product_attention for MPS does not support dropout.")
    return real(query, key, value, attn_mask, dropout_p, **more)


def test_a_frozen_transformer_avoids_the_attention_that_mps_lacks(tmp_path, monkeypatch):
    folder, tokens = str(save_tiny(tmp_path, "electra")), torch.ones(2, 5, dtype=torch.int64)
    mocked = partial(attention_of_mps, F.scaled_dot_product_attention)
    monkeypatch.setattr(F, "scaled_dot_product_attention", mocked)

    def frozen(name):
        return load_model(name, AutoModel)[1].train().requires_grad_(False)

    with pytest.raises(NotImplementedError):
        frozen(folder)(tokens)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert frozen(folder)(tokens).last_hidden_state.isfinite().all()
    with torch.device("meta"):  # which, like MPS, is neither a CPU nor CUDA
        states, mask = torch.ones(2, 5, 128), torch.ones(2, 5, dtype=torch.bool)
    assert lean_pass(frozen(TINY_BERT).to("meta"), states, mask).shape == states.shape


@pytest.fixture
def asked(monkeypatch):
    """The (name, revision) of each request for a model's files."""
    requests, fetch = [], transformers.utils.hub.cached_files

    def recorded(*given, **more):
        requests.append((more.get("path_or_repo_id") or given[0], more.get("revision")))
        return fetch(*given, **more)

    monkeypatch.setattr(transformers.utils.hub, "cached_files", recorded)
    return requests


def test_every_file_of_a_default_model_comes_from_its_pinned_commit(asked):
    load_model(TINY_BERT, AutoModel)
    assert len(asked) > 2 and set(asked) == {(TINY_BERT, PINNED[TINY_BERT].revision)}


def test_a_saved_name_outlives_a_change_of_the_pin(asked, monkeypatch):
    name, revision = pinned_name(TINY_BERT), PINNED[TINY_BERT].revision
    monkeypatch.setitem(PINNED, TINY_BERT, hub.Pin("0" * 40, "MIT"))
    load_model(name, AutoModel)
    assert set(asked) == {(TINY_BERT, revision)} and pinned_name(name) == name


def test_a_folder_is_never_taken_for_a_pinned_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (TINY_BERT, f"mine@{'a' * 40}"):
        save_tiny(tmp_path / folder)
        assert pinned_name(folder) is None and hub.model_config(folder)["hidden_size"] == 16


def test_a_hub_name_keeps_its_slash_on_windows(asked, monkeypatch):
    class OnWindows(PureWindowsPath):
        def exists(self):
            return False

        def expanduser(self):
            return self

    monkeypatch.setattr(hub, "Path", OnWindows)
    assert hub.model_config(TINY_BERT)["model_type"] == "bert"
    assert {name for name, _ in asked} == {TINY_BERT}
