"""A package of someone else's, which adds a method, a scorer and an encoder by entry points."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ceta_nb.config.settings import Weight
from ceta_nb.methods.base import Method
from ceta_nb.methods.job import Fitted
from ceta_nb.networks.encoders.words import WordEncoder
from ceta_nb.scorers.base import Scorer


@dataclass
class Shares(Scorer):
    kind = "shares"
    shares: list

    def log_probabilities(self, corpus):
        return np.tile(np.log(self.shares), (len(corpus), 1))

    def features(self, corpus):
        return np.empty((len(corpus), 0))

    def write(self, folder):
        return {"shares": self.shares}

    @classmethod
    def read(cls, folder, state, device, load):
        return cls(state["shares"])


@dataclass(frozen=True, kw_only=True)
class Commonest(Method):
    smoothing: Weight = 1

    def fit(self, job):
        counts = np.bincount(job.train.label_ids, minlength=len(job.train.labels)) + self.smoothing
        return Fitted(Shares((counts / counts.sum()).tolist()), pd.DataFrame({"epoch": [1]}))


class Average(WordEncoder):
    def add_layers(self, width, hidden_size):
        self.size = 2 * width

    def encode(self, batch):
        return batch.pool(self.inputs(batch)[0])
