"""Time OpenNRE in training and prediction. Runs in OpenNRE's environment, as a script.

Its one argument is a JSON case, and its last line of output is a JSON result.
"""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import opennre
import torch
from opennre.framework.data_loader import SentenceRELoader


def new_encoder(case: dict[str, Any]) -> Any:
    if case["model"] == "pcnn":
        lines = [line.split(" ") for line in Path(case["vectors"]).read_text("utf-8").splitlines()]
        words = {line[0]: number for number, line in enumerate(lines)}
        table = torch.tensor([[*map(float, line[1:])] for line in lines]).numpy()
        return opennre.encoder.PCNNEncoder(words, word2vec=table, dropout=0.5)
    encoder = opennre.encoder.BERTEntityEncoder(128, case["pretrained"])
    encoder.hidden_size = 2 * encoder.bert.config.hidden_size  # it assumes BERT-base's
    encoder.linear = torch.nn.Linear(encoder.hidden_size, encoder.hidden_size)
    # transformers no longer has the AdamW that OpenNRE imports.
    vars(sys.modules["transformers"])["AdamW"] = lambda groups, **_: torch.optim.AdamW(groups)
    return encoder


def main(case: dict[str, Any]) -> dict[str, float]:
    torch.manual_seed(case.get("seed", 0))
    labels = {name: number for number, name in enumerate(case["labels"])}
    model = opennre.model.SoftmaxNN(new_encoder(case), len(labels), labels)

    def loader(path: str, shuffle: bool = False) -> Any:
        tokenize = model.sentence_encoder.tokenize
        return SentenceRELoader(path, labels, tokenize, case["batch_size"], shuffle, num_workers=0)

    framework = opennre.framework.SentenceRE(
        model, None, None, None, "unused/model", max_epoch=1, lr=case["learning_rate"],
        weight_decay=0, warmup_step=0, opt=case["optimizer"],
    )  # fmt: skip
    began = time.perf_counter()
    framework.train_loader, framework.val_loader = loader(case["train"], shuffle=True), None
    evaluate, framework.eval_model = framework.eval_model, lambda _: {"micro_f1": 0}
    result = {"prepare": time.perf_counter() - began}
    for name in ("epoch", "second epoch")[: case["epochs"]]:
        began = time.perf_counter()
        framework.train_model("micro_f1")
        result[name] = time.perf_counter() - began
    if case.get("untimed"):
        return {"f1": evaluate(loader(case["dev"]))["micro_f1"]}
    began = time.perf_counter()
    evaluate(loader(case["train"]))
    result["predict"] = time.perf_counter() - began
    if case["dev"]:
        result["f1"] = evaluate(loader(case["dev"]))["micro_f1"]
    return result | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
