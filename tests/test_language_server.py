"""A real small language model behind llama.cpp's `llama-server`, which must be on the PATH."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

import ceta_nb as ceta
from ceta_nb.extraction import Extraction

pytestmark = pytest.mark.real
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYER = {
    "input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm",
    "q_proj": "attn_q", "k_proj": "attn_k", "v_proj": "attn_v", "o_proj": "attn_output",
    "gate_proj": "ffn_gate", "up_proj": "ffn_up", "down_proj": "ffn_down",
}  # fmt: skip


def write_gguf(path):
    """The model in llama.cpp's format, at 8 bits."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    folder = Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"]))
    config, words, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    out, width = gguf.GGUFWriter(path, "llama"), config["hidden_size"]
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(width)
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads := config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    vocabulary, special = words["model"]["vocab"], {t["content"] for t in words["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens := sorted(vocabulary, key=vocabulary.get))
    out.add_token_types([3 if token in special else 1 for token in tokens])
    out.add_token_merges(words["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(chat["chat_template"])
    for name, weights in load_file(folder / "model.safetensors").items():
        parts, values, kind = name.split("."), weights.float().numpy(), None
        own = {"embed_tokens": "token_embd", "norm": "output_norm"}.get(parts[1])
        if parts[-2] in ("q_proj", "k_proj"):  # llama.cpp rotates neighbours, and not halves
            halves = values.reshape(-1, 2, width // heads // 2, width)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if values.ndim == 2:
            values = gguf.quantize(values, kind := gguf.GGMLQuantizationType.Q8_0)
        own = own or f"blk.{parts[2]}.{LAYER[parts[-2]]}"
        out.add_tensor(f"{own}.weight", values, raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def is_ready(port):
    with suppress(OSError):
        (connection := HTTPConnection("127.0.0.1", port)).request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama.cpp's llama-server on the PATH")
    write_gguf(path := tmp_path_factory.mktemp("llama") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 1024 -np 1 --api-key right"
    with subprocess.Popen(["llama-server", "--model", path, *flags.split()]) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


TEXTS = ["Steve Jobs founded Apple.", "Marie Curie was born in Warsaw."]
RELATIONS = {"founded": "{head} founded {tail}.", "born_in": "{head} was born in {tail}."}


def llm_at(url, **options):
    usual = {"url": url, "model": NAME, "key": "right", "reply_tokens": 80}
    return ceta.language_model(RELATIONS, **usual | options)


@pytest.mark.filterwarnings("ignore::ceta_nb.CetaWarning")  # so small a model rambles
def test_a_real_model_finds_names_in_the_text_and_is_paid_once(url, tmp_path):
    estimate = (llm := llm_at(url, keep=tmp_path)).estimate(TEXTS)
    triples = llm.extract(TEXTS)
    assert estimate.tokens / 3 < llm.spent < estimate.needs
    docs = Extraction(llm).marked([("text", text) for text in TEXTS])
    assert {"Steve Jobs", "Marie Curie"} & {entity.name for doc in docs for entity in doc.entities}
    assert all(
        row.head in row.sentence and row.tail in row.sentence for row in triples.itertuples()
    )
    assert llm_at(url, keep=tmp_path, budget=0).extract(TEXTS).equals(triples)


def test_a_real_server_refuses_a_wrong_key(url):
    with pytest.raises(ceta.CetaError, match="refused the key"):
        llm_at(url, key="wrong", keep=False).extract(TEXTS)


def test_a_real_server_cuts_a_reply_off_and_refuses_a_passage_that_is_too_long(url):
    with pytest.warns(ceta.CetaWarning) as caught:
        llm_at(url, reply_tokens=5, keep=False).extract([TEXTS[0], "7 " * 900])
    assert "1 cut off" in (said := str(caught[0].message)) and "1 too long" in said
