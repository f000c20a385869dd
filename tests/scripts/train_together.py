"""Train some models in however many processes were launched, and record what each process saw."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import ceta_nb as ceta
from ceta_nb.methods import running
from ceta_nb.scorers.network import Network
from ceta_nb.system.processes import process_count, process_index

STILL = {
    "preset": "demo", "progress": False, "device": "cpu", "precision": "fp32", "encoder": "pcnn",
    "optimizer": "sgd", "learning_rate": 0.5, "clip": 1, "epochs": 2, "batch_size": 37,
    "dropout": 0, "input_dropout": 0,
}  # fmt: skip
CASES = {  # 297 rows leave a last batch of one, and a process with nothing
    "ceta": {"brake": 0.25, "one_label": False},
    "bags": {"method": "att", "accumulate": 2},
    "shared": {"encoder": "bilstm", "method": "partial-label"},
}


def fit(name, data, **more):
    return ceta.fit(data.train[:297], data.dev, **STILL | CASES[name] | more)


def stop_early(history):
    raise KeyboardInterrupt


def main(folder, *names):
    data, folder, scored, score = ceta.load_dataset("demo"), Path(folder), [], Network.batch_scores
    Network.batch_scores = lambda self, batch: (
        scored.extend(batch.rows.tolist()) or score(self, batch)
    )
    running.check_finite = lambda *given: None  # so that only dev rows are scored
    seen = {}
    for name in names:
        model = fit(name, data)
        model.save(folder / f"{name}-{process_index()}")
        seen[name] = model.history.drop(columns="seconds").to_dict("list")
        seen.setdefault("scored", scored.copy())
    if len(names) > 1:
        noisy = {"dropout": 0.3, "checkpoint_steps": 2}
        with suppress(KeyboardInterrupt):
            fit(
                "ceta",
                data,
                checkpoint=folder / f"kept-{process_index()}",
                on_epoch=stop_early,
                **noisy,
            )
        resumed = fit("ceta", data, checkpoint=folder / f"kept-{process_index()}", **noisy)
        seen["resumed"] = [
            model.scorer.encoder.filters.weight.tolist()
            for model in (resumed, fit("ceta", data, **noisy))
        ]
        try:
            fit("bags", data, method="rl2", accumulate=1)
        except ceta.CetaError as error:
            seen["refusal"] = str(error)
    (folder / f"{process_index()}-of-{process_count()}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    if sys.argv[1] == "notebook":
        from accelerate import notebook_launcher

        notebook_launcher(main, sys.argv[3:], num_processes=2, use_port=sys.argv[2])
    else:
        main(*sys.argv[1:])
