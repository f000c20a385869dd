"""Labelling and extracting into folders of shards: the result, going on, and what is refused."""

import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from ceta_nb.text import labelling
from collection import FACTS, assert_same, cheap_model, text, write_collection
from support import command, names_in, quick_fit

import ceta_nb as ceta
from ceta_nb.data.formats import streams
from ceta_nb.system import walking
from ceta_nb.system.files import locked
from ceta_nb.workflows.scaling import groups, labels, triples

pytestmark = pytest.mark.filterwarnings("ignore::ceta_nb.errors.CetaWarning")
HERE = Path(__file__).parent
EXTRACT = "extract model docs --entities facts.csv"


@pytest.fixture(scope="module")
def model():
    return cheap_model()


@pytest.fixture(autouse=True)
def workplace(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_collection(tmp_path)
    model.save("model")


def extract(texts="docs", folder="out", **options):
    options = {"entities": "facts.csv", "shard_size": 4} | options
    return ceta.extract_shards(options.pop("model", "model"), texts, folder, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_shards_hold_the_triples_of_one_pass_and_can_be_scored(model, capsys):
    wanted = model.extract("docs", entities="facts.csv")
    assert extract() == {"documents": 18, "skipped": 0, "rows": len(wanted), "shards": 5}
    assert_same(pd.read_parquet("out"), wanted)
    status, printed = command(capsys, "score", "out", "facts.csv", "--json")
    assert status == 0 and json.loads(printed)["f1"] == ceta.score_triples(wanted, FACTS).f1 > 0


@pytest.mark.parametrize("options", [{}, {"context": "document", "tagger": False}])
def test_label_shards_read_as_the_corpus_of_one_pass(options, monkeypatch):
    monkeypatch.setattr(labels, "_ROWS", 3)
    options = options | {"negative_ratio": math.inf}
    ceta.label_shards("docs", "facts.csv", "out", shard_size=1, **options)  # some have no rows
    wanted = ceta.label_distantly("docs", "facts.csv", **options)
    pd.testing.assert_frame_equal(ceta.read("out").to_frame(), wanted.to_frame())


def test_a_model_trains_on_label_shards_whose_negatives_are_sampled(capsys):
    line = "label docs facts.csv -o out/ --shard-size 6 --negative-ratio 1"
    assert "Found 4 of the 4 facts" in command(capsys, *line.split())[1]
    whole, found = ceta.label_distantly("docs", "facts.csv"), ceta.read("out")
    assert (found.label_ids > 0).sum() == (whole.label_ids > 0).sum() == len(found) / 2
    assert command(capsys, "train", "out", "-o", "new", "--method", "logistic")[0] == 0
    assert ceta.load("new").label_counts == ceta.fit(found, method="logistic").label_counts


def test_labels_that_teach_nothing_are_refused():
    with pytest.raises(ceta.CetaError, match="Found 0 of the 1 facts"):
        ceta.label_shards("docs", [("Nobody", "born_in", "Nowhere")], "out")


def test_documents_are_extracted_whole_and_merge_as_in_memory():
    corpus = ceta.label_distantly("docs", FACTS, context="document", tagger=False)
    (whole := quick_fit(corpus, encoder="cnn")).save("whole")
    options = {"entities": "facts.csv", "threshold": 0}
    extract(model="whole", **options)
    assert_same(pd.read_parquet("out"), whole.extract("docs", **options))
    ceta.merge_shards("out", "graph.parquet")
    found, wanted = pd.read_parquet("graph.parquet"), whole.extract("docs", merge=True, **options)
    counts = [t.set_index(["head", "relation", "tail"]).evidence.to_dict() for t in (found, wanted)]
    assert counts[0] == counts[1]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@pytest.mark.parametrize("line", [EXTRACT, "label docs facts.csv --negative-ratio 1"])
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
    ceta.fit(ceta.label_distantly("docs", FACTS), method="logistic", progress=False).save("moved")
    with pytest.raises(ceta.CetaError, match="differs in model"):
        extract(model="moved")
    with pytest.raises(ceta.CetaError, match="holds triples, not labelled rows"):
        ceta.label_shards("docs", "facts.csv", "out")
    ceta.label_shards("docs", "facts.csv", "rows")
    FACTS[1:].to_csv("facts.csv", index=False)
    with pytest.raises(ceta.CetaError, match="differs in entities"):
        extract()
    with pytest.raises(ceta.CetaError, match="differs in facts"):
        ceta.label_shards("docs", "facts.csv", "rows")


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
    extract()
    with locked(Path("out")), pytest.raises(ceta.CetaError, match="Another run is writing out"):
        extract()
    Path("out/part-000001.parquet").write_bytes(b"PAR1")
    with pytest.raises(ceta.CetaError, match=r"part-000001\.parquet is damaged"):
        extract()
    manifest = Path("out/_shards.json")
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 2'))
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
    wanted = model.extract("docs", entities="facts.csv")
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


def test_rows_of_a_document_that_fails_late_are_taken_back(monkeypatch):
    monkeypatch.setattr(labels, "_ROWS", 2)
    texts = {"late": text(0) + "Ada Quill, Velmora, " * 101 + "end.", "good": text(0)}
    ceta.label_shards(texts, FACTS, "out", skip_bad=True, shard_size=1)
    assert set(ceta.read("out").extra["source"]) == {"good, line 1"}


def test_a_bad_line_of_a_table_costs_no_other(model, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE", 500)
    good = [{"id": f"d{number}", "text": text(number)} for number in range(3)]
    bad = [b'{"text": "\xff"}', b"{broken", b'{"text": "%s"}' % (b"x" * 1200), b'{"id": 1}']
    first, *others = (json.dumps(record).encode() for record in good)
    Path("docs.jsonl").write_bytes(b"\n".join([first, *bad, *others]))
    extract("docs.jsonl", skip_bad=True)
    assert_same(pd.read_parquet("out"), model.extract(good, entities="facts.csv"))
    lines = [f"docs.jsonl, line {number}" for number in (2, 3, 4, 5)]
    assert pd.read_csv("out/_skipped.csv")["document"].tolist() == lines


def test_a_failure_that_is_no_documents_fault_is_not_skipped(monkeypatch):
    def exhausted(*given):
        raise MemoryError

    monkeypatch.setattr(labelling, "check_pairs", exhausted)
    with pytest.raises(MemoryError):
        ceta.label_shards("docs", FACTS, "out", skip_bad=True)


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
        ("label docs facts.csv -o facts.csv/out", "Cannot write"),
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
    extract(folder="triples-killed")
    ceta.label_shards("docs", "facts.csv", "rows-killed", shard_size=4)
    assert_same(pd.read_parquet("triples-killed"), pd.read_parquet("triples").iloc[:, :-1])
    assert ceta.read("rows-killed").to_frame().equals(ceta.read("rows").to_frame())
    ceta.merge_shards("triples", "merged.parquet")
    assert_same(pd.read_parquet("merged.parquet"), pd.read_parquet("graph.parquet"))


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_share_the_documents_and_the_teachers_questions():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(server.getsockname()[1])]
    Path("bad.txt").write_bytes(b"\xff")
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
        assert "threshold" in each["other"][1] and "bad.txt is not UTF-8" in each["bad"][1]
        assert "documents" in each["apart"]
        assert each["answers"] == [*range(9)] and len(each["read"]) in (4, 5)
    assert len({*first["read"], *second["read"]}) == 9
