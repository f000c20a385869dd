"""Time ceta_nb in training and prediction, as `opennre_side` times OpenNRE."""

import json
import resource
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import ceta_nb as ceta


def repeated(corpus: ceta.Corpus, times: int) -> ceta.Corpus:
    """Copies of a corpus end to end. Each sentence gets a last word, so that no two are equal."""
    copies, sentences = np.arange(times)[:, None, None], np.array([len(corpus.texts), 0, 0, 0])
    return replace(
        corpus,
        texts=[f"{text} {copy}" for copy in range(times) for text in corpus.texts],
        mentions=np.concatenate(corpus.mentions + copies * sentences),
        pairs=np.concatenate(corpus.pairs + copies * len(corpus.mentions)),
        label_ids=np.tile(corpus.label_ids, times),
        origins=np.tile(corpus.origins, (times, 1)),
        extra=pd.DataFrame(index=pd.RangeIndex(times * len(corpus))),
    )


def main(case: dict[str, Any]) -> dict[str, float]:
    warnings.simplefilter("ignore", ceta.CetaWarning)
    fit, read, settings = ceta.fit, ceta.read, case["settings"]  # imported before the clock starts
    began = time.perf_counter()
    if "copies" in case:
        train = repeated(ceta.load_dataset("nyt-10k").train, case["copies"])
    else:
        train = read(case["train"])
    model = fit(train, epochs=case["epochs"], progress=False, **settings)
    if case.get("untimed"):
        return {"f1": model.evaluate(read(case["dev"])).f1}
    seconds = model.history.seconds
    result = {"rows": len(train), "prepare": time.perf_counter() - began - seconds.sum()}
    result |= dict(zip(("epoch", "second epoch"), seconds, strict=False))
    if "copies" not in case:
        with tempfile.TemporaryDirectory() as folder:
            model.save(f"{folder}/model")
            model = ceta.load(f"{folder}/model", "cpu", settings["precision"])
        began = time.perf_counter()
        model.predict(read(case["train"]))
        result["predict"] = time.perf_counter() - began
    if case.get("dev"):
        result["f1"] = model.evaluate(read(case["dev"])).f1
    return result | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
