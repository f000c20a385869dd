"""The moving average of the weights."""

import numpy as np
import pytest
import torch
from torch import nn

from ceta_nb.config.presets import preset_values
from ceta_nb.training.checkpoints import Checkpoint
from ceta_nb.training.loop import Interrupted, TrainingSettings, train
from ceta_nb.training.objective import Objective

STEADY = {"epochs": 3, "optimizer": "sgd", "learning_rate": 1, "schedule": "constant"}


class Walk(Objective):
    """One weight, which each of an epoch's five updates raises by 1."""

    def __init__(self, best=None, stop_at=None):
        super().__init__()
        self.weight, self.best, self.stop_at = nn.Parameter(torch.zeros(())), best, stop_at
        self.seen = []

    def batches(self, size, rng):
        return [np.arange(1)] * 5

    def forward(self, batch, done, phase):
        if self.weight.item() == self.stop_at:
            raise KeyboardInterrupt
        self.seen.append(self.weight.item())
        return {"loss": -self.weight}

    def review(self, logged, done):
        scores = {} if self.best is None else {"dev_f1": -abs(self.weight.item() - self.best)}
        return scores | {"weight": self.weight.item()}


def walked(walk, checkpoint=None):
    values = preset_values("demo") | STEADY | {"average": 3, "device": "cpu"}
    return train(walk, TrainingSettings.pick(values), 0, False, checkpoint=checkpoint)


def average_after(updates):
    average = 0
    for update in range(1, updates + 1):
        average += max(1 / 3, 4 / (update + 3)) * (update - average)
    return pytest.approx(average)


def test_dev_scores_the_average_and_training_never_reads_it():
    history = walked(walk := Walk())
    assert history.weight.tolist() == [average_after(updates) for updates in (5, 10, 15)]
    assert walk.seen == list(range(15))
    assert walk.weight.item() == average_after(15)


def test_the_best_epoch_s_average_is_kept():
    walked(walk := Walk(best=8))
    assert walk.weight.item() == average_after(10)


def test_an_interrupted_run_gives_its_average_and_resumes_to_the_same_end(tmp_path):
    checkpoint = Checkpoint(tmp_path / "walk.pt", {}, every=1)
    with pytest.raises(Interrupted):
        walked(stopped := Walk(stop_at=13), checkpoint)
    assert stopped.weight.item() == average_after(13)
    for expected in ([13, 14], []):  # the second time, the run has finished
        walked(resumed := Walk(), checkpoint)
        assert resumed.seen == expected and resumed.weight.item() == average_after(15)
