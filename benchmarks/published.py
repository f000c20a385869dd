"""The rows of CETA's Tables 2 to 4 (Liu et al. 2022): keywords of `fit`, and published figures."""

from typing import Any, NamedTuple


class Row(NamedTuple):
    method: str
    encoder: str
    precision: float
    recall: float
    f1: float
    classifiers: int | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        more = {"classifiers": self.classifiers} if self.classifiers else {}
        return {"method": self.method, "encoder": self.encoder, **more}


NYT = {
    "CNN": Row("ce", "cnn", 35.75, 64.54, 46.01),
    "PCNN": Row("ce", "pcnn", 36.06, 64.86, 46.35),
    "BiLSTM": Row("ce", "bilstm", 35.52, 67.41, 46.53),
    "BERT": Row("ce", "bert", 36.21, 70.41, 47.82),
    "PCNN + ATT": Row("att", "pcnn", 45.41, 30.03, 36.15),
    "PCNN + RA_BAG_ATT": Row("ra-bag-att", "pcnn", 56.76, 50.60, 53.50),
    "CNN + RL1": Row("rl1", "cnn", 39.41, 61.61, 48.07),
    "CNN + RL2": Row("rl2", "cnn", 40.23, 63.78, 49.34),
    "BiLSTM + ARNOR": Row("arnor", "bilstm", 65.23, 56.79, 60.90),
    "BiLSTM + SENT": Row("sent", "bilstm", 71.22, 59.75, 64.99),
    "BERT + BiLSTM + SENT": Row("sent", "bert-bilstm", 76.34, 63.66, 69.42),
    "BiLSTM + CETA": Row("ceta", "bilstm", 71.34, 61.12, 65.83),
    "BERT + CETA": Row("ceta", "bert", 63.98, 69.13, 66.45),
    "BERT + BiLSTM + CETA": Row("ceta", "bert-bilstm", 76.29, 64.63, 69.98),
    "BiLSTM + CETA, 3 classifiers": Row("ceta", "bilstm", 71.46, 61.37, 66.03, 3),
    "BiLSTM + CETA, 4 classifiers": Row("ceta", "bilstm", 71.49, 61.39, 66.05, 4),
}
KBP = {
    "PCNN": Row("ce", "pcnn", 56.12, 33.38, 41.75),
    "BiLSTM": Row("ce", "bilstm", 57.10, 47.06, 51.48),
    "PCNN + ATT": Row("att", "pcnn", 72.65, 29.24, 41.69),
    "PCNN + RL1": Row("rl1", "pcnn", 57.64, 38.79, 46.32),
    "PCNN + DSGAN": Row("dsgan", "pcnn", 59.86, 38.54, 46.65),
    "BiLSTM + ARNOR": Row("arnor", "bilstm", 54.83, 34.59, 42.35),
    "PCNN + SENT": Row("sent", "pcnn", 59.98, 32.78, 42.39),
    "BiLSTM + CETA": Row("ceta", "bilstm", 59.74, 56.15, 57.89),
    "PCNN + CETA": Row("ceta", "pcnn", 58.72, 39.83, 47.46),
}
