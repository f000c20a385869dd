"""Tables as users save them, and what is written for them. All sentences here are invented."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ceta_nb as ceta
from ceta_nb.data.formats import streams
from ceta_nb.data.formats.documents import read_docs
from ceta_nb.data.formats.sources import Source
from ceta_nb.data.formats.tables import grid, is_table, read_table
from ceta_nb.data.writing import TABLES, write_table
from ceta_nb.system.files import check_output

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")

HEADER = ["text", "head", "tail", "label"]
ROWS = [
    ["Ada founded Norvane", "Ada", "Norvane", "founded"],
    ["Nan wrote 1984 there", "Nan", "1984", "NA"],
    ["Bram saw Tessel", "Bram", "Tessel", None],
]


def delimited(separator=",", header=HEADER, end="\n"):
    return "".join(separator.join(cell or "" for cell in row) + end for row in [header, *ROWS])


def cells(corpus, columns=HEADER):
    frame = corpus.to_frame()[columns].astype(object)
    return frame.where(frame.notna(), None).to_numpy().tolist()


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        path = tmp_path / "rows.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.mark.parametrize(
    "content",
    [
        *(delimited(separator) for separator in (",", ";", "\t", "|", ", ")),
        *(delimited(end=end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,,\n")),
        delimited(header=[" Sentence", "SUBJECT", "Entity 2", "Relation-Type"]),
        "\ufeffsep=;\n" + delimited(";"),
        'Our "facts, 2031\nText\n\n' + delimited("\t"),
        delimited().replace("Nan wrote", "text,head,tail,label\nNan wrote"),
        delimited().removesuffix(",\n"),
        f"```csv\n{delimited()}```\n",
        gzip.compress(delimited().encode()),
    ],
)
def test_a_text_table_however_it_was_saved(saved, content):
    assert cells(ceta.read(saved(content))) == ROWS


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_cover_a_title_and_numbers(tmp_path):
    rows = [["Facts"], [], HEADER, ROWS[0], [], [*ROWS[1][:2], 1984, "NA"], ROWS[2]]
    corpus = ceta.read(workbook(tmp_path / "book", Cover=[["About"]], Data=rows))
    assert cells(corpus) == ROWS
    assert corpus.where(1).endswith("book, row 6")
    with pytest.raises(ceta.CetaError, match="sheets 'A' and 'B'"):
        ceta.read(workbook(tmp_path / "book", A=rows, B=rows))


def test_quotation_marks_in_a_scripts_tsv_swallow_no_row(saved):
    texts = ['"Ada saw Bram', 'Ada saw Bram"']
    content = "text\thead\ttail\n" + "".join(f"{text}\tAda\tBram\n" for text in texts)
    assert ceta.read(saved(content)).texts == texts


def test_line_numbers_count_blank_and_continued_lines(saved):
    place, rows = read_table(saved('Title\nA,B\n"x\ny",None\n\nz,\n'), {"a": [], "b": []}, "ab")
    assert place.endswith("rows.csv, line")
    assert list(rows) == [(3, {"a": "x\ny", "b": "None"}), (6, {"a": "z", "b": None})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (delimited() + "Ada, at last, left,Ada,left,NA\n", "line 5: 6 cells under a header of 4"),
        (delimited() + '"Ada left,Ada,left,NA\n', "line 5: a quoted cell is not closed"),
        (delimited() + ",Ada,Bram,NA\n", "line 5: the text is blank"),
        (delimited() + "Ada left,Ada,,NA\n", "line 5: no tail"),
        (delimited(header=["Phrase", *HEADER[1:]]), "line 1: no column 'text' among 'Phrase'"),
        (delimited(header=["text", "subj", "e1", "label"]), "'subj' and 'e1' could each be"),
        (delimited().partition("\n")[2], "no header row"),
        ("text,head_start,head_end,tail\na b,1.000,2,b", "line 2: head_start must be a whole"),
        ("text,head_start,head_end,tail\na b,0,9,b", "line 2: the span .* outside the text"),
        ("text,head_end,tail\na b,1,b", "line 2: the head needs head_start"),
        ("text\n<e1> </e1> a <e2>b</e2>", "line 2: there is no text between <e1>"),
        ("text,head\n<e1>a</e1> <e2>b</e2>,b", "line 2: the offsets of 'b' point at 'a'"),
    ],
)
def test_a_bad_table_names_the_line_and_cause(saved, content, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.read(saved(content))


def test_a_frame_with_the_users_own_columns():
    frame = pd.DataFrame(ROWS, columns=["Phrase", "Who", "What", "Gold"]).assign(label=[1, 2, 3])
    columns = {"text": "phrase", "head": "Who", "tail": "What", "label": "Gold"}
    corpus = ceta.read(frame.set_axis([7, 7, 3]), columns=columns)
    assert cells(corpus) == ROWS
    assert corpus.extra.to_dict("list") == {"extra_label": [1, 2, 3]}
    for wrong, message in [
        ({"Phrase": "text"}, "other way round"),
        ({"txt": "Phrase"}, "Did you mean 'text'"),
        ({"text": "Phrase", "head": "Whom"}, "no column 'Whom'"),
        ({"head": "Who", "tail": "Who"}, "two meanings"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.read(frame, columns=wrong)


def test_labels_that_pandas_took_for_missing_are_noticed(saved):
    frame = pd.read_csv(saved(delimited()))
    with pytest.raises(ceta.CetaError, match="keep_default_na=False"):
        ceta.read(frame)
    assert list(ceta.read(frame.fillna("")).label_names()) == ["founded", None, None]
    corpus = ceta.read(saved(delimited()))
    assert list(ceta.read(corpus[[0, 2]].to_frame()).label_names()) == ["founded", None]
    corpus.save(path := saved(""))
    with pytest.raises(ceta.CetaError, match="keep_default_na=False"):
        ceta.read(pd.read_csv(path))


def test_offsets_win_and_a_repeated_name_is_flagged():
    frame = pd.DataFrame([["Ada left, and Ada met Bram", "Ada", "Bram"]], columns=HEADER[:3])
    with pytest.warns(ceta.CetaWarning, match="row 0: an entity's name occurs more than once"):
        assert cells(ceta.read(frame), ["head_start"]) == [[0]]
    for offsets in ({}, {"head_end": 17.0}, {"head_end": "16"}):  # no end, exclusive, inclusive
        corpus = ceta.read(frame.assign(head_start=14, **offsets))
        assert cells(corpus, ["head_start", "head_end"]) == [[14, 17]]


def test_a_chinese_name_inside_the_other_is_not_lost():
    rows = [["青河大学位于青河。", "青河大学", "青河"], ["青河大学很大。", "青河大学", "青河"]]
    corpus = ceta.read(pd.DataFrame(rows, columns=HEADER[:3]))
    assert cells(corpus, [*HEADER[:3], "tail_start"]) == [[*rows[0], 6], [*rows[1], 0]]


def test_a_name_is_found_whichever_apostrophe_it_has():
    rows = [["O’Neil met Ada", "O'Neil", "Ada"], ["Ada met O'Neil", "O’Neil", "Ada"]]
    corpus = ceta.read(pd.DataFrame(rows, columns=HEADER[:3]), strict=True)
    assert cells(corpus, ["head", "head_start"]) == [["O’Neil", 0], ["O'Neil", 8]]


def test_a_label_list_in_a_cell(saved):
    corpus = ceta.read(saved("text,label\n[E1]a[/E1] [E2]b[/E2],\"['x', 'y']\""))
    assert cells(corpus) == [["a b", "a", "b", "x"], ["a b", "a", "b", "y"]]


def test_hugging_face_class_labels_become_names(tmp_path):
    batch = {"sentence": ["<e1>a</e1> <e2>b</e2>"] * 3, "relation": [1, 0, -1]}
    names = ["founded", "Other"]

    class Dataset:
        def __init__(self):
            self.features = {"relation": SimpleNamespace(names=names, int2str=names.__getitem__)}

        def with_format(self, kind):
            return self

        def iter(self, batch_size):
            yield dict(batch)

    about = {"info": {"features": {"relation": {"names": names, "_type": "ClassLabel"}}}}
    pq.write_table(pa.table(batch, metadata={"huggingface": json.dumps(about)}), tmp_path / "rows")
    for source in (Dataset(), tmp_path / "rows"):
        assert list(ceta.read(source).label_names()) == ["Other", "founded", None]
    assert [doc.text for doc in read_docs(Dataset())] == batch["sentence"]


def test_files_are_utf8_whatever_the_locale(saved, tmp_path):
    path = saved("text,head,tail\n林岚在青河,林岚,青河\n")
    code = (
        "import sys, ceta_nb as ceta\n"
        "for out in sys.argv[2:]:\n"
        "    ceta.read(sys.argv[1]).save(out)\n"
        "    assert len(ceta.read(out).texts[0]) == 5\n"
        "assert not {'torch', 'pooch', 'openpyxl'} & set(sys.modules)"
    )
    outputs = [tmp_path / "with space.csv", tmp_path / "out.jsonl"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", code, path, *outputs]
    subprocess.run(command, env=os.environ | ascii_only, check=True)
    assert all("林岚" in output.read_text("utf-8") for output in outputs)


# Writing

SUFFIXES = [".csv", ".tsv", ".jsonl", ".parquet"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_formulas_stay_text_and_come_back(tmp_path, suffix):
    texts = ["=1+1", "+1", "-1", "@a", "\t=1", "\r=1", "'=1", "''-1"]
    path = tmp_path / f"cells{suffix}"
    write_table(pd.DataFrame({"head": texts, "tail": "a", "confidence": 1, "=n": -1}), path)
    raw = pd.read_csv(path, sep="," if suffix == ".csv" else "\t")
    assert raw["head"].tolist() == [f"'{text}" for text in texts] and set(raw["'=n"]) == {-1}
    rows = [row for _, row in read_table(path, {"head": []})[1]]
    assert [(row["head"], row["=n"]) for row in rows] == [(text, "-1") for text in texts]


@pytest.mark.parametrize("text", ["'@ada met Bram'", "@ada met Bram", "'-ada met Bram"])
def test_an_apostrophe_is_as_typed_whoever_saved_the_table(saved, text):
    row, at = [text, text[:5].strip(), "Bram", "met"], text.index("Bram")
    corpus = ceta.read(saved(f"{','.join(HEADER)}\n{','.join(row)}\n"))
    assert cells(corpus, [*HEADER, "tail_start"]) == [[*row, at]]
    corpus.save(path := saved(""))
    ours = path.read_text("utf-8-sig")
    trimmed = pd.read_csv(path).drop(columns="mentions").to_csv(index=False)
    for content in (ours, trimmed, corpus.to_frame().to_csv(index=False)):
        assert cells(ceta.read(saved(content)), [*HEADER, "tail_start"]) == [[*row, at]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stream_of_frames_makes_one_table(tmp_path, suffix):
    frames = [
        pd.DataFrame({"name": [], "kind": []}),
        pd.DataFrame({"name": ["a"], "kind": [None]}),
        pd.DataFrame({"kind": ["NA"], "name": ["b"]}),
    ]
    write_table(iter(frames), tmp_path / "new" / f"out{suffix.upper()}")
    _, rows = read_table(tmp_path / "new" / f"out{suffix.upper()}", {"name": [], "kind": []})
    assert [row for _, row in rows] == [{"name": "a", "kind": None}, {"name": "b", "kind": "NA"}]


def test_a_table_without_rows_keeps_its_header(tmp_path):
    for suffix, load in ((".csv", pd.read_csv), (".parquet", pd.read_parquet)):
        write_table(pd.DataFrame(columns=["a", "b"]), tmp_path / f"out{suffix}")
        assert list(load(tmp_path / f"out{suffix}")) == ["a", "b"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_bad_output_path_is_refused_before_any_work(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for name in ("out.xls", "out", "folder.csv", "file/out.csv"):
        with pytest.raises(ceta.CetaError, match="Cannot write"):
            check_output(tmp_path / name, *TABLES)


def test_saved_lines_are_plain_opennre(tmp_path):
    ceta.read(pd.DataFrame(ROWS[2:], columns=HEADER)).save(tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {
        "text": "Bram saw Tessel",
        "h": {"name": "Bram", "pos": [0, 4]},
        "t": {"name": "Tessel", "pos": [9, 15]},
    }


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_unusual_negative_is_saved(tmp_path, suffix):
    corpus = ceta.read(pd.DataFrame(ROWS, columns=HEADER), negative="founded")
    corpus.save(tmp_path / f"out{suffix}")
    assert ceta.read(tmp_path / f"out{suffix}").negative == "founded"


def test_a_column_that_starts_blank_keeps_its_type_in_parquet(tmp_path):
    rows = [[f"Ada met Bram {n}", "Ada", "Bram", None] for n in range(50_001)]
    rows[-1][-1] = True
    corpus = ceta.read(pd.DataFrame(rows, columns=[*HEADER[:3], "checked"]))
    corpus.save(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["checked"].to_pylist()[-2:] == [None, True]


def test_reading_neither_heeds_nor_changes_the_callers_limit_on_a_cell(tmp_path):
    (tmp_path / "long.csv").write_text(f"text,note\n{'a' * 200_000},b\nc,d\n")
    before = csv.field_size_limit(100)
    try:
        _, rows = read_table(tmp_path / "long.csv", {"text": []})
        seen = [(len(row["text"]), csv.field_size_limit()) for _, row in rows]
        assert seen == [(200_000, 100), (1, 100)]
    finally:
        csv.field_size_limit(before)


# Encodings


ACCENTED = {
    "table": "text,head,tail,label\nZoë met Bram,Zoë,Bram,1\n",
    "tabs": "text\thead\ttail\tlabel\nZoë met Bram\tZoë\tBram\t1\n",
    "lines": '{"text": "Zoë met Bram", "head": "Zoë", "tail": "Bram", "label": 1}\n',
    "array": '[{"text": "Zoë met Bram", "head": "Zoë", "tail": "Bram", "label": 1}]',
    "semeval": '1\t"<e1>Zoë</e1> met <e2>Bram</e2>"\n1\n',
}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ACCENTED)
def test_another_encoding_is_refused_until_it_is_named(saved, tmp_path, name, encoding):
    path, labels = saved(ACCENTED[name].encode(encoding)), tmp_path / "map"
    labels.write_text("NA 0\nsalué 1\n", encoding)
    with pytest.raises(ceta.CetaError, match=r"rows\.csv.* not UTF-8 text.*encoding="):
        ceta.read(path)
    corpus = ceta.read(path, labels=labels, encoding=encoding)
    assert cells(corpus) == [["Zoë met Bram", "Zoë", "Bram", "salué"]]


def test_a_bad_byte_spoils_only_its_line_of_json(saved):
    path = saved(ACCENTED["lines"].encode("cp1252") + ACCENTED["lines"].encode())
    with pytest.warns(ceta.CetaWarning, match="line 1: not UTF-8 text"):
        assert ceta.read(path, skip_bad=True).texts == ["Zoë met Bram"]


def test_utf8_by_any_name_may_have_its_mark_and_other_names_are_checked(saved):
    path = saved(ACCENTED["array"].encode("utf-8-sig"))
    assert ceta.read(path, encoding="UTF8").texts == ["Zoë met Bram"]
    for name in ("ansi-ish", "hex", None):
        with pytest.raises(ceta.CetaError, match="Unknown encoding"):
            ceta.read(path, encoding=name)


# Compressed files


def zipped(content, name="rows.jsonl", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("__MACOSX/._rows", "")
        archive.writestr(name, content)
    return file.getvalue()


PACKED = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zip": zipped}


@pytest.mark.parametrize("ending", PACKED)
def test_a_compressed_table_is_a_table(tmp_path, ending):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    lines = frame.to_json(orient="records", lines=True).encode()
    book = workbook(tmp_path / "book", Data=[HEADER, *ROWS]).read_bytes()
    contents = {"d.NDJSON": lines, "d": lines, "d.parquet": frame.to_parquet(), "d.xlsx": book}
    for name, content in contents.items():
        (path := tmp_path / f"{name}{ending}").write_bytes(PACKED[ending](content))
        assert is_table(path) and cells(ceta.read(path)) == ROWS


def test_prose_is_no_table_and_json_is_one_by_any_name(tmp_path):
    contents = {
        "a.txt": b"PAR1 binds Ada, Bram\n", "a.md": b"[[Ada]] {left}", "a.zip": zipped("", "a.txt"),
        "b.txt": b'{"text": "Ada left."}', "b.zip": zipped("text\nAda left.", "in/b.csv"),
    }  # fmt: skip
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    assert [name for name in contents if is_table(tmp_path / name)] == ["b.txt", "b.zip"]


@pytest.mark.parametrize("ending", PACKED)
@pytest.mark.parametrize("start", [b"text,head,tail\n", b"PAR1"])
def test_a_file_that_unpacks_to_too_much_is_refused(saved, monkeypatch, ending, start):
    monkeypatch.setattr(streams, "MAX_UNPACKED", 10_000)
    with pytest.raises(ceta.CetaError, match="unpacks to over 10,000 bytes and 200 times"):
        ceta.read(saved(PACKED[ending](start + (b" " * 999 + b"\n") * 2000)))
    rows = "".join(f"Ada met Bram {n},Ada,Bram\n" for n in range(1000))
    assert len(ceta.read(saved(PACKED[ending](f"text,head,tail\n{rows}".encode())))) == 1000


def test_other_packings_are_refused_with_the_cause(saved):
    for content in (
        pa.compress(b"text", "zstd", asbytes=True),
        zipped("a", method=zipfile.ZIP_BZIP2),
    ):
        with pytest.raises(ceta.CetaError, match="Unpack it first"):
            ceta.read(saved(content))


# Headers, and tables without one


@pytest.mark.parametrize("cell", ["T", "text", "Class"])
@pytest.mark.parametrize(("title", "end"), [("", "\n"), ("", "\n\n"), ("Our firms\n", "\n")])
def test_one_cell_of_data_never_makes_its_line_the_header(saved, cell, title, end):
    rows = ["Key,Maker,Town", "OM,Oakmere,Tessel", f"{cell},Tolmouth,Velmora", ""]
    with pytest.raises(ceta.CetaError, match="no column 'text' among 'Key', 'Maker', 'Town'"):
        ceta.read(saved(title + end.join(rows)))


def test_nor_do_two_single_letters(saved):
    rows = read_table(saved("Key,Grade\nOM,A\nT,H\n"), {"head": ["h"], "tail": ["t"]}, ["head"])[1]
    with pytest.raises(ceta.CetaError, match="line 1: no column 'head' among 'Key', 'Grade'"):
        list(rows)


def test_a_header_that_names_one_column_may_still_lie_under_a_title(saved):
    def table(content):
        return [row for _, row in read_table(saved(content), {"name": ["term"]})[1]]

    assert table("People\nKey,Term\n1,Ada\n") == [{"Key": "1", "name": "Ada"}]
    assert table("People\n\nTerm\nAda\n") == [{"name": "Ada"}]
    assert table("People\nAda\nTerm\n") == [{"People": "Ada"}, {"People": "Term"}]


@pytest.mark.parametrize(
    "content",
    [
        'Ada,runs,"Oak, Elm"\n\nBram,left,Ash,\n',
        "Ada;runs;Oak, Elm\n;;\nBram;left;Ash\n",
        "Ada\truns\tOak, Elm\r\n\r\n\ufeffBram\tleft\tAsh\r\n",
        "| Ada | runs | Oak, Elm |\n\n| Bram | left | Ash |\n",
        'Ada runs  "Oak, Elm"\n\nBram left Ash\n',
    ],
)
def test_a_grid_gives_every_filled_row_with_its_line(saved, content):
    _, rows = grid(Source(saved(content)), "\t;|, ", width=3)
    assert list(rows) == [(1, ["Ada", "runs", "Oak, Elm"]), (3, ["Bram", "left", "Ash"])]
