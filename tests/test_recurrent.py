"""The two-layer encoders, and the training that the shifted-label paper gives them."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import CPU, RECURRENT, new_encoder, quick_fit

import ceta_nb as ceta
from ceta_nb.methods.base import RowObjective
from ceta_nb.workflows.comparisons import comparing

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")


@pytest.mark.parametrize("name", RECURRENT)
def test_ceta_learns_with_it_and_it_reloads(demo, tmp_path, name):
    clean = demo.dev[:600]
    model = quick_fit(
        clean, encoder=name, epochs=24 + 16 * (name == "pa-lstm"), batch_size=64, ramp=0.9
    )
    assert model.evaluate(clean).f1 > 0.4
    model.save(tmp_path / "model")
    assert ceta.load(tmp_path / "model").predict(clean[:50]).equals(model.predict(clean[:50]))


@pytest.mark.parametrize(("name", "kind"), [("bilstm2", torch.nn.LSTM), ("bigru", torch.nn.GRU)])
def test_z_is_the_final_states_of_pytorchs_two_layer_network(demo, name, kind):
    encoder = new_encoder(demo.dev[:30], name)
    plain = kind(encoder.pair.size, encoder.size // 2, num_layers=2, bidirectional=True)
    plain.load_state_dict({
        f"{key[:-1]}{depth}{suffix}": value
        for depth, layer in enumerate([encoder.lower, encoder.upper])
        for suffix, cell in (("", layer.ahead), ("_reverse", layer.back))
        for key, value in cell.state_dict().items()
    })  # fmt: skip
    batch = encoder.prepare(demo.dev[:30], CPU).batch(np.arange(30))
    for z, inputs, mask in zip(encoder(batch), *encoder.inputs(batch), strict=True):
        final = plain(inputs[mask])[1]
        assert torch.allclose(
            z, (final[0] if kind is torch.nn.LSTM else final)[-2:].flatten(), atol=1e-5
        )


def test_positions_reach_the_position_aware_lstm_only_through_its_attention(demo):
    encoder = new_encoder(demo.dev[:30], "pa-lstm")
    examples = encoder.prepare(demo.dev[:30], CPU)
    batch = examples.batch(np.arange(30))

    def heeds_positions():
        return torch.autograd.grad(encoder(batch).sum(), encoder.pair.positions.weight)[0].any()

    assert not heeds_positions()  # attention starts uniform
    torch.nn.init.normal_(encoder.score.weight, std=50)
    assert heeds_positions()
    shortest = int(batch.mask.sum(1).argmin())
    assert torch.allclose(
        encoder(batch)[shortest], encoder(examples.batch(np.array([shortest])))[0], atol=1e-5
    )


@pytest.mark.parametrize("name", RECURRENT)
@pytest.mark.parametrize("dropout", ["input_dropout", "layer_dropout", "dropout", None])
def test_each_of_the_three_dropouts_acts(demo, name, dropout):
    rates = {key: 0.5 * (key == dropout) for key in ("input_dropout", "layer_dropout", "dropout")}
    encoder = new_encoder(demo.dev[:9], name, **rates).train()
    batch = encoder.prepare(demo.dev[:9], CPU).batch(np.arange(9))
    assert torch.equal(encoder(batch), encoder(batch)) == (dropout is None)


def test_sgd_starts_at_one_and_falls_tenfold_after_three_epochs_without_a_lower_dev_loss(
    demo, monkeypatch
):
    losses, rates, step = iter([5, 4, 4, 6, 5, 3, 4, 4, 4, 1]), [], torch.optim.SGD.step
    monkeypatch.setattr(
        torch.optim.SGD, "step", lambda s, *a: rates.append(s.param_groups[0]["lr"]) or step(s, *a)
    )
    rows, paper = demo.dev[:60], {"preset": "paper", "vectors": None, "hidden_size": 8}
    model = quick_fit(rows, rows, method="ce", encoder="bigru", **paper)
    own = model.predict_proba(rows).to_numpy()[np.arange(60), rows.label_ids]
    assert model.history.dev_loss[0] == pytest.approx(-np.log(own).mean(), rel=1e-4)
    monkeypatch.setattr(RowObjective, "review", lambda *_: {"dev_loss": next(losses)})
    quick_fit(rows, rows, method="ce", encoder="bigru", epochs=10, **paper)
    assert rates[1:] == pytest.approx([1] * 5 + [0.1] * 4 + [0.01])


def test_the_dropout_search_is_greedy_and_reads_only_dev(demo, monkeypatch):
    def compare(data, systems, encoders, seeds, *, split, **options):
        own = systems["trial"]
        assert split == "dev"
        misses = (
            own["input_dropout"] - 0.7,
            own["layer_dropout"] - 0.3,
            own["dropout"] - own["input_dropout"],
        )
        return type("Result", (), {"runs": pd.DataFrame({"f1": [1 - np.abs(misses) @ [9, 3, 1]]})})

    monkeypatch.setattr(comparing, "compare", compare)
    table = ceta.search_dropouts(demo, "ce", "bigru", preset="paper")
    assert len(table) == 12 and table[table.best].iloc[0, :3].tolist() == [0.7, 0.3, 0.7]
    with pytest.raises(ceta.CetaError, match="input_dropout cannot be searched"):
        ceta.search_dropouts(demo, "logistic")
