"""Files that are easily misread without a word, or refused whole. All sentences are invented."""

import datetime
import json
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import command, corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.data.formats.tables import read_table
from ceta_nb.data.sampling import CandidateSets, commonest_label_rows

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")

HEADER = "text,head,tail,label\n"
ROW = "Ilse runs Oakmere,Ilse,Oakmere,runs\n"
FACTS = {"head": [], "relation": [], "tail": []}


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return saved


def labelled(*labels):
    return HEADER + "".join(
        f"Ilse saw Oakmere {n},Ilse,Oakmere,{x}\n" for n, x in enumerate(labels)
    )


# Text tables


@pytest.mark.parametrize("outer", ",;\t")
@pytest.mark.parametrize("inner", ",;\t|")
def test_a_header_inside_a_quoted_cell_is_text(saved, outer, inner):
    tagged = "<e1>a</e1> <e2>b</e2>"
    quoted = f"{tagged} lists\n{HEADER.replace(',', inner)}and so on"
    rows = [["id", "text"], ["1", tagged], ["2", f'"{quoted}"'], ["3", tagged]]
    corpus = ceta.read(saved("".join(f"{outer.join(row)}\n" for row in rows)))
    assert corpus.extra["id"].tolist() == [1, 2, 3] and corpus.texts[1].endswith("label\nand so on")


def test_rows_above_the_header_are_not_lost_in_silence(saved):
    with pytest.raises(ceta.CetaError, match=r"line 1: .* above the header.*\(lines 1, 2\)"):
        ceta.read(saved(ROW + ROW + HEADER + ROW))


@pytest.mark.parametrize("others", [0, 1, 60])
def test_too_many_cells_are_refused_even_if_the_last_is_blank(saved, others):
    content = (
        "text,head,tail,label,note\n" + f"{ROW.strip()},\n" * others + f"Now, {ROW.strip()},\n"
    )
    with pytest.raises(ceta.CetaError, match=f"line {others + 2}: 6 cells under a header of 5"):
        ceta.read(saved(content))


def test_a_separator_after_every_row_is_no_cell(saved):
    assert list(ceta.read(saved(HEADER + f"{ROW.strip()},\n" * 2)).label_names()) == ["runs"] * 2


@pytest.mark.parametrize("edge", ["|", ""])
def test_a_markdown_table(saved, edge):
    rows = [" head | relation | tail ", ":---|-|---:", r' "Ilse" V  | a \| b | - ']
    path = saved("# Facts\n\n" + "".join(f"{edge}{row}{edge}\n" for row in rows) + "\nThat is all.")
    (row,) = [row for _, row in read_table(path, FACTS)[1]]
    assert [row[column] for column in FACTS] == ['"Ilse" V', "a | b", "-"]


@pytest.mark.parametrize(
    "part",
    [
        HEADER + ROW,
        '"text","head","tail","label"\r\n' + ROW,
        '{"text": "Ilse runs Oakmere", "head": "Ilse", "tail": "Oakmere", "label": "runs"}\n',
        '1\t"<e1>Ilse</e1> runs <e2>Oakmere</e2>"\nruns\n',
    ],
)
def test_files_joined_with_their_byte_order_marks(saved, part):
    corpus = ceta.read(saved(f"\ufeff{part}" * 2))
    assert corpus.texts == ["Ilse runs Oakmere"] and list(corpus.label_names()) == ["runs"] * 2


def test_a_joined_part_without_a_header_and_a_joined_saved_corpus(saved):
    rows = read_table(saved('head,tail\na,b\n\ufeff"c",d\n'), FACTS)[1]
    assert [row["head"] for _, row in rows] == ["a", "c"]
    corpus_of(("\ufeffIlse runs Oakmere", (1, 5), (11, 18), "runs")).save(path := saved(""))
    path.write_bytes(path.read_bytes() * 2)
    assert ceta.read(path).to_frame()["head"].tolist() == ["Ilse"] * 2


@pytest.mark.parametrize("offsets", ["5,9,15,22", "3,7,13,18"])
def test_offsets_that_cut_a_word_are_reported_by_line(saved, offsets):
    rows = [f"🌧🌧 Ilse runs Oakmere today,{offsets}", *["Ilse runs Oakmere,0,4,10,17"] * 1200]
    header = "text,head_start,head_end,tail_start,tail_end"
    for line, ordered in {2: rows, 1202: rows[::-1]}.items():
        with pytest.warns(ceta.CetaWarning, match=f"line {line}: a span cuts through a word"):
            ceta.read(saved("\n".join([header, *ordered])))


def test_a_name_shows_that_offsets_count_utf16(saved):
    with pytest.raises(ceta.CetaError, match="seem to count UTF-16 units"):
        ceta.read(saved("text,head,head_start,head_end,tail\n🌧🌧 Ilse runs Oak,Ilse,5,9,Oak\n"))


# Workbooks


def workbook(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "rows.xlsx")
    return path / "rows.xlsx"


def test_merged_cells_fill_their_rows_and_a_merged_title_is_a_title(tmp_path):
    rows = [
        ["Facts"],
        list(FACTS),
        ["Ilse", "runs", "Oak"],
        [None, None, "Elm"],
        [],
        [None, "owns", "Ash"],
    ]
    path = workbook(tmp_path, rows, "A1:C1", "A3:A6", "B3:B4")
    found = [" ".join(row.values()) for _, row in read_table(path, FACTS)[1]]
    assert found == ["Ilse runs Oak", "Ilse runs Elm", "Ilse owns Ash"]
    with pytest.raises(ceta.CetaError, match="row 3: the cells B3:C3 are merged across"):
        list(read_table(workbook(tmp_path, rows, "B3:C3"), FACTS)[1])


def test_excels_dates_and_carriage_returns(tmp_path):
    day = datetime.datetime(2031, 9, 2)
    rows = [["text", "head", "tail", "seen"], ["Ilse left_x000D_\non 2031-09-02", "Ilse", day, day]]
    corpus = ceta.read(workbook(tmp_path, rows), strict=True)
    assert (
        corpus.texts == ["Ilse left\r\non 2031-09-02"] and corpus.entity_names()[1] == "2031-09-02"
    )


@pytest.mark.parametrize("shown", ["d-mmm", "mmm-yy", "[Red]mmm yyyy"])
def test_a_date_that_excel_made_up_in_part_is_refused_only_where_it_is_read(tmp_path, shown):
    path = workbook(tmp_path, [["head", "tail"], ["Ilse", datetime.datetime(2031, 9, 2)]])
    book = openpyxl.load_workbook(path)
    book.active["B2"].number_format = shown
    book.save(path)
    with pytest.raises(ceta.CetaError, match=r"row 2: Excel has turned .* into 2031-09-02"):
        list(read_table(path, FACTS)[1])
    assert list(read_table(path, {"head": []})[1]) == [(2, {"head": "Ilse", "tail": "2031-09-02"})]


# Labels


def test_a_list_of_labels_as_pandas_writes_an_array(saved):
    frame = pd.DataFrame({"text": "<e1>a</e1> <e2>b</e2>", "label": [np.array(["x", "y z"])]})
    assert list(ceta.read(saved(frame.to_csv(index=False))).label_names()) == ["x", "y z"]
    assert ceta.read(saved(labelled("[0 1]", "(1)", "[UNK]"))).labels == ("(1)", "0", "1", "[UNK]")


def test_numbers_with_decimals_are_the_negative_that_was_named(saved):
    path = saved(labelled("0.0", "1.0", "1"))
    for negative in ("0", 0):
        corpus = ceta.read(path, negative=negative)
        assert corpus.labels == ("0", "1") and corpus.label_ids.tolist() == [0, 1, 1]
    assert ceta.read(path, labels=saved("NA 0\nruns 1\n", "map")).label_ids.tolist() == [0, 1, 1]
    assert ceta.read(saved(labelled("0", "1")), negative=0.0).label_ids.tolist() == [0, 1]
    assert ceta.read(saved(labelled("1.0", "1", "1"))).labels == ("1",)


def test_false_is_the_negative_unless_another_label_is(saved, tmp_path):
    assert ceta.read(saved(labelled("blocks", "FALSE"))).negative == "FALSE"
    saved(labelled("NA", "true", "false"), "train.csv")
    saved(labelled("true", "false"), "test.csv")
    data = ceta.load_dataset(tmp_path)
    assert data.test.negative == "NA" and list(data.test.label_names()) == ["true", "false"]


def alike(*labels):
    return HEADER + "".join(f"A{n} saw B{n},A{n},B{n},{x}\n" for n, x in enumerate(labels))


@pytest.mark.parametrize("negative", ["auto", None], ids=["found", "not named"])
def test_a_model_that_finds_nothing_scores_nothing(saved, tmp_path, capsys, negative):
    warnings.filterwarnings("ignore", "Relations are collapsing")
    path = saved(alike(*["CPR:4", *["false"] * 9] * 10))
    model = quick_fit(ceta.read(path, negative=negative), method="ce", epochs=3)
    assert set(model.predict(ceta.read(path)).prediction) == {"false"}
    model.save(tmp_path / "model")
    for flags, f1 in {(): 0, ("--negative", "false"): 0, ("--negative", ""): 0.9}.items():
        _, printed = command(capsys, "evaluate", tmp_path / "model", path, "--json", *flags)
        assert json.loads(printed)["f1"] == pytest.approx(f1)
    with pytest.raises(ceta.CetaError, match="Unknown negative label 'fals'"):
        model.evaluate(ceta.read(path), negative="fals")


def test_a_model_with_its_own_negative_keeps_false_as_a_relation(saved):
    warnings.filterwarnings("ignore", "Relations are collapsing")
    model = quick_fit(ceta.read(saved(alike("NA", "false", "1.0"))), method="ce")
    assert model.evaluate(ceta.read(saved(alike("false", "1")))).negative == "NA"
    both = saved(alike("NA", "false"))
    assert model.evaluate(ceta.read(both, negative="false")).negative == "false"


# Reviewed rows


def test_one_label_never_overrules_a_reviewed_row(saved):
    labels = [["a", "b"], ["a", "NA"], ["a", "b", "c"], ["a", "b"]]
    reviewed = [False, True, False, True, False, True, True, False, False]
    rows = [(f"Ilse saw Oak {n}", "Ilse", "Oak", x) for n, each in enumerate(labels) for x in each]
    frame = pd.DataFrame(rows, columns=HEADER.strip().split(",")).assign(reviewed=reviewed)
    corpus = ceta.read(saved(frame.to_csv(index=False)))
    assert commonest_label_rows(corpus).tolist() == [1, 3, 5, 6, 7]
    sets = CandidateSets(corpus)
    assert sets.rows.tolist() == [1, 3, 5, 7] and sets.members.tolist() == [1, 3, 5, 6, 7, 8]
    warnings.filterwarnings("ignore", "Relations are collapsing")
    assert quick_fit(corpus, method="ce").decisions.row.tolist() == [0, 2, 4, 8]


# Bad records

GOOD = '{0}\t"<e1>Ilse</e1> runs <e2>Oakmere</e2> {0}"\nruns\n\n'
EMPTY = '{0}\t"<e1></e1> runs <e2>Oakmere</e2>"\nother_label\n\n'
TAGGED = "".join((EMPTY if n in (2, 4) else GOOD).format(n) for n in range(1, 6))


def test_bad_records_are_counted_and_can_be_skipped(saved):
    path = saved(TAGGED)
    message = r"line 4: there is no text between .* 2 of 5 \(lines 4, 10\).* skip_bad=True"
    with pytest.raises(ceta.CetaError, match=message):
        ceta.read(path)
    with pytest.warns(ceta.CetaWarning, match=r"(?s)left out 2 of 5 .*line 4: .*line 10: there is"):
        corpus = ceta.read(path, skip_bad=True)
    assert corpus.extra["id"].tolist() == [1, 3, 5] and corpus.labels == ("runs",)
    assert [place for place, _ in corpus.left_out] == [f"{path}, line 4", f"{path}, line 10"]
    with pytest.raises(ceta.CetaError, match="Choose one"):
        ceta.read(path, skip_bad=True, strict=True)


def test_commands_skip_bad_records_with_a_report(saved, tmp_path, capsys):
    warnings.simplefilter("always")  # so that the command prints them
    path, report = saved(TAGGED, "train.txt"), tmp_path / "problems.csv"
    code, printed = command(capsys, "inspect", path)
    assert code == 2 and "2 of 5" in printed and "--skip-bad" in printed
    for source in (path, tmp_path):
        code, printed = command(capsys, "inspect", source, "--skip-bad", "-o", report)
        assert not code and "left out 2 of 5" in printed and "No problems" not in printed
        assert pd.read_csv(report)["where"].tolist() == [f"{path}, line 4", f"{path}, line 10"]


def test_a_skipped_record_leaves_no_trace(saved):
    good = {"sentText": "a b", "relationMentions": [{"em1Text": "a", "em2Text": "b", "label": "x"}]}
    half = [{"em1Text": "c", "em2Text": "d", "label": label, "id": 1} for label in ("NA", {})]
    bad = {
        "sentText": "c d",
        "entityMentions": [{"text": "c", "label": "T"}],
        "relationMentions": half,
    }
    lines = ['{"sentText": "cut sh', json.dumps(bad), json.dumps(good)]
    with pytest.warns(ceta.CetaWarning, match="left out 2 of 3"):
        corpus = ceta.read(saved("\n".join(lines)), skip_bad=True)
    clean = ceta.read(saved(lines[-1]))
    assert (corpus.texts, corpus.types, corpus.labels) == (clean.texts, clean.types, clean.labels)
    pd.testing.assert_frame_equal(corpus.to_frame(), clean.to_frame())


def test_bad_table_rows_are_skipped_too_but_not_a_whole_file(saved):
    with pytest.warns(ceta.CetaWarning, match="line 3: 5 cells"):
        assert len(ceta.read(saved(f"{HEADER}{ROW}Now, {ROW}{ROW}"), skip_bad=True)) == 2
    with pytest.raises(ceta.CetaError, match="All 1,000 records that were tried are bad"):
        ceta.read(saved("text\n" + "no tags\n" * 5000), skip_bad=True)


def test_half_an_emoji_is_replaced_and_trains(saved, tmp_path):
    rows = [
        {"text": f"\ud83c Ilse saw Oak {label}", "head": "Ilse", "tail": "Oak", "label": label}
        | {"head_type": "P\udc00", "note\udc00": "\ud83c"}
        for label in ("NA", "saw\ud83c")
    ]
    with pytest.warns(ceta.CetaWarning, match="line 1: half of a character .* Texts with one: 2"):
        corpus = ceta.read(saved("\n".join(map(json.dumps, rows))))
    assert corpus.texts[0] == "\ufffd Ilse saw Oak NA" and corpus.entity_names()[0] == "Ilse"
    warnings.filterwarnings("ignore", "Relations are collapsing")
    quick_fit(corpus, method="ce", encoder="ngrams").save(tmp_path / "model")
    corpus.save(tmp_path / "rows.parquet")
