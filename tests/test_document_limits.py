"""A document past a limit is refused by a process that has little memory and little time."""

import io
import json
import subprocess
import sys
import zipfile
import zlib

import pytest

from ceta_nb.data.formats.readers import files, pdf_pages, word

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED = """
import json, resource, sys, time
from pathlib import Path
import lxml.etree, markdown_it, ceta_nb.data.formats.readers.pdf
from ceta_nb.data.formats.documents import read_documents

held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 500_000_000, resource.RLIM_INFINITY))
for path in sorted(Path(sys.argv[1]).iterdir()):
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20, resource.RLIM_INFINITY))
    try:
        outcome = f"read {len(next(read_documents(path)).text)}"
    except ValueError as error:
        outcome = str(error)
    print(json.dumps([path.name, outcome]), flush=True)
"""


def stream(data, about=b""):
    data = zlib.compress(data, 1)
    return b"<</Filter/FlateDecode/Length %d %s>>\nstream\n%s\nendstream" % (len(data), about, data)


def pdf(contents, resources=b"", others=(), pages=1):
    """Objects 1 to 3 are the catalogue, the tree and the contents. The others count from 4."""
    kids = b" ".join(b"%d 0 R" % (4 + len(others) + page) for page in range(pages))
    page = b"<</Type/Page/MediaBox[0 0 600 800]/Contents 3 0 R/Resources<<%s>> >>" % resources
    tree = b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, kids)
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", tree, stream(contents), *others, *[page] * pages]
    file, table = io.BytesIO(), b"xref\n1 %d\n" % len(objects)
    file.write(b"%PDF-1.4\n")
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % file.tell()
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, each))
    return (
        file.getvalue() + table + b"trailer\n<</Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % file.tell()
    )


def drawings(depth, times):
    inner = b"/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>> >>"
    forms = [stream(b"/X Do " * times, inner % (5 + level)) for level in range(depth)]
    return pdf(b"/X Do ", b"/XObject<</X 4 0 R>>", [*forms, stream(b"")])


def lettered(text, font=b"", others=()):
    resources = b"/Font<</F<</Subtype/Type1/BaseFont/Helvetica%s>> >>" % font
    return pdf(b"BT /F 9 Tf 9 700 Td (%s) Tj ET" % text, resources, others)


def many_streams():
    fonts = b"".join(
        b"/F%d<</Subtype/Type1/BaseFont/X/FontDescriptor<</FontFile %d 0 R>> >>" % (n, n)
        for n in range(4, 16)
    )
    return pdf(b"", b"/Font<<%s>>" % fonts, [stream(bytes(19_000_000), b"/Length1 0")] * 12)


def docx(body):
    with zipfile.ZipFile(
        file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("word/document.xml", b"<document>%s</document>" % body)
        archive.writestr("word/media/picture", bytes(1_000_000), zipfile.ZIP_STORED)
    return file.getvalue()


EVERY_CHARACTER = b"1 beginbfrange <00000000> <7fffffff> <00000000> endbfrange"
CASES = {
    "large.pdf": (None, f"{files.MAX_FILE:,} bytes"),
    "large.html": (None, f"{files.MAX_MARKUP:,} bytes"),
    "large.md": (None, f"{files.MAX_MARKUP:,} bytes"),
    "long_line.txt": (lambda: b"a" * 1_000_001, "1,000,000 characters"),
    "pages.pdf": (lambda: pdf(b"", pages=pdf_pages.MAX_PAGES + 1), "5,000 pages"),
    "stream.pdf": (lambda: pdf(b" " * (pdf_pages.MAX_STREAM + 1)), "bytes in a stream"),
    "streams.pdf": (many_streams, "200,000,000 bytes when unpacked"),
    "deep.pdf": (lambda: drawings(40, 1), "30 drawings inside one another"),
    "repeated.pdf": (lambda: drawings(9, 10), "10,000 drawings on a page"),
    "glyphs.pdf": (lambda: lettered(b"a" * 100_001), "100,000 characters on a page"),
    "font.pdf": (
        lambda: lettered(b"a", b"/ToUnicode 4 0 R", [stream(EVERY_CHARACTER)]),
        "in a font",
    ),
    "unpacked.docx": (lambda: docx(b" " * word.MAX_UNPACKED), "50,000,000 bytes of text"),
    "deep.docx": (lambda: docx(b"<sdt>" * 300 + b"</sdt>" * 300), "200 levels"),
    "deeper.docx": (lambda: docx(b"<sdt>" * 100_000), "200 levels"),
    "deep.html": (lambda: b"<div>" * 100_000, "200 levels"),
    "deep.md": (lambda: b">" * 100_000 + b" Ada", "200 levels"),
    "wide.html": (lambda: b"<table><tr><td>a<td colspan=99999>b", "200 columns"),
    "styles.html": (lambda: b"<style>%s</style><p>a" % (b".a{display:none}" * 5001), "5,000 style"),
    "nested.html": (lambda: b"<div>" * 190 + b"Ada", "read 3"),
    "nested.md": (lambda: b">" * 190 + b" Ada", "read 3"),
    "nested.docx": (
        lambda: docx(b"<sdt>" * 190 + b"<p><r><t>Ada</t></r></p>" + b"</sdt>" * 190),
        "read 3",
    ),
    "one_word.txt": (lambda: b"a" * 999_000 + b"-\nb", "read 999001"),
    "spaces.txt": (lambda: b"a" + b" " * 999_000 + b"\n\t" + b"-" * 999_000 + b"x", "read 1998004"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        with (folder / name).open("wb") as file:
            file.write(make() if make else b"%PDF-1.4" * name.endswith(".pdf"))
            file.truncate(None if make else files.MAX_FILE + 1)
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True)
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr


@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_kept_within_the_caps(outcomes, name):
    found, errors = outcomes
    assert CASES[name][1] in found.get(name, f"the process died: {errors[-500:]}")
