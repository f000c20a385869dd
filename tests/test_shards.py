"""Labelling and extracting into folders of shards: the result, going on, and what is refused."""

import json
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
import torch
from collection import FACTS, assert_same, cheap_model, text, write_collection
from support import command, names_in, quick_fit

import ceta_nb as ceta
from ceta_nb.data.formats import streams
from ceta_nb.system import walking
from ceta_nb.system.files import locked
from ceta_nb.workflows.scaling import groups, labels, triples
from ceta_nb.workflows.scaling.identity import state_of

HERE, DOCS = Path(__file__).parent, Path("docs")
EXTRACT = "extract model docs --entities facts.csv"
LABEL = "label docs facts.csv --context sentence"
untyped = pytest.mark.filterwarnings("ignore:The model knows the entity types")


@pytest.fixture(scope="module")
def model():
    return cheap_model()


@pytest.fixture(autouse=True)
def workplace(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_collection(tmp_path)
    model.save("model")


def extract(texts=DOCS, folder="out", **options):
    options = {"entities": "facts.csv", "shard_size": 4} | options
    return ceta.extract_shards(options.pop("model", "model"), texts, folder, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_shards_hold_the_triples_of_one_pass_and_can_be_scored(model, capsys):
    wanted = model.extract(DOCS, entities="facts.csv")
    assert extract() == {"documents": 18, "skipped": 0, "rows": len(wanted), "shards": 5}
    assert_same(pd.read_parquet("out"), wanted)
    status, printed = command(capsys, "score", "out", "facts.csv", "--json")
    assert status == 0 and json.loads(printed)["f1"] == ceta.score_triples(wanted, FACTS).f1 > 0


@pytest.mark.parametrize("options", [{"context": "sentence"}, {"tagger": False}])
def test_label_shards_read_as_the_corpus_of_one_pass(options, monkeypatch):
    monkeypatch.setattr(labels, "_ROWS", 3)
    options = options | {"negative_ratio": math.inf}
    ceta.label_shards(DOCS, "facts.csv", "out", shard_size=1, **options)  # some have no rows
    wanted = ceta.label_distantly(DOCS, "facts.csv", **options)
    pd.testing.assert_frame_equal(ceta.read("out").to_frame(), wanted.to_frame())


def test_a_model_trains_on_label_shards_whose_negatives_are_sampled(capsys):
    line = f"{LABEL} -o out/ --shard-size 6 --negative-ratio 1"
    assert "Found 4 of the 4 facts" in command(capsys, *line.split())[1]
    whole, found = ceta.label_distantly(DOCS, "facts.csv", context="sentence"), ceta.read("out")
    assert (found.label_ids > 0).sum() == (whole.label_ids > 0).sum() == len(found) / 2
    assert command(capsys, "train", "out", "-o", "new", "--method", "logistic")[0] == 0
    assert ceta.load("new").label_counts == ceta.fit(found, method="logistic").label_counts


def test_labels_that_teach_nothing_are_refused():
    with pytest.raises(ceta.CetaError, match="Found 0 of the 1 facts"):
        ceta.label_shards(DOCS, [("Nobody", "born_in", "Nowhere")], "out", context="sentence")


def test_documents_are_extracted_whole_and_merge_as_in_memory():
    corpus = ceta.label_distantly(DOCS, FACTS, context="document", tagger=False)
    (whole := quick_fit(corpus, encoder="cnn")).save("whole")
    options = {"entities": "facts.csv", "threshold": 0}
    extract(model="whole", **options)
    assert_same(pd.read_parquet("out"), whole.extract(DOCS, **options))
    ceta.merge_shards("out", "graph.parquet")
    found, wanted = pd.read_parquet("graph.parquet"), whole.extract(DOCS, merge=True, **options)
    counts = [t.set_index(["head", "relation", "tail"]).evidence.to_dict() for t in (found, wanted)]
    assert counts[0] == counts[1]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@pytest.mark.parametrize("line", [EXTRACT, f"{LABEL} --negative-ratio 1"])
def test_a_killed_command_goes_on_and_writes_the_same_bytes(line, capsys):
    words = [*line.split(), "--shard-size", "4", "-o"]
    killed = subprocess.run([sys.executable, HERE / "scripts/killed_in_a_shard.py", *words, "out"])
    assert killed.returncode == -signal.SIGKILL
    done = {path: path.stat().st_ino for path in Path("out").glob("*.parquet")}
    assert len(done) == 2 and any(Path("out").glob(".ceta-part-*"))
    for reader in (ceta.read, lambda folder: ceta.score_triples(folder, FACTS)):
        with pytest.raises(ceta.CetaError, match="out is not finished"):
            reader("out")
    assert command(capsys, *words, "out")[0] == command(capsys, *words, "unbroken")[0] == 0
    assert contents("out") == contents("unbroken")
    assert done == {path: path.stat().st_ino for path in done}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 0.5}, r"threshold \(then None, now 0.5\)"),
        ({"precision": "bf16"}, r"precision \(then 'fp32', now 'bf16'\)"),
        ({"shard_size": 5}, "shard_size"),
        ({"entities": ["Ada Quill", "Velmora"]}, "entities"),
        ({"aliases": {"Ada Quill": ["Ada"]}}, "aliases"),
        ({"patterns": {"LOC": "day"}}, "patterns"),
        ({"tagger": lambda sentence: []}, "tagger"),
        ({"texts": ["Another text."]}, "other documents: part-000000.parquet had 4, from docs/00"),
    ],
)
def test_another_run_is_refused_with_the_cause(options, cause):
    extract()
    before = contents("out")
    with pytest.raises(ceta.CetaError, match=cause):
        extract(**options)
    assert contents("out") == before


def test_files_count_by_their_content():
    totals = extract()
    assert extract(model=shutil.copytree("model", "moved"), skip_bad=True) == totals
    ceta.fit(
        ceta.label_distantly(DOCS, FACTS, context="sentence"), method="logistic", progress=False
    ).save("moved")
    with pytest.raises(ceta.CetaError, match="differs in model"):
        extract(model="moved")
    with pytest.raises(ceta.CetaError, match="holds triples, not labelled rows"):
        ceta.label_shards(DOCS, "facts.csv", "out", context="sentence")
    ceta.label_shards(DOCS, "facts.csv", "rows", context="sentence")
    FACTS[1:].to_csv("facts.csv", index=False)
    with pytest.raises(ceta.CetaError, match="differs in entities"):
        extract()
    with pytest.raises(ceta.CetaError, match="differs in facts"):
        ceta.label_shards(DOCS, "facts.csv", "rows", context="sentence")


def test_a_string_is_text_and_files_have_an_encoding(model):
    for run in (extract, partial(ceta.label_shards, kb=FACTS, folder="rows")):
        with pytest.raises(ceta.CetaError, match="paths=True"):
            run("docs")
    assert extract("docs", paths=True) == extract(folder="same")
    Path("old.txt").write_text("Zoé Varn was born in Orrin.", "cp1252")
    Path("old.csv").write_text("head,relation,tail\nZoé Varn,born_in,Orrin\n", "cp1252")
    ceta.label_shards(
        "old.txt", "old.csv", "rows", paths=True, encoding="cp1252", context="sentence"
    )
    extract(Path("old.txt"), "old", entities="old.csv", encoding="cp1252", threshold=0)
    assert "Zoé Varn" in {*pd.read_parquet("old")["head"]} & {*ceta.read("rows").to_frame()["head"]}


def spans_of(names, sentence):
    return [(at, at + len(name)) for name in names if (at := sentence.find(name)) >= 0]


class Lister:
    def __init__(self, names):
        self.names, self.lock = names, threading.Lock()

    def __call__(self, sentence):
        return spans_of(self.names, sentence)


def by_global(names):
    space = {"__name__": "__main__", "NAMES": names, "spans_of": spans_of}
    return eval("lambda sentence: [s for _ in [0] for s in spans_of(NAMES, sentence)]", space)


def by_view(names):
    keys = dict.fromkeys(names).keys()
    return lambda sentence: spans_of(keys, sentence)


@untyped
@pytest.mark.parametrize(
    "finder",
    [
        lambda names: lambda sentence: spans_of(names, sentence),
        lambda names: lambda sentence, listed=frozenset(names): spans_of(listed, sentence),
        lambda names: partial(spans_of, names),
        lambda names: Lister(names).__call__,
        Lister,
        by_global,
        by_view,
    ],
)
def test_shards_of_a_function_that_holds_other_names_are_made_again(model, finder):
    first, second = ["Ada Quill", "Velmora"], ["Tomas Reil", "Tolmouth"]
    extract(entities=finder(first), threshold=0)
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.parquet")}
    extract(entities=finder([*first]), threshold=0)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    extract(entities=finder(second), threshold=0)
    assert_same(pd.read_parquet("out"), model.extract(DOCS, entities=finder(second), threshold=0))


@untyped
def test_a_folder_is_unfinished_while_it_is_made_again():
    def finder(stop):
        def find(sentence):
            if stop in sentence:
                raise MemoryError
            return spans_of(["Ada Quill", "Velmora"], sentence)

        return find

    extract(entities=finder("never"))
    with pytest.raises(MemoryError):
        extract(entities=finder("day 12"))
    with pytest.raises(ceta.CetaError, match="not finished"):
        ceta.merge_shards("out", "graph.csv")


def test_a_functions_network_is_known_by_its_weights():
    def finder(weight):
        torch.nn.init.constant_((layer := torch.nn.Linear(1, 1, bias=False)).weight, weight)
        return lambda sentence: layer

    kept = [finder(1), finder(1), finder(2)]
    assert state_of(kept[0]) == state_of(kept[1]) != state_of(kept[2])


def test_added_removed_and_edited_documents_are_noticed(model):
    texts = [*map(text, range(12))]
    extract(texts[:8])
    with pytest.raises(ceta.CetaError, match="finished without text 8"):
        extract(texts)
    with pytest.raises(ceta.CetaError, match="they went on to text 7"):
        extract(texts[:4])
    texts[5] = text(0)
    with pytest.raises(ceta.CetaError, match=r"changed since out.part-000001"):
        extract(texts[:8])
    Path("out/part-000001.parquet").unlink()
    with pytest.raises(ceta.CetaError, match="has lost part-000001"):
        ceta.score_triples("out", FACTS)
    extract(texts[:8])
    assert_same(pd.read_parquet("out"), model.extract(texts[:8], entities="facts.csv"))


def test_a_folder_in_use_or_with_other_files_or_damaged_is_refused():
    with pytest.raises(ceta.CetaError, match="holds other files"):
        extract(folder="model")
    Path("out").mkdir()
    Path("out/Desktop.ini").touch()
    extract()
    with locked(Path("out")), pytest.raises(ceta.CetaError, match="Another run is writing out"):
        extract()
    Path("out/part-000001.parquet").write_bytes(b"PAR1")
    with pytest.raises(ceta.CetaError, match=r"part-000001\.parquet is damaged"):
        extract()
    manifest = Path("out/_shards.json")
    manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(ceta.CetaError, match="Upgrade ceta_nb"):
        ceta.read("out")


def test_precision_reaches_the_model(monkeypatch, capsys):
    asked, load = [], ceta.load

    def spy(path, device, precision):
        asked.append(precision)
        return load(path, device)

    monkeypatch.setattr(triples, "load", spy)
    monkeypatch.setattr(ceta, "load", spy)
    for output in ("out", "out.csv"):
        assert command(capsys, *EXTRACT.split(), "--precision", "bf16", "-o", output)[0] == 0
    assert asked == ["bf16", "bf16"]


def test_a_bad_document_stops_the_run_and_is_then_skipped_alone(model):
    wanted = model.extract(DOCS, entities="facts.csv")
    Path("docs/05b.txt").write_text(text(0) * 200 + "Ada Quill, Velmora, " * 101 + "end.")
    Path("docs/09b.txt").write_bytes(text(0).encode() + b"\xff")
    with pytest.raises(ceta.CetaError, match=r"docs/05b\.txt, line 1: .*202 mentions.*--skip-bad"):
        extract()
    assert names_in(Path("out")) == ["_shards.json", "part-000000.parquet"]
    with pytest.warns(ceta.CetaWarning, match="Skipped 2 of 20 documents"):
        extract(skip_bad=True)
    assert_same(pd.read_parquet("out"), wanted)
    skipped = pd.read_csv("out/_skipped.csv")
    assert skipped["document"].tolist() == ["docs/05b.txt", "docs/09b.txt"]
    assert "not UTF-8" in skipped["cause"][1]


@pytest.mark.parametrize("bad", [0, 5])
def test_a_byte_that_is_not_utf_8_spoils_only_its_json_line(model, bad):
    records = [{"id": f"d{number}", "text": text(number)} for number in range(8)]
    lines = [json.dumps(record).encode() for record in records]
    lines.insert(bad, b'{"id": "latin", "text": "Caf\xe9"}')
    (path := Path("docs.jsonl")).write_bytes(b"\n".join(lines))
    with pytest.warns(ceta.CetaWarning, match=f"Skipped 1 of 9.*line {bad + 1}.*not UTF-8"):
        extract(path, skip_bad=True)
    assert_same(pd.read_parquet("out"), model.extract(records, entities="facts.csv"))


def test_rows_of_a_document_that_fails_late_are_taken_back(monkeypatch):
    monkeypatch.setattr(labels, "_ROWS", 2)
    texts = {"late": text(0) + "Ada Quill, Velmora, " * 101 + "end.", "good": text(0)}
    with pytest.warns(ceta.CetaWarning) as caught:
        ceta.label_shards(texts, FACTS[:1], "out", skip_bad=True, shard_size=1, context="sentence")
    assert [str(each.message)[:14] for each in caught] == ["Skipped 1 of 2"]
    assert set(ceta.read("out").extra["source"]) == {"good, line 1"}


def test_a_bad_line_of_a_table_costs_no_other(model, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE", 500)
    good = [{"id": f"d{number}", "text": text(number)} for number in range(3)]
    bad = [b"{broken", b'{"text": "%s"}' % (b"x" * 1200), b'{"id": 1}']
    first, *others = (json.dumps(record).encode() for record in good)
    Path("docs.jsonl").write_bytes(b"\n".join([first, *bad, *others]))
    with pytest.warns(ceta.CetaWarning, match="Skipped 3 of 6"):
        extract(Path("docs.jsonl"), skip_bad=True)
    assert_same(pd.read_parquet("out"), model.extract(good, entities="facts.csv"))
    lines = [f"docs.jsonl, line {number}" for number in (2, 3, 4)]
    assert pd.read_csv("out/_skipped.csv")["document"].tolist() == lines


def test_a_failure_that_is_no_documents_fault_is_not_skipped(monkeypatch):
    def exhausted(*given):
        raise MemoryError

    monkeypatch.setattr(labels.Labeller, "sampled", exhausted)
    with pytest.raises(MemoryError):
        ceta.label_shards(DOCS, FACTS, "out", skip_bad=True, context="sentence")


def test_documents_are_taken_only_as_they_are_needed(monkeypatch):
    monkeypatch.setattr(groups, "CHARACTERS", 3 * len(text(0)))
    written = []

    def texts():
        for _ in range(10):
            written.append(len([*Path("out").glob("*.parquet")]))
            yield text(0)

    extract(texts(), entities=iter(FACTS.to_numpy().tolist()), shard_size=1000)
    assert written == [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_a_folder_is_walked_in_the_order_of_its_sorted_paths(monkeypatch):
    monkeypatch.setattr(walking, "_NAMES", 3)
    for name in ("docs/00/z.txt", "docs/00 a.txt", "docs/00/a/b.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    files = sorted(filter(Path.is_file, Path("docs").rglob("*")))
    assert [*walking.files_under(Path("docs"))] == files


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{EXTRACT} -o out --merge", "ceta merge"),
        (f"{EXTRACT} -o out.csv --skip-bad", "need a folder of shards"),
        (f"{EXTRACT} -o out --shard-size 0", "shard_size"),
        ("extract docs docs -o out", "not a model folder"),
        ("label docs facts.csv -o out --dev dev.csv", "--dev needs a single file"),
        (f"{LABEL} -o facts.csv/out", "Cannot write"),
    ],
)
def test_a_mistaken_command_writes_nothing(line, message, capsys):
    status, printed = command(capsys, *line.split())
    assert status == 2 and message in printed
    assert names_in(Path()) == ["docs", "facts.csv", "model"]


def test_folders_saved_in_format_1_open_and_go_on(monkeypatch):
    """The archive has the inputs, and each kind of folder whole and killed. Never rewrite it."""
    shutil.unpack_archive(HERE / "saved/shards-1.zip", "saved")
    monkeypatch.chdir("saved")
    with pytest.raises(ceta.CetaError, match="differs in threshold"):
        extract(folder="triples-killed", threshold=0.5)
    extract(folder="triples-killed")
    assert_same(pd.read_parquet("triples-killed")[[*(old := pd.read_parquet("triples"))]], old)
    ceta.label_shards(DOCS, "facts.csv", "rows-killed", shard_size=4, context="sentence")
    rows = pd.read_parquet("rows").drop(columns="mentions")
    for folder in ("rows", "rows-killed"):
        assert_same(ceta.read(folder).to_frame()[[*rows]], rows)
    graph = pd.read_parquet("graph.parquet")
    for folders in (["triples"], ["triples", "triples-killed"]):
        ceta.merge_shards(folders, "merged.parquet")
        assert_same(pd.read_parquet("merged.parquet")[[*graph]], graph)


def test_folders_saved_in_format_2_open_and_go_on(monkeypatch):
    """The archive is laid out as format 1's is, and also has passages. Never rewrite it."""
    shutil.unpack_archive(HERE / "saved/shards-2.zip", "saved")
    monkeypatch.chdir("saved")
    done = {path: path.read_bytes() for path in Path().glob("*-killed/*.parquet")}
    extract(folder="triples-killed")
    ceta.label_shards(DOCS, "facts.csv", "rows-killed", shard_size=4, context="sentence")
    assert len(done) == 4 and done == {path: path.read_bytes() for path in done}
    assert ceta.read("rows-killed").to_frame().equals(ceta.read("rows").to_frame())
    assert [ceta.read(name).context for name in ("rows", "passages")] == ["sentence", "document"]
    for folder in ("triples", "triples-killed"):
        ceta.merge_shards(folder, "merged.parquet")
        assert_same(pd.read_parquet("merged.parquet"), pd.read_parquet("graph.parquet"))


@pytest.fixture
def on_ray(monkeypatch):
    """Calls `extract_on_ray` with a stand-in for Ray, and gives what it asked Ray to run."""

    class Dataset:
        def map_batches(self, worker, **keywords):
            return SimpleNamespace(worker=worker, write_parquet=self.write_parquet, **keywords)

        def write_parquet(self, path, blocks):
            for number, block in enumerate(blocks):
                block.to_parquet(Path(path, f"{number}.parquet"))

    def call(cluster, **options):
        data = SimpleNamespace(Dataset=Dataset, ActorPoolStrategy=SimpleNamespace)
        monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(cluster_resources=lambda: cluster))
        monkeypatch.setitem(sys.modules, "ray.data", data)
        return ceta.extract_on_ray("model", Dataset(), entities="facts.csv", **options)

    return call


@pytest.mark.parametrize(("workers", "cpus", "started"), [(2, 8, 2), (8, 8, 7), (1, 1, 1)])
def test_rays_workers_leave_it_a_cpu_to_read_with(on_ray, workers, cpus, started):
    asked = on_ray({"CPU": float(cpus)}, workers=workers)
    assert asked.compute.size == started and started * asked.num_cpus <= cpus - 1


def test_more_workers_than_ray_can_place_are_refused(on_ray):
    with pytest.raises(ceta.CetaError, match="workers=9 needs that many CPUs, and Ray has 8"):
        on_ray({"CPU": 8.0}, workers=9)
    with pytest.raises(ceta.CetaError, match="and 1 GPUs"):
        on_ray({"CPU": 8.0, "GPU": 1.0}, workers=2, device="cuda")


def test_the_folder_of_a_ray_script_that_died_is_not_merged(on_ray):
    extract({"a": text(0)})
    found = pd.read_parquet("out")

    def dying():
        yield found
        raise KeyboardInterrupt

    dataset = on_ray({"CPU": 2.0}, workers=1)
    with pytest.raises(KeyboardInterrupt):
        dataset.write_parquet("runs/half", blocks=dying())
    with pytest.raises(ceta.CetaError, match="half is not finished"):
        ceta.merge_shards("runs", "graph.csv")
    with pytest.raises(ceta.CetaError, match="holds an unfinished run"):
        dataset.write_parquet("runs/half", blocks=[found])
    dataset.write_parquet("whole", blocks=[found])
    assert names_in(Path("whole")) == ["0.parquet"] and ceta.merge_shards("whole", "graph.csv")


def test_a_ray_worker_gives_the_triples_of_one_process(on_ray, model):
    asked = on_ray({"CPU": 2.0}, workers=1, skip_bad=True)
    worker = asked.worker(*asked.fn_constructor_args)
    records = [{"id": f"d{number}", "text": text(number)} for number in range(4)]
    roster = {"id": "roster", "text": "Ada Quill, Velmora, " * 101 + "end."}
    with pytest.warns(ceta.CetaWarning, match="Skipped roster"):
        found = worker(pa.Table.from_pylist([*records, roster, {"id": "p", "text": "docs"}]))
    assert_same(found.to_pandas(), model.extract(records, entities="facts.csv"))
    assert worker(pa.table({"id": [1], "text": ["It rained."]})).schema == found.schema


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_share_the_documents_and_the_teachers_questions():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(server.getsockname()[1])]
    Path("bad.txt").write_text("Ada Quill, " * 300, encoding="utf-8")
    torchrun = [sys.executable, "-m", "torch.distributed.run", *address, "--nproc-per-node", "2"]
    local = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    script = HERE / "scripts/extract_together.py"
    subprocess.run(
        [*torchrun, script, f"{EXTRACT} --device cpu"], env=local, check=True, timeout=400
    )
    first, second = both = [json.loads(Path(f"{n}.json").read_bytes()) for n in (0, 1)]
    extract(device="cpu")
    assert contents("together") == contents("out")
    assert [[name[10] for name in each["written"]] for each in both] == [[*"024"], [*"13"]]
    assert "Wrote" in first["shards"][1] and second["shards"] == [0, ""]
    for each in both:
        assert each["file"][0] == each["other"][0] == each["bad"][0] == 2
        assert "2 processes cannot write one file" in each["file"][1]
        assert "threshold" in each["other"][1] and re.search("bad.txt.*mentions", each["bad"][1])
        assert "documents" in each["apart"]
        assert each["answers"] == [*range(9)] and len(each["read"]) in (4, 5)
    assert len({*first["read"], *second["read"]}) == 9


def test_a_file_that_is_no_document_is_counted_and_stops_nothing(model):
    wanted = model.extract(DOCS, entities="facts.csv")
    Path("docs/03.png").write_bytes(b"\x89PNG")
    Path("docs/07.pdf").write_bytes(b"%PDF-1.4 cut short")
    with pytest.warns(ceta.CetaWarning, match="Skipped 2 of 20"):
        assert extract()["skipped"] == 2
    assert pd.read_csv("out/_skipped.csv")["document"].tolist() == ["docs/03.png", "docs/07.pdf"]
    assert_same(pd.read_parquet("out"), wanted)
