"""PDF, Word, HTML, Markdown and plain text, alone and in folders.

LibreOffice Writer 7.4 and Pandoc 2.17 saved the files in tests/documents, from tests/article.py.
"""

import bz2
import io
import json
import os
import zipfile
from pathlib import Path

import docx
import pytest
from article import ARTICLE, TEXT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import ceta_nb as ceta
from benchmarks.articles import WRITERS, made_up, write_pdf
from ceta_nb import CetaError, CetaWarning
from ceta_nb.data.formats import documents
from ceta_nb.data.formats.documents import find_entries, read_documents
from ceta_nb.data.sentences import split_sentences

SAVED = Path(__file__).parent / "documents"


def read(source, **options):
    [doc] = read_documents([source], **options)
    return doc


def sentences(doc):
    return [" ".join(doc.text[start:end].split()) for start, end in doc.sentences]


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def pdf(*pages, **options):
    """Each page is its lines from the top, or a function that draws it."""
    canvas = Canvas(file := io.BytesIO(), **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for number, line in enumerate(page):
                canvas.drawString(72, 720 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 595, 842)


def word(*paragraphs):
    document = docx.Document()
    for each in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w')}>{each}</w:p>"))
    document.save(file := io.BytesIO())
    return file.getvalue()


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


@pytest.mark.parametrize("suffix", WRITERS)
def test_one_article_has_one_text_in_every_format(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"article{suffix}", ARTICLE)
    assert read(path).text == TEXT


def test_one_article_gives_the_same_triples_and_each_says_where_it_lies(tmp_path, reader):
    for suffix, write in WRITERS.items():
        write(tmp_path / f"article{suffix}", ARTICLE)
    described = {"born_in": "{head} was born in {tail}."}
    model = ceta.zero_shot(described, pretrained=reader, context="sentence")
    names = ["Odile Fenwick", "Rotterdam", "Bram Oake", "Lyon", "Norvane", "Ada Quill"]
    triples = model.extract(tmp_path, entities=names, values=False, threshold=0)
    columns = ["head", "relation", "tail", "sentence", "head_start", "tail_start"]
    found = dict(iter(triples.groupby("document")))
    assert len(found) == 5 and len(triples) == 5 * 6
    assert len(triples[columns].drop_duplicates()) == 6
    for doc in ceta.read_documents(tmp_path):
        rows = found[doc.source]
        assert all(doc.text[t.head_start : t.head_end] == t.head for t in rows.itertuples())
        assert rows["page"].notna().all() == doc.source.endswith(".pdf")
    assert found[(tmp_path / "article.md").as_posix()]["line"].unique().tolist() == [3, 16, 23]


@pytest.mark.parametrize("path", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_so_has_the_article_as_other_programs_saved_it(path):
    doc = read(path)
    assert doc.text == TEXT or path.suffix == ".txt"  # which keeps its own line breaks
    assert sentences(doc) == sentences(read(TEXT))


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_columns_and_pages_do_not_change_the_sentences(tmp_path, columns):
    WRITERS[".txt"](tmp_path / "a.txt", made_up(3))
    write_pdf(tmp_path / "a.pdf", made_up(3), columns, size=(840, 330))
    assert sentences(read(tmp_path / "a.pdf")) == sentences(read(tmp_path / "a.txt"))


def test_columns_that_are_drawn_across_are_read_downwards(saved):
    def page(canvas):
        left = ["Odile Fenwick set up the mill in", "the spring, and she later sold"]
        right = ["it to a rival from Lyon. Piet was", "then still living in Oslo."]
        for number, pair in enumerate(zip(left, right, strict=True)):
            for x, line in zip((60, 300), pair, strict=True):
                canvas.drawString(x, 700 - 14 * number, line)

    assert sentences(read(saved("a.pdf", pdf(page)))) == [
        "Odile Fenwick set up the mill in the spring, and she later sold it to a rival from Lyon.",
        "Piet was then still living in Oslo.",
    ]


def test_each_character_knows_its_page_or_line(saved):
    doc = read(SAVED / "two_columns.pdf")
    at = doc.text.index("recommended")
    assert [doc.page_of(at + 4), doc.page_of(at + 5)] == [1, 2]
    assert doc.where(doc.text.index("Mira Holt")).endswith("two_columns.pdf, page 3")
    files = {
        "a.md": "---\ntitle: x\n---\n# One\n<!-- a\nb -->\n\nAda\nBram\n\n| A | B |"
        "\n|-|-|\n| x | Cora |",
        "a.html": "<head>\n<style>\n</style>\n</head><p>One<!--"
        "\n\n--><p\n>\nAda <i>left\nBram</i>\n\n\n\nCora",
        "a.txt": "In Rotter-\ndam.\n\n\n\n\n\nAda\nBram\n\nFounders:\n\n- Cora",
    }  # fmt: skip
    for name, content in files.items():
        doc = read(saved(name, content))
        assert [doc.line_of(doc.text.index(n)) for n in ("Ada", "Bram", "Cora")] == [8, 9, 13], name
        assert doc.page_of(0) is None
    far = read(saved("far.html", "<p>x</p>" + "\n" * 70_000 + "<p>Ada</p>"))
    assert far.line_of(far.text.index("Ada")) == 70_001


def test_word_gives_paragraphs_and_the_pages_that_it_noted(saved):
    overleaf = "<w:r><w:lastRenderedPageBreak/><w:t>Warsaw.</w:t></w:r>"
    doc = read(saved("a.docx", word(run("One."), run("Ada was born in ") + overleaf)))
    places = [doc.text.index(name) for name in ("Ada", "Warsaw")]
    assert [(doc.line_of(at), doc.page_of(at)) for at in places] == [(2, 1), (2, 2)]
    assert read(saved("b.docx", word(run("One.")))).page_of(0) is None
    assert read(saved("c.docx", word(run("Old") + overleaf))).text == "OldWarsaw."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "[Ada](/people/Bram_Oake) left ![Bram](b.png)[Marlow & Finch][1].\n\n[1]: /Bram"),
        ("a.md", "---\nby: Bram\n---\n*Ada*[^1] left ~~Bram~~ Marlow &amp; Finch. <!-- Bram -->"),
        ("a.markdown", "+++\nby = 1\n+++\nAda left <b hidden>Bram</b>`Marlow & Finch`.\n<script>x"),
        ("a.html", "<title>Bram</title><nav>Bram</nav><script>Bram</script>Ada"
         " left Marlow &amp; Finch."),
        ("a.htm", "<p>A<b>da</b><sup>[2]</sup> left<del> Bram</del>"
         "\n Marlow&nbsp;&#38; Finch.<!--Bram-->"),
        ("a.html", "<p style='DISPLAY: none !important'>Bram<p>Ada"
         " left Marlow & Finch.<p hidden>Bram"),
        ("a.html", "<style>.t.on{display:block} .t,#b>i{display:none} @media print{p{display:none}}"
         "</style><p class=t>Bram<p class='t on'>Ada left Marlow & Finch.<p id=b><i>Bram</i>"),
        ("a.html", "<body><table><tr><td><p>Ada"
         " left Marlow & Finch.<table></table></table></body>"),
        ("a.html", "<html><body></body></html>Ada left Marlow & Finch."),
        ("page", "<!DOCTYPE html><p>Ada left Marlow &amp; Finch."),
        ("a.docx", word(
            run("Ada") + run("1", '<w:vertAlign w:val="superscript"/>')
            + run(" Bram", "<w:vanish/>")
            + f"<w:del>{run(' Bram')}</w:del><w:ins>{run(' left ')}</w:ins>"
            + "<w:r><w:instrText>HYPERLINK Bram</w:instrText></w:r>"
            + f"<w:sdt><w:sdtContent>{run('Marlow &amp; Finch.')}</w:sdtContent></w:sdt>"
        )),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)  # fmt: skip
def test_only_what_is_seen_is_read(saved, name, content):
    assert read(saved(name, content)).text == "Ada left Marlow & Finch."


def test_only_what_is_seen_in_a_pdf_is_read(saved):
    def page(canvas):
        text = canvas.beginText(72, 700)
        text.textOut("Ada left Norvane")
        text.setFont("Helvetica", 7)
        text.setRise(4)
        text.textOut("12")
        canvas.drawText(text)
        canvas.drawString(72, -50, "Off the page")
        canvas.drawString(72, 600, "Invisible", mode=3)
        canvas.rect(60, 390, 200, 30, stroke=0, fill=1)
        canvas.setFillGray(1)
        canvas.drawString(72, 500, "White on white")
        canvas.drawString(72, 400, "White on black")
        canvas.setFillGray(0.8)
        canvas.rotate(45)
        canvas.drawString(400, 100, "DRAFT")

    assert sentences(read(saved("a.pdf", pdf(page)))) == ["Ada left Norvane", "White on black"]


def test_a_footnote_waits_for_the_sentence_that_it_interrupts(saved):
    def first(canvas):
        canvas.drawString(72, 140, "Odile Fenwick was born in")
        canvas.setFontSize(8)
        canvas.drawString(72, 100, "1 See the parish register.")

    assert sentences(read(saved("a.pdf", pdf(first, ["Rotterdam."])))) == [
        "Odile Fenwick was born in Rotterdam.",
        "1 See the parish register.",
    ]


def test_a_sentence_that_opens_every_page_is_no_running_header(saved):
    doc = read(saved("a.pdf", pdf(*[["Ada founded Norvane.", "", "", "It grew.", "It sold."]] * 3)))
    assert sentences(doc).count("Ada founded Norvane.") == 3


def test_a_page_names_its_own_encoding(saved):
    page = '<meta charset="windows-1252"><p>Zoë’s mill'
    for data in (page.encode("cp1252"), page.encode("utf-8-sig"), "<p>Zoë’s mill".encode()):
        assert read(saved("a.html", data)).text == "Zoë’s mill"


@pytest.mark.parametrize(
    "marked",
    [
        "Rotter|dam", "Tarn|brook Instru|ments", "Bright|water", "ROTTER|DAM", "Mc|Donald", "in|to",
        "Baden-|Baden", "Rolls-|Royce", "Tolmouth-|based", "EU-|wide", "1990-|1995", "COVID-|19",
        "Stratford-|upon-Avon", "Stratford-upon-|Avon", "al-|Velmi", "gas- |and oil-fired",
        "Dae-ho and Dae-|ho", "VelMora and Vel|Mora", "in|stru|ments", "well-|known",
    ],
)  # fmt: skip
def test_a_broken_word_is_joined_and_a_name_keeps_its_hyphen(marked):
    broken = marked.replace("- |", "|").replace("-|", "|").replace("|", "-\n")
    assert read(broken).text == marked.replace("|", "")


def test_ligatures_and_soft_hyphens_are_letters_and_nothing():
    assert (
        read("The o\ufb03ce in Shef\xad\ufb01eld, Mc\xad\nOrr.").text
        == "The office in Sheffield, McOrr."
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "Ada Quill\tNorvane\tMunich\nBram Oake\tCorvane\tLyon\nSource: the register.",
         ["Ada Quill, Norvane, Munich.", "Bram Oake, Corvane, Lyon.", "Source: the register."]),
        ("a.txt", "Mark Stone\tBrook Mills\nBram Oake\tCorvane",
         ["Mark Stone, Brook Mills.", "Bram Oake, Corvane."]),
        ("a.html", "<table><tr><td><b>Name</b><td><b>Sitz</b><tr><td>Norvane<td>Lyon",
         ["The sitz of Norvane is Lyon."]),
        ("a.md", "Ada Quill\tNorvane\nBram Oake\tCorvane\nSource: the register.",
         ["Ada Quill, Norvane.", "Bram Oake, Corvane.", "Source: the register."]),
        ("a.txt", "| Name | Works for | CEO of |\n|---|---|---|\n| Ada | Norvane | |"
         "\n| Bram | - | Orr |",
         ["Ada works for Norvane.", "Bram is CEO of Orr."]),
        ("a.html", "<table><tr><th>Firm<th>Founded by<tr><td rowspan=2>Norvane<td>Ada<tr><td>Bram",
         ["The firm Norvane was founded by Ada.", "The firm Norvane was founded by Bram."]),
        ("a.html", "<table><tr><th rowspan=2>Name<th colspan=2>Birth<tr><th>Town<th>Year"
         "<tr><td>Ada<td>Lyon<td>1950",
         ["The birth town of Ada is Lyon.", "The birth year of Ada is 1950."]),
        ("a.html", "<table><caption>Norvane</caption><tr><th>Founder<td>Ada Quill"
         "<tr><th>Seat<td>Lyon",
         ["Norvane", "The founder of Norvane is Ada Quill.", "The seat of Norvane is Lyon."]),
        ("a.html", "<table><tr><td>Company<td>Norvane<tr><td>Founder<td>Ada Quill",
         ["Company: Norvane.", "The founder of Norvane is Ada Quill."]),
        ("a.md", "It grew. Norvane owns:\n1. mills in:\n   - Lyon;\n2. Corvane",
         ["It grew.", "Norvane owns:", "Norvane owns: mills in:", "Norvane owns: mills in: Lyon.",
          "Norvane owns: Corvane."]),
        ("a.md", "# Founders of Norvane\n- Ada Quill\n- Bram Oake left in May.",
         ["Founders of Norvane", "Founders of Norvane: Ada Quill.", "Bram Oake left in May."]),
        ("a.md", "Ada founded Norvane.\n- Lyon", ["Ada founded Norvane.", "Lyon."]),
        ("a.txt", "A title\n=======\nAda left.", ["A title", "=======", "Ada left."]),
    ],
)  # fmt: skip
def test_rows_are_read_with_their_header_and_items_with_their_lead_in(
    saved, name, content, expected
):
    assert sentences(read(saved(name, content))) == expected


def test_a_long_table_keeps_its_header_and_its_offsets_across_docs(saved, monkeypatch):
    path = saved("a.txt", "Name\tSeat\n" + "".join(f"Firm {n}\tLyon\n" for n in range(10_050)))
    monkeypatch.setattr(documents, "_PIECE", 50_000)
    parts, whole = list(documents.read_docs(path)), read(path)
    assert len(parts) > 1 and sentences(whole)[-1] == "The seat of Firm 10049 is Lyon."
    assert all(whole.text[part.offset :].startswith(part.text) for part in parts)
    assert whole.line_of(len(whole.text) - 1) == 10_051


PIECES = [
    "Ada",
    "Rotter-",
    "dam",
    ".",
    ":",
    " ",
    "  ",
    "\t",
    "|",
    "- ",
    "---",
    "\n",
    "\n\n",
    "\xad",
]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_a_file_with_a_bom_and_crlf_gives_what_the_string_gives(tmp_path_factory, text):
    windows = "\ufeff" + text.replace("\n", "\r\n")
    (path := tmp_path_factory.getbasetemp() / "windows.txt").write_bytes(windows.encode())
    docs = [read(source) for source in (text, windows, path)]
    assert len({(doc.text, tuple(doc.sentences), tuple(doc.places)) for doc in docs}) == 1
    assert [place.start for place in docs[0].places] == sorted(p.start for p in docs[0].places)


def test_prose_stays_as_it_was_typed():
    text = (
        "  Ada left.  She  ran\nto Lyon - or\n- so they say.\n\n\n\tBram\tstayed | or not.\n1. Go."
    )
    assert read(text).text == text


@pytest.mark.parametrize(
    "marked",
    [
        "Ivan Novak works for Acme Inc. ¶Jana Okafor was born in Lyon.",
        "Ada founded Norvane Ltd. ¶Corvane later bought it.",
        "It was sold to Orr & Co. ¶Bank of Velm, its lender, objected.",
        "She married Bram Oake Jr. ¶Norvane employs both.",
        "He moved to the U.S. ¶Jana Okafor stayed.",
        "He said Acme Inc. Chairman Bram Oake was leaving.",
        "He joined Acme Co. Ltd. in May.",
        "He joined Acme Inc. Europe in May.",
        "It rained heavily. ¶Acme Corp. Europe was sold.",
        "He said clerks in the U.S. State Department were late.",
        "She said Quill Bros. Pictures was sold.",
    ],
)
def test_an_abbreviation_between_two_clauses_ends_a_sentence(marked):
    text = marked.replace("¶", "")
    assert [text[a:b] for a, b in split_sentences(text)] == [s.strip() for s in marked.split("¶")]


UNREADABLE = {
    "scan.pdf": (pdf(scan), "scanned"),
    "locked.pdf": (pdf(["Ada left."], encrypt="secret"), "encrypted"),
    "cut.pdf": (pdf(["Ada left."])[:400], "damaged"),
    "error.pdf": (b"Not found", "is no .pdf file"),
    "cut.docx": (word(run("Ada left."))[:2000], "damaged"),
    "old.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "old or encrypted Office file"),
    "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(600), "old or encrypted Office file"),
    "latin.txt": ("Zoë left.".encode("latin-1"), "encoding="),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_named_with_its_cause_and_stops_no_other(saved, name):
    content, cause = UNREADABLE[name]
    with pytest.raises(CetaError, match=f"{name}.*{cause}"):
        read(path := saved(name, content))
    saved("z.txt", "Bram stayed.")
    with pytest.warns(CetaWarning, match=f"(?s)Skipped 1 .*{name}.*{cause}"):
        assert read(path.parent).text == "Bram stayed."


def test_what_can_be_read_of_a_pdf_is(saved):
    def recognised(canvas):
        scan(canvas)
        canvas.drawString(
            72, 700, "Bram Oake stayed in Lyon for the whole of that long winter.", mode=3
        )

    with pytest.warns(CetaWarning, match=r"a\.pdf has scanned pages.*: 2\."):
        assert len(read(saved("a.pdf", pdf(["Ada left."], scan, recognised, []))).sentences) == 2
    no_printing = StandardEncryption("", ownerPassword="secret", canPrint=0)
    assert read(saved("b.pdf", pdf(["Ada left."], encrypt=no_printing))).text == "Ada left."


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_every_file_in_a_folder_is_read_once_or_counted(saved, tmp_path):
    for name in ("docs/a.markdown", "docs/b.rst", "docs/c.jsonl", "other/d.txt", "beside.txt"):
        saved(name, "Ada left.")
    links = {
        "docs/linked": "other", "docs/twice": "other", "docs/up": ".", "other/back": "docs",
        "docs/same.md": "docs/a.markdown", "docs/gone.txt": "nothing", "docs/self": "docs/self",
    }  # fmt: skip
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert len(list(find_entries(tmp_path / "docs"))) == 10
    with pytest.warns(CetaWarning, match="Skipped 8 files"):
        found = [Path(doc.source) for doc in read_documents(tmp_path / "docs")]
    assert found == [tmp_path / "docs/a.markdown", tmp_path / "docs/linked/d.txt"]


def test_records_are_never_read_as_prose(saved):
    records = json.dumps({"id": "one", "text": "Ada left."}).encode() + b"\n"
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("d.jsonl", records)
    files = {
        "d.ndjson": records,
        "d.jsonl.bz2": bz2.compress(records),
        "d.jsonl.zip": zipped.getvalue(),
    }
    for name, content in files.items():
        doc = read(saved(name, content))
        assert (doc.source, doc.text) == ("one", "Ada left.")


def test_no_other_file_is_drawn_in(saved):
    secret = saved("secret.txt", "Bram").as_uri()
    entity = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{secret}">]>'
    page = f'{entity}<link rel=stylesheet href="{secret}"><iframe src="{secret}"></iframe><p>&x;'
    assert "Bram" not in read(saved("a.xhtml", page)).text
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", entity + "<d><p><r><t>&x;</t></r></p></d>")
        archive.writestr("[Content_Types].xml", "<Types/>")
    with pytest.raises(CetaError, match="declares a document type"):
        read(saved("a.docx", file.getvalue()))
