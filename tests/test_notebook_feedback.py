"""What a notebook's reader is told: by a stopped cell, a bar and a method of their own."""

from dataclasses import dataclass

import pytest
from support import quick_fit

import ceta_nb as ceta
from ceta_nb.methods.base import LossMethod
from ceta_nb.system.progress import progress_bar
from ceta_nb.training.loop import Interrupted


def test_the_lines_that_a_stopped_cell_offers_need_no_import_and_outlast_errors(demo, monkeypatch):
    def stop(history):
        raise KeyboardInterrupt

    monkeypatch.setattr(Interrupted, "offered", None)
    with pytest.raises(ceta.CetaError, match="No stopped cell"):
        ceta.stopped_model()
    with pytest.raises(KeyboardInterrupt) as stopped:
        quick_fit(demo.train[:40], method="ce", encoder="cnn", on_epoch=stop)
    _, *lines = stopped.value._render_traceback_()
    assert Interrupted(None)._render_traceback_() == ["Training was stopped."]
    monkeypatch.setattr("sys.last_value", NameError(), raising=False)
    exec("\n".join(lines), names := {})
    assert names["model"] is stopped.value.kept and len(names["model"].history) == 1


@pytest.fixture
def outputs(monkeypatch):
    """The outputs of a cell, as Jupyter would keep them."""
    kept = {}

    class Kernel:
        shell = display_pub = property(lambda self: self)

        def publish(self, data, transient, update):
            assert update == (transient["display_id"] in kept)
            kept[transient["display_id"]] = data

    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr("ipykernel.kernelbase.Kernel.initialized", lambda: True)
    monkeypatch.setattr("ipykernel.kernelbase.Kernel.instance", Kernel)
    return kept


def test_bars_in_a_notebook_are_plain_outputs_that_end_empty(outputs, capsys):
    with progress_bar(True, wait=60, total=1) as late:
        late.update()
    assert not outputs
    with pytest.raises(KeyboardInterrupt), progress_bar(True, desc="<i>", mininterval=0) as outer:
        outer.total = 4
        outer.update(1)
        assert list(progress_bar(True, iterable="ab")) == ["a", "b"]
        shown, ended = (data["text/html"] for data in outputs.values())
        assert 'value="1" max="4"' in shown and "&lt;i&gt;" in shown and not ended
        raise KeyboardInterrupt
    assert list(outputs.values()) == [{"text/plain": "", "text/html": ""}] * 2
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        (lambda each: each.mean(), "returned a bare Tensor"),
        (lambda each: None, "returned None"),
        (lambda each: {"cost": each.mean()}, 'no tensor as "loss"'),
        (lambda each: {"loss": each.mean().item()}, 'no tensor as "loss"'),
        (lambda each: {"loss": each}, "a loss of shape"),
        (lambda each: {"loss": each.mean().detach()}, "no gradient"),
    ],
)
def test_a_loss_of_the_wrong_kind_is_named(demo, result, fault):
    @dataclass(frozen=True, kw_only=True)
    class Mine(LossMethod):
        def losses(self, z, logits, labels, step):
            return result(logits[0, :, 0])

    with pytest.raises(ceta.CetaError, match=f"Mine.losses .*{fault}.*Return a dict"):
        quick_fit(demo.train[:20], method=Mine(), encoder="cnn")
