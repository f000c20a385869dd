"""Named data sets, folders of splits, and downloads from a server on the loopback address."""

import hashlib
import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pooch
import pytest

import ceta_nb as ceta
from ceta_nb.data.datasets.docred import spaced
from ceta_nb.data.datasets.download import NYT_10K, SEMEVAL, Origin, Source, fetch


def splits(data):
    return [c for c in (data.train, data.dev, data.test, data.noise) if c is not None]


def shares_vocabulary(data):
    return len({(c.labels, c.negative, c.types) for c in splits(data)}) == 1


def test_the_demo_says_that_it_is_synthetic():
    data = ceta.load_dataset("demo")
    assert "synthetic" in repr(data) and all(corpus.synthetic for corpus in splits(data))
    assert shares_vocabulary(data) and set(data.train.extra["true_label"]) <= set(data.train.labels)


def test_nyt_10k(real_data):
    data = ceta.load_dataset("nyt-10k")
    assert [len(corpus) for corpus in splits(data)] == [92_639, 2_363, 2_145, 520]
    assert [(corpus.label_ids > 0).sum() for corpus in splits(data)] == [17_870, 337, 323, 463]
    assert len(data.train.texts) == 10_651
    assert shares_vocabulary(data) and (len(data.train.labels), data.train.negative) == (25, "NA")
    assert data.train.types == ("LOCATION", "ORGANIZATION", "PERSON")
    assert all(corpus.mentions[:, 3].min() >= 0 for corpus in splits(data))
    assert data.noise.extra["is_noise"][data.noise.label_ids > 0].sum() == 312
    assert not set(data.train.texts) & {*data.dev.texts, *data.test.texts, *data.noise.texts}
    assert "synthetic" not in repr(data)


def test_semeval(real_data):
    data = ceta.load_dataset("semeval")
    assert [len(corpus) for corpus in splits(data)] == [7_200, 800, 2_717]
    assert shares_vocabulary(data) and (len(data.dev.labels), data.dev.negative) == (19, "Other")
    assert sorted([*data.train.extra["id"], *data.dev.extra["id"]]) == list(range(1, 8_001))
    assert data.dev.extra["id"].sum() == 3_163_504  # the same 800 rows everywhere


def test_re_docred(real_data):
    data = ceta.load_dataset("re-docred")
    train, dev, test = parts = list(data.documents.values())
    assert [len(part.texts) for part in parts] == [800, 100, 100]
    assert [len(part.facts) for part in parts] == [7_061, 1_774, 1_907]
    assert len({title for part in parts for title in part.texts["id"]}) == 1000
    assert "document" not in {*train.facts, *train.names}
    assert set(train.names["name"]) == {*train.facts["head"], *train.facts["tail"]}
    assert (len(data.train.labels), data.dev, data.test) == (15, None, None)
    assert len(data.train) == 29_694
    for part in (dev, test):
        texts = dict(part.texts.to_numpy())
        assert all(row.alias in texts[row.document] for row in part.names.itertuples())
    short = test.names.groupby(["document", "name"])["alias"].agg(lambda a: min(a, key=len))
    found = test.facts.assign(
        head=short.loc[zip(test.facts.document, test.facts["head"], strict=True)].array
    )
    assert ceta.score_triples(found, test.facts).f1 < 0.9
    assert ceta.score_triples(found, test.facts, aliases=test.names).f1 > 0.99


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ('She said " Go . Now . " and left .', 'She said "Go. Now." and left.'),
        ("the Orrs ' mill , ' Low ' , cost $ 5", "the Orrs' mill, 'Low', cost $5"),
        ("( 1 May 1950 - 2 June 2001 ) in 1997 - 98", "(1 May 1950 - 2 June 2001) in 1997-98"),
    ],
)
def test_tokens_get_ordinary_spacing(tokens, text):
    assert "".join(spaced(tokens.split())) == text


@pytest.fixture
def folder(tmp_path):
    record = {"text": "Ada founded Norvane", "triple_list": [["Ada", "founded", "Norvane"]]}
    (tmp_path / "mine_TRAIN.json").write_text(json.dumps([record]))
    return tmp_path


def test_a_folder_needs_only_a_training_file(folder):
    data = ceta.load_dataset(folder)
    assert (len(data.train), data.dev, data.test, data.name) == (2, None, None, folder.name)


def test_a_folders_format_can_be_named(folder):
    assert len(ceta.load_dataset(folder, format="casrel").train) == 2
    with pytest.raises(ceta.CetaError, match="'sentText' is missing"):
        ceta.load_dataset(folder, format="cotype")


def test_a_folders_splits_share_labels_negative_and_types(folder):
    (folder / "val.csv").write_text("text,head,tail,head_type,label\na b,a,b,Z,NA\nc d,c,d,A,x\n")
    (folder / "test.csv").write_text("text,head,tail,head_type,label\na b,a,b,Z,x\n")
    (folder / "~$test.xlsx").touch()
    data = ceta.load_dataset(str(folder))
    assert shares_vocabulary(data) and data.train.labels == ("None", "founded", "x")
    assert list(data.dev.label_names()) == ["None", "x"]
    assert data.test.to_frame()[["head_type", "label"]].to_numpy().tolist() == [["Z", "x"]]


def test_a_folders_label_map_is_used(folder):
    (folder / "mine_rel2id.json").write_text('{"founded": 0, "NA": 1, "leads": 2}')
    assert ceta.load_dataset(folder).train.labels == ("NA", "founded", "leads")


def test_a_file_is_never_passed_over_silently(folder):
    (folder / "train-2.json").write_bytes((folder / "mine_TRAIN.json").read_bytes())
    with pytest.raises(ceta.CetaError, match="several train files"):
        ceta.load_dataset(folder)
    (folder / "train-2.json").rename(folder / "train.json")
    with pytest.warns(ceta.CetaWarning, match=r"only train\.json is read"):
        ceta.load_dataset(folder)


def test_an_empty_dev_file_fails_at_once(folder):
    (folder / "dev.jsonl").touch()
    with pytest.raises(ceta.CetaError, match=r"dev\.jsonl has no rows"):
        ceta.load_dataset(folder)


def test_wrong_names(folder):
    (folder / "empty").mkdir()
    for name, message in [
        ("nyt10k", "Did you mean 'nyt-10k'"),
        (folder / "empty", "no training file"),
        (folder / "mine_TRAIN.json", "is a file"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.load_dataset(name)
    with pytest.raises(ceta.CetaError, match="demo is fixed"):
        ceta.load_dataset("demo", negative=None)


# Downloads


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch, capsys):
    """Serves `files`, notes each request with what had been printed by then, and has a cache."""
    state = SimpleNamespace(files={"/rows": b"rows"}, requests=[], cache=tmp_path / "cache", busy=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(capsys.readouterr().err)
            status = 200 if self.path in state.files else 404
            self.send_response(503 if len(state.requests) <= state.busy else status)
            self.end_headers()
            self.wfile.write(state.files.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    monkeypatch.delenv("CETA_DATA", raising=False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the pause between tries
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda project: state.cache)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        yield state
        http.shutdown()


def tiny(url):
    return Source("tiny", "The licence.", {"rows.txt": Origin(url, sha256(b"rows"))})


def test_the_licence_comes_first_and_the_download_happens_once(server):
    source = tiny(f"{server.url}/rows")
    path = fetch(source)["rows.txt"]
    assert path.read_bytes() == b"rows" and fetch(source) == {"rows.txt": path}
    assert len(server.requests) == 1 and "The licence." in server.requests[0]
    path.write_bytes(b"damaged")
    assert fetch(source)["rows.txt"].read_bytes() == b"rows"


def test_a_download_is_tried_three_times(server):
    server.busy = 5
    with pytest.raises(ceta.CetaError, match="HTTP 503"):
        fetch(tiny(f"{server.url}/rows"))
    assert len(server.requests) == 3
    assert fetch(tiny(f"{server.url}/rows"))["rows.txt"].read_bytes() == b"rows"


def test_members_of_one_archive(server):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("in/a", "a")
        archive.writestr("in/b", "b")
    server.files["/all.zip"] = content = buffer.getvalue()
    url = f"{server.url}/all.zip"
    files = {
        name: Origin(url, sha256(name.encode()), f"in/{name}", sha256(content)) for name in "ab"
    }
    assert [path.read_text() for path in fetch(Source("tiny", "", files)).values()] == ["a", "b"]
    assert len(server.requests) == 1


def test_a_wrong_checksum_keeps_nothing(server):
    server.files["/rows"] = b"<html>Log in</html>"
    with pytest.raises(ceta.CetaError, match="checksum"):
        fetch(tiny(f"{server.url}/rows"))
    assert not list((server.cache / "tiny").iterdir())


def test_a_missing_file_and_no_connection(server):
    with pytest.raises(ceta.CetaError, match="HTTP 404"):
        fetch(tiny(f"{server.url}/gone"))
    with socket.socket() as deaf:  # holds a port, and does not listen on it
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ceta.CetaError, match=r"no connection.*CETA_DATA.*tiny/rows\.txt"):
            fetch(tiny(f"http://127.0.0.1:{deaf.getsockname()[1]}/rows"))


def test_ceta_data_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    path = tmp_path / "tiny" / "rows.txt"
    path.parent.mkdir()
    path.write_bytes(b"rows")
    monkeypatch.setenv("CETA_DATA", str(tmp_path))
    assert fetch(tiny(f"{server.url}/rows")) == {"rows.txt": path}
    path.write_bytes(b"edited")
    with pytest.raises(ceta.CetaError, match="differs from the published file"):
        fetch(tiny(f"{server.url}/rows"))
    assert not server.requests


def test_nyt_users_are_told_that_the_text_is_not_open():
    assert "no open licence" in NYT_10K.licence and "CC BY 3.0" in SEMEVAL.licence
