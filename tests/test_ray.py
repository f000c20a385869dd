"""Extraction on a real local Ray with two workers. Run with `pytest -m ray`."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from collection import FACTS, assert_same, cheap_model, text
from test_reference import ENTRIES, NEEDS_RAY, run_example

import ceta_nb as ceta

pytestmark = pytest.mark.ray
RECORDS = [{"id": f"d{n:03}", "text": f"{text(n)} This is number {n}."} for n in range(120)]
ORDER = ["document", "head_start", "tail_start", "relation"]


@pytest.fixture(scope="module")
def ray():
    """A Ray of our own, which speaks only on loopback. It reads its settings on being imported."""
    assert "ray" not in sys.modules
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the metadata services which cloud it is on, even when usage
        # statistics are off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # use loopback, and seek no outward address
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        import ray

        ray.init(
            address="local", include_dashboard=False, num_cpus=3, object_store_memory=200_000_000,
            num_gpus=0, resources={"TPU": 0},  # a TPU would be looked up in a metadata service
        )  # fmt: skip
        try:
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            yield ray
        finally:
            ray.shutdown()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FACTS.to_csv("facts.csv", index=False)
    (model := cheap_model()).save("model")
    return model


class Witness:
    """A tagger that finds nothing. It logs its worker's loads, and kills that worker once."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):  # as it arrives in a worker
        self.folder = state["folder"]
        sys.addaudithook(self.note_loads)

    def note_loads(self, event, arguments):
        if event == "open" and str(arguments[0]).endswith("model.json"):
            self.note("loads")

    def note(self, what):
        with (self.folder / what).open("a") as log:
            print(os.getpid(), file=log)

    def __call__(self, sentence):
        self.note("reads")
        if sentence == "This is number 65." and not (self.folder / "killed").exists():
            self.note("killed")
            os.kill(os.getpid(), signal.SIGKILL)
        return []


def test_two_workers_of_which_one_is_killed_give_the_triples_of_one_process(ray, model, tmp_path):
    documents = ray.data.from_items(RECORDS, override_num_blocks=12)
    options = {"entities": "facts.csv", "tagger": Witness(tmp_path), "batch_size": 10}
    triples = ceta.extract_on_ray("model", documents, workers=2, **options)
    triples.write_parquet(str(tmp_path / "out"))
    found, wanted = pd.read_parquet("out"), model.extract(RECORDS, entities="facts.csv")
    assert_same(*(table.sort_values(ORDER, ignore_index=True) for table in (found, wanted)))
    loads, reads, killed = (Path(log).read_text().split() for log in ("loads", "reads", "killed"))
    assert len(killed) == 1 and len(set(reads)) > 1
    assert set(reads) <= set(loads) and len(set(loads)) == len(loads) <= 3
    ceta.merge_shards("out", "graph.parquet")
    merged = pd.read_parquet("graph.parquet"), model.extract(RECORDS, entities=FACTS, merge=True)
    counts = [t.set_index(["head", "relation", "tail"]).evidence.to_dict() for t in merged]
    assert counts[0] == counts[1]


def test_a_bad_document_stops_the_work_or_is_skipped(ray, model):
    bad = {"id": "roster", "text": "Ada Quill, Velmora, " * 101 + "end."}
    good = [*RECORDS[:5], {"id": "name", "text": "facts.csv"}]
    documents = ray.data.from_items([bad, *good], override_num_blocks=1)
    options = {"workers": 1, "entities": FACTS}
    with pytest.raises(Exception, match="roster, line 1: a sentence with 202 mentions"):
        ceta.extract_on_ray("model", documents, **options).materialize()
    found = ceta.extract_on_ray("model", documents, skip_bad=True, **options).to_pandas()
    assert_same(found, model.extract(good, entities=FACTS))
    with pytest.raises(ceta.CetaError, match="must be a Ray dataset"):
        ceta.extract_on_ray("model", RECORDS, **options)


def test_the_example_in_the_reference(ray, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    story = "Ada Quill was born in Velmora."
    names = {"Ada Quill": "PERSON", "Velmora": "LOCATION"}
    [entry] = [entry for entry in ENTRIES if entry.name in NEEDS_RAY]
    seen = {"ceta": ceta, "model": demo_model, "story": story, "names": names}
    run_example(entry.text, seen)
    assert_same(seen["triples"].to_pandas(), demo_model.extract({"story": story}, entities=names))
