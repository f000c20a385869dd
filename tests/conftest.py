import os
from pathlib import Path

import pooch
import pytest
import torch
from support import tiny_reader

import ceta_nb as ceta


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CETA_DATA"):
        pytest.skip("needs the real corpora: set CETA_DATA to their folder")
    return Path(os.environ["CETA_DATA"])


@pytest.fixture(scope="session")
def demo():
    return ceta.load_dataset("demo")


@pytest.fixture(scope="session")
def demo_model(demo):
    return ceta.fit(demo.train, demo.dev, preset="demo", epochs=3, progress=False)


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    return tiny_reader(tmp_path_factory.mktemp("reader"))


@pytest.fixture
def own_answers(tmp_path, monkeypatch):
    """A new folder for the teacher's answers, in place of the user's."""
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")


def pytest_collection_modifyitems(config, items):
    """Without CUDA the GPU tests are deselected, so that a skip always means missing data."""
    on_gpu = [item for item in items if item.get_closest_marker("gpu")]
    if on_gpu and not torch.cuda.is_available():
        config.hook.pytest_deselected(items=on_gpu)
        items[:] = [item for item in items if item not in on_gpu]
