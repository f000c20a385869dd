"""Several ways to predict, scored on dev from one training run. None of them changes the run."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

import ceta_nb as ceta
from ceta_nb.data.corpus import Ints
from ceta_nb.methods.base import LossMethod, RowObjective
from ceta_nb.methods.ceta import Ceta
from ceta_nb.methods.job import Fitted, Job
from ceta_nb.methods.plain import Plain
from ceta_nb.methods.rows import dev_scores
from ceta_nb.networks.encoders.batches import Batch
from ceta_nb.training.objective import Record

MEMORY = 300  # updates that the moving average of the weights reaches back over


class Watching(RowObjective):
    """Also scores each head and their mean, with the weights as they are and with their average."""

    def __init__(self, method: LossMethod, job: Job, sort: bool = True) -> None:
        super().__init__(method, job)
        self.live = [p.data for p in self.network.parameters() if p.requires_grad]
        self.average, self.updates, self.sort = [p.clone() for p in self.live], 0, sort

    def batches(self, size: int, rng: np.random.Generator) -> list[Ints]:
        if self.sort:
            return super().batches(size, rng)
        rows = rng.permutation(self.sampler.draw(rng))
        return np.split(rows, range(size, len(rows), size))

    def forward(self, batch: Ints, done: float, phase: int) -> dict[str, Tensor]:
        self.updates += 1
        for average, live in zip(self.average, self.live, strict=True):
            average.lerp_(live, max(1 / MEMORY, 4 / (self.updates + 3)))
        return super().forward(batch, done, phase)

    def _swap(self) -> None:
        for average, live in zip(self.average, self.live, strict=True):
            kept = live.clone()
            live.copy_(average)
            average.copy_(kept)

    def _scores(self, suffix: str) -> dict[str, float]:
        network, dev = self.network, self.job.dev
        assert dev is not None and self.dev_examples is not None

        def chances(batch: Batch) -> Tensor:
            return network.classifiers(network.encoder(batch)).softmax(-1).transpose(0, 1)

        each = network.read_rows(self.dev_examples, chances).mean(0)
        ways = {"first": each[:, 0], "last": each[:, -1], "mean": each.mean(1)}
        return {
            f"watched {name}{suffix} {score.removeprefix('dev_')}": value
            for name, way in ways.items()
            for score, value in dev_scores(torch.log(way).numpy(), dev).items()
        }

    def review(self, logged: Record, done: float) -> dict[str, float]:
        self._swap()
        averaged = self._scores(", averaged")
        self._swap()
        return super().review(logged, done) | self._scores("") | averaged


@dataclass(frozen=True, kw_only=True)
class WatchedPlain(Plain):
    def fit(self, job: Job) -> Fitted:
        return job.run(Watching(self, job))


@dataclass(frozen=True, kw_only=True)
class WatchedCeta(Ceta):
    sort: bool = True  # whether a batch's rows are alike in length

    def fit(self, job: Job) -> Fitted:
        return job.run(Watching(self, job, self.sort))


def watched(model: ceta.Model) -> dict[str, float]:
    """For each way to predict, the scores of its best epoch, and its F1 at the last one."""
    history, found = model.history, dict[str, float]()
    for column in history.filter(regex="^watched .* f1$"):
        way, best = column.removesuffix(" f1"), history.loc[history[column].idxmax()]
        found |= {f"{way} {name}": best[f"{way} {name}"] for name in ("precision", "recall", "f1")}
        found |= {f"{way} epoch": best.epoch, f"{way} end": history[column].iloc[-1]}
    return found
