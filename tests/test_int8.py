"""Prediction in 8-bit integers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import ceta_nb as ceta
from ceta_nb.networks.entailment import SMALL
from ceta_nb.networks.fast import int8
from ceta_nb.networks.fast.int8 import Int8, each_batch, prediction_arithmetic
from ceta_nb.system.hardware import seeded

CPU = torch.device("cpu")


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(400,), (1, 400), (3, 7, 400), (0, 400)])
def test_a_layer_is_close_to_its_plain_form(shape, bias):
    with seeded(0), torch.no_grad():
        layer, values = nn.Linear(400, 300, bias=bias), torch.randn(shape)
        layer.weight[0] = 0
        exact = layer(values)
        with Int8()():
            rough = layer(values)
    assert rough.shape == exact.shape and torch.allclose(rough, exact, atol=0.04)
    assert torch.equal(rough, exact) == (0 in shape)


def test_the_largest_values_do_not_overflow_and_zeros_stay_zeros():
    layer = nn.Linear(512, 256, bias=False).requires_grad_(False)
    layer.weight.fill_(1)
    with torch.no_grad(), Int8()():
        found = layer(torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 512))
    assert torch.allclose(found, torch.tensor([[512.0], [-512.0], [0.0]]))


def test_training_and_later_calls_are_untouched():
    layer, values = nn.Linear(400, 300), torch.ones(2, 400)
    exact = layer(values)
    with Int8()():
        assert torch.equal(layer(values), exact) and layer(values).requires_grad
    with torch.no_grad():
        assert torch.equal(layer(values), exact)


def test_batches_side_by_side_give_the_same_and_leave_the_threads_as_they_were():
    with seeded(0):
        layer, batches = nn.Linear(400, 300), torch.randn(15, 400).split(2)
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(3)
    try:
        with torch.no_grad(), Int8()():
            expected = torch.cat([layer(batch) for batch in batches])
            layer.register_forward_hook(lambda *_: seen.add(torch.get_num_threads()))
            found = torch.cat(each_batch(layer, batches))
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
    assert torch.allclose(found, expected, atol=1e-6) and seen == {1}


def test_it_is_refused_with_the_cause(monkeypatch):
    with pytest.raises(ceta.CetaError, match="for a CPU"):
        prediction_arithmetic("int8", torch.device("cuda"))
    with pytest.raises(ceta.CetaError, match="fp16, int8, not 'int4'"):
        prediction_arithmetic("int4", CPU)
    monkeypatch.setattr(int8, "find_spec", lambda name: None)
    with pytest.raises(ceta.CetaError, match=r"ceta_nb\[int8\]"):
        prediction_arithmetic(" INT8", CPU)


def test_the_real_teacher_answers_alike_and_its_answers_are_kept_apart():
    data = ceta.load_dataset("demo")
    rough = ceta.zero_shot(data.relations, pretrained=SMALL, precision="int8")
    scorer, rows = rough.scorer, data.dev[:12]
    with rough.arithmetic():
        found, identity = scorer.features(rows), scorer.reader.identity()
    gaps = np.abs(found - scorer.features(rows))
    assert 0 < gaps.max() < 1.5 and gaps.mean() < 0.2
    assert identity != scorer.reader.identity()
