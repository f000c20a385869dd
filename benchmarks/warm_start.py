"""CETA with a warm start: the contest begins after a third of training."""

from dataclasses import dataclass

from torch import Tensor

from ceta_nb.methods.base import Step
from ceta_nb.methods.ceta import Ceta


@dataclass(frozen=True, kw_only=True)
class WarmCeta(Ceta):
    def strength(self, step: Step) -> Tensor | float:
        return super().strength(step) * (step.done >= 1 / 3)
