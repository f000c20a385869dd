"""Another package adds formats by entry points. All sentences here are invented."""

import sys

import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb.config.registries import FORMATS

PACKAGE = """
from xml.etree import ElementTree

from ceta_nb.data.corpus import Span
from ceta_nb.data.formats.collecting import Format
from ceta_nb.data.formats.sources import Source
from ceta_nb.data.formats.spans import occurrences


def claim(fields, out):
    text, head, label, tail = fields
    out.add(text, *(Span(*occurrences(text, name)[0]) for name in (head, tail)), label)


def read_folder(source, out):
    for path in sorted(source.path.glob("*.claims")):
        out.feed(*Source(path).lines(), lambda line, out: claim(line.strip().split("|"), out))


def read_xml(source, out):
    rows = ([e.text, *e.attrib.values()] for e in ElementTree.parse(source.path).getroot())
    out.feed(f"{source.name}, claim", enumerate(rows, 1), claim)


RECORDS = Format.of_records(lambda s: s.has(claim=list), lambda r, out: claim(r["claim"], out))
FOLDER = Format(lambda s: s.kind == "folder" and any(s.path.glob("*.claims")), read_folder)
XML = Format(lambda s: s.kind == "text" and b"<claims>" in s.path.read_bytes()[:99], read_xml)
"""
ENTRY_POINTS = """[ceta_nb.formats]
claims = tiny_formats:RECORDS
claim-folder = tiny_formats:FOLDER
claim-xml = tiny_formats:XML
table = tiny_formats:RECORDS
"""
CLAIM = ["Zoë founded Norvane.", "Zoë", "founded", "Norvane"]


@pytest.fixture(autouse=True)
def installed(tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    (site / "tiny_formats.py").write_text(PACKAGE)
    (about := site / "tiny_formats-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny_formats\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(site)
    vars(FORMATS).pop("data", None)  # as in a new process
    yield
    vars(FORMATS).pop("data", None)
    sys.modules.pop("tiny_formats", None)


def rows(corpus):
    return corpus.to_frame()[["text", "head", "label", "tail"]].to_numpy().tolist()


def test_records_a_folder_and_xml_are_recognised_and_can_be_named(tmp_path):
    (tmp_path / "a.claims").write_text("|".join(CLAIM), "utf-8")
    (tmp_path / "rows").write_text(  # not UTF-8, so our own formats cannot even glance at it
        '<?xml version="1.0" encoding="latin-1"?>'
        '<claims><claim h="{1}" r="{2}" t="{3}">{0}</claim></claims>'.format(*CLAIM),
        "latin-1",
    )
    frame = pd.DataFrame({"claim": [CLAIM]})
    sources = {"claims": frame, "claim-folder": tmp_path, "claim-xml": tmp_path / "rows"}
    for name, source in sources.items():
        assert rows(ceta.read(source)) == rows(ceta.read(source, format=name.upper())) == [CLAIM]
    with pytest.raises(ceta.CetaError, match="Did you mean 'claims'"):
        ceta.read(frame, format="claim")
    with pytest.raises(ceta.CetaError, match="columns= is for tables"):
        ceta.read(frame, columns={"text": "claim"})


def test_messages_name_the_file_within_a_folder(tmp_path):
    good, bad = "|".join(CLAIM), "Zoë left.|Zoë|NA|Norvane"
    for name, lines in {"a": [good, bad], "b": [bad, good], "c": [good]}.items():
        (tmp_path / f"{name}.claims").write_text("\n".join(lines), "utf-8")
    with pytest.warns(ceta.CetaWarning, match=r"a\.claims, line 2 and 1 more: left out 2 rows"):
        corpus = ceta.read(tmp_path)
    assert corpus.where(1).endswith("b.claims, line 2")


def test_our_own_formats_cannot_be_replaced():
    table = pd.DataFrame([CLAIM], columns=["text", "head", "label", "tail"])
    assert rows(ceta.read(table)) == [CLAIM]
