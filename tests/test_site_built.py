"""`pytest -m site` builds the site and reads it in Chromium. docs/site.md says what that needs."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import chdir, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urldefrag, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright
from support import command
from test_browser_explorer import Explorer
from test_site import ROOT, copy_of_repository

pytestmark = pytest.mark.site

LESSONS = sorted(ROOT.glob("nbs/lessons/[0-9][0-9]_*.ipynb"))
DESKTOP, PHONE = {"width": 1400, "height": 1000}, {"width": 375, "height": 740}

SURVEY = r"""() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const prose = document.querySelector("main").cloneNode(true);
  prose.querySelectorAll("pre, code, style, .katex, .cell-output").forEach(e => e.remove());
  const found = pattern => prose.textContent.match(pattern) ?? [];
  const shows = e => e.textContent.trim() || e.querySelector("img, svg");
  return {
    links: all("a[href]").map(e => e.href),
    faults: {
      "raw TeX": [
        ...found(/\\[a-zA-Z]{2,}|\\[([]|\$\$|\$[^\s$\d][^$\n]*\$/g),
        ...all(".math").filter(e => !e.querySelector(".katex")).map(e => e.textContent),
        ...all(".katex [mathcolor='#cc0000']").map(e => e.textContent),  // an unknown command
      ],
      "prose read as maths": all(".katex annotation").map(e => e.textContent).filter(
        tex => /(^|\s)[a-z]{3,} [a-z]{3,}\s/.test(tex.replace(/\\text\w*\{[^}]*\}/g, ""))),
      "raw Markdown": found(/:::|```|\]\(\S+\)|\]\{[.#]|\|--+|\b[A-Z]+-RESULTS\b/g),
      "number read as a list": all("main ol[start]").map(e => e.textContent.slice(0, 100)),
      "raw directive": all("pre").flatMap(e => e.textContent.match(/^#\|.*/gm) ?? []),
      "empty output": all(".cell-output").filter(e => !shows(e)).map(e => e.outerHTML),
      "error output": all(".cell-output-error").map(e => e.textContent),
      "broken image": all("img").filter(e => !e.naturalWidth).map(e => e.src.slice(0, 100)),
      "widget with no caption": all("img.widget:not(:has(+ .caption))").map(e => e.src),
      "sideways scrolling": document.documentElement.scrollWidth > innerWidth ? ["page"] : [],
    },
  };
}"""

# What reaches past the screen's edge, and lies in nothing that scrolls sideways.
CLIPPED = """() => {
  const outside = e => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
  const scrolls = e => e && (/auto|scroll/.test(getComputedStyle(e).overflowX) && !outside(e)
    || e.tagName != "MAIN" && scrolls(e.parentElement));
  return [...document.querySelectorAll("main :is(td, th, p, li, img, h1, h2, h3, code)")]
    .filter(e => outside(e) && !scrolls(e)).map(e => e.outerHTML.slice(0, 80)).slice(0, 3);
}"""

# Text whose contrast with what lies behind it is under 4.5 to 1, as WCAG measures it.
FAINT = r"""() => {
  const parts = colour => colour.match(/[\d.]+/g).map(Number);
  const behind = e => {
    const [r, g, b, a = 1] = parts(getComputedStyle(e).backgroundColor);
    if (a == 1 || !e.parentElement) return a ? [r, g, b] : [255, 255, 255];
    return behind(e.parentElement).map((under, at) => under * (1 - a) + [r, g, b][at] * a);
  };
  const linear = x => x <= 10 ? x / 255 / 12.92 : ((x / 255 + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.05 + 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  return [...document.querySelectorAll("main *, nav *, dialog *")].filter(e => {
    if (![...e.childNodes].some(n => n.nodeType == 3 && n.data.trim())) return false;
    const ratio = light(parts(getComputedStyle(e).color)) / light(behind(e));
    return Math.max(ratio, 1 / ratio) < 4.5 && e.checkVisibility();
  }).map(e => e.outerHTML.slice(0, 80)).slice(0, 3);
}"""


class Host:
    """A site on a loopback port. As on GitHub Pages, it is in a folder and has a 404 page."""

    def __init__(self, folder):
        self.folder, file_at = folder, self.file_at

        class Handler(SimpleHTTPRequestHandler):
            def send_head(self):
                path = file_at(self.path)
                self.send_response(200 if path else 404)
                path = path or folder / "404.html"
                self.send_header("Content-Type", self.guess_type(path))
                self.end_headers()
                return path.open("rb") if path.exists() else None

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server.server_port}/"
        self.home = f"{self.origin}project/"

    def file_at(self, url):
        """The file that is served at this address, or None."""
        _, inside, name = unquote(urlsplit(url).path).partition("/project/")
        path = self.folder / name
        path = path / "index.html" if path.is_dir() else path
        return path if inside and path.is_file() else None

    def leads_somewhere(self, url):
        address, fragment = urldefrag(url)
        if not (path := self.file_at(address)):
            return False
        return not fragment or f' id="{unquote(fragment)}"' in path.read_text(encoding="utf-8")


@contextmanager
def hosted(folder):
    host = Host(folder)
    Thread(target=host.server.serve_forever, daemon=True).start()
    with host.server:
        yield host
        host.server.shutdown()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    if not (folder := os.environ.get("BUILT_SITE")):
        copy = copy_of_repository(tmp_path_factory.mktemp("site"))
        done = subprocess.run([copy / "tools/site"], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        folder = copy / "_site"
    with hosted(Path(folder).resolve()) as host:
        yield host


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.fail("The site tests need Chromium on the PATH.")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    """A page that can reach no other host. `page.faults` fills with what goes wrong."""
    page = browser.new_page(viewport=DESKTOP)
    page.faults = []

    def note(fault):
        page.faults.append(f"{page.url}: {fault}")

    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    page.on("request", lambda r: "//127.0.0.1:" in r.url or note(f"request for {r.url}"))
    page.on("response", lambda r: r.status < 400 or note(f"request for {r.url}"))
    page.on("pageerror", lambda error: note(f"script error: {error}"))
    yield page
    page.close()


def faults_of(page, host, screenshots):
    """Open every page on a desktop, and again on a phone in the dark, and follow its links."""
    faults, links = page.faults, {}
    for path in sorted(set(host.folder.rglob("*.html")) - {host.folder / "404.html"}):
        name = path.relative_to(host.folder).as_posix()
        for look, size, scheme in (("desktop", DESKTOP, "light"), ("phone", PHONE, "dark")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            page.goto(host.home + name)
            page.screenshot(path=screenshots / look / f"{name}.png")
            found = {"clipped": page.evaluate(CLIPPED), "faint text": page.evaluate(FAINT)}
            if look == "desktop":
                survey = page.evaluate(SURVEY)
                links |= dict.fromkeys(survey["links"], name)
                found |= survey["faults"]
            faults += [f"{name}, {look}: {kind}: {x}" for kind in found for x in found[kind]]
    ours = [url for url in links if url.startswith(host.origin)]
    faults += [f"{links[url]}: broken link: {url}" for url in ours if not host.leads_somewhere(url)]
    return sorted(set(faults))


def assert_uncovered(element):
    """Once the page has come to rest, all of it is on the screen, and nothing lies over it."""
    expect(element).to_be_visible()
    element.page.wait_for_timeout(500)  # for the bar and the menu, which slide
    assert element.evaluate("""e => [...e.getClientRects()].every(({left, right, top, bottom}) =>
        [[left + 2, top + 2], [right - 2, bottom - 2]].every(
            ([x, y]) => e.contains(document.elementFromPoint(x, y))))""")


def test_the_survey_finds_each_kind_of_fault(page, tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "index.html").write_text(r"""<link rel="icon" href="data:,"><main id="top">
        <a href="#top">fine</a> <a href="gone.html">1</a> <a href="#nowhere">2</a>
        <a href="/index.html">3</a> $x$ <span class="math">y^2</span> ::: <pre>#| export</pre>
        <div class="cell-output"> </div> <div class="cell-output-error">!</div>
        <img src="gone.png" class="widget"> <script>fail()</script> <i style="color: #888">?</i>
        <span class="katex"><annotation>5 million and spent </annotation></span>
        <p style="width: 2000px">wide</p> <ol start="100"><li>So</li></ol></main>""")
    with hosted(folder) as host:
        faults = "\n".join(faults_of(page, host, tmp_path))
    kinds = {"broken link": 3, "raw TeX": 2, "clipped": 2, "faint text": 2} | dict.fromkeys(
        ["raw Markdown", "raw directive", "empty output", "error output", "broken image"], 1
    )
    kinds |= dict.fromkeys(["request for", "script error", "sideways scrolling", "as a list"], 1)
    kinds |= dict.fromkeys(["read as maths", "no caption"], 1)
    assert {kind: faults.count(kind) for kind in kinds} == kinds


def test_no_page_has_a_fault(page, host, tmp_path_factory):
    faults = faults_of(page, host, tmp_path_factory.getbasetemp() / "screenshots")
    assert not faults, "\n".join(faults)


def test_the_landing_page_leads_to_the_wheel_the_papers_and_the_choice_of_model(page, host):
    page.goto(host.home)
    line = page.locator(".with-address").inner_text()
    assert line.startswith(f"python -m pip install {host.home}")
    assert host.leads_somewhere(line.split()[-1])
    for address in ("2022.coling-1.197", "D19-1397", "LICENSE", "CITATION", "pages/choosing"):
        expect(page.locator(f"main a[href*='{address}']").first).to_be_visible()
    page.locator("#quarto-sidebar").get_by_text("Which model should I use?").click()
    expect(page.locator("h1.title")).to_have_text("Which model should I use?")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_first_screen_has_two_doors(page, host, size):
    page.set_viewport_size(size)
    for door, heading in {"Learn CETA": "1. Quick start", "Build a graph": "Build a graph"}.items():
        page.goto(host.home)
        card = page.locator(".doors li", has_text=door)
        expect(card).to_be_in_viewport(ratio=0.99)
        card.click()
        assert_uncovered(page.locator("main").get_by_role("heading", name=heading))


def test_the_landing_page_leads_from_a_pdf_to_an_edges_sentence(page, host, tmp_path, capsys):
    """With the real models."""
    page.goto(host.home)
    table, commands = page.locator("#build-a-graph pre").all_inner_texts()
    (tmp_path / "my_documents").mkdir()
    shutil.copy(ROOT / "tests/documents/two_columns.pdf", tmp_path / "my_documents")
    (tmp_path / "relations.csv").write_text(table, encoding="utf-8")
    with chdir(tmp_path):
        for line in commands.splitlines():
            code, printed = command(capsys, *line.split()[1:])
            assert code == 0, printed
    page.goto((tmp_path / "graph.html").as_uri())
    explorer = Explorer(page)
    explorer.search("Piet Okonda", "Oslo")
    explorer.click("born_in")
    explorer.shows("Piet Okonda was born in Oslo.")
    expect(explorer.card).to_contain_text(re.compile(r"two_columns\.pdf.*page 1"))


def test_the_sidebar_has_every_lesson_in_order(page, host):
    page.goto(host.home)
    links = page.locator("#quarto-sidebar a[href]").evaluate_all("all => all.map(a => a.href)")
    addresses = [f"{host.home}pages/lessons/{path.stem}.html" for path in LESSONS]
    assert [link for link in links if "/lessons/" in link] == addresses != []
    assert {host.file_at(f"{host.home}pages/{x}/") for x in ("reference", "api")} <= set(
        map(host.file_at, links)
    )


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_shows_its_figures_and_its_solutions_as_closed_code(page, host, path):
    page.goto(f"{host.home}pages/lessons/{path.stem}.html")
    assert page.locator(".cell-output img:not(.widget)").count() > 0
    expect(page.get_by_text("This cell shows a widget")).to_have_count(0)
    source = "".join(cell.source for cell in nbformat.read(path, 4).cells)
    solutions = page.locator("details:has(> summary:text-is('Solution'))")
    assert solutions.count() == source.count("<summary>Solution</summary>") > 0
    blocks = solutions.locator("code.python")
    expect(blocks.first).to_be_hidden()
    for solution in solutions.all():
        solution.locator("summary").click()
    for block in blocks.all():
        expect(block).to_be_visible()
        assert re.search(r"^[^#\s]", block.inner_text(), re.MULTILINE)


def test_dollars_are_dollars_and_maths_is_typeset(page, host):
    page.goto(f"{host.home}pages/api/data.html")
    expect(page.locator("main")).to_contain_text("raised $5 million and spent $3 million")
    page.goto(f"{host.home}pages/lessons/04_theorem.html")
    expect(page.locator(".katex-display").first).to_be_visible()
    assert page.evaluate("document.fonts.load('italic 1em KaTeX_Math').then(all => all.length)")


@pytest.mark.parametrize("width", [360, 390])
def test_the_side_menu_of_a_phone_wraps_and_scrolls_to_its_end(page, host, width):
    page.set_viewport_size({"width": width, "height": 640})
    page.goto(f"{host.home}pages/api/cli.html")
    page.locator(".quarto-btn-toggle").click()
    menu = page.locator("#quarto-sidebar.show")
    menu.locator(".sidebar-item-text", has_text="Lessons").click()
    menu.hover()
    page.mouse.wheel(0, 10_000)
    assert_uncovered(menu.locator("a[href]").last)
    assert menu.evaluate("menu => menu.scrollWidth <= menu.clientWidth")
    assert menu.bounding_box()["width"] < width


def test_a_phone_shows_each_name_of_the_api_index_with_its_description(page, host):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{host.home}pages/reference/index.html")
    sizes = page.locator("main table").evaluate_all(
        "all => all.map(table => [table.scrollWidth, table.clientWidth])"
    )
    assert len(sizes) > 5 and all(content <= shown < 360 for content, shown in sizes)


@pytest.mark.parametrize(
    ("address", "heading"),
    [
        ("manual/formats.html#annotation-tools", "#annotation-tools > h2"),
        ("reference/model.html#modelsave", "#modelsave > h2"),
        ("lessons/04_theorem.html#exercises", "#exercises > h2"),  # below typeset maths
        ("api/data.html#ceta_nb-data-corpus-Corpus", "p:has(:target) + .cell code > :first-child"),
    ],
)
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_link_to_a_section_shows_its_heading(page, host, address, heading, size):
    """From another page, and then from further down the same one, which brings the bar back."""
    page.set_viewport_size(size)
    for _ in range(2):
        page.evaluate("address => location.assign(address)", f"{host.home}pages/{address}")
        assert_uncovered(page.locator(heading))
        bar = page.locator("#quarto-header").bounding_box()["height"]
        assert bar <= page.locator(heading).bounding_box()["y"] < bar + 100
        page.evaluate("() => { location.hash = 'elsewhere'; scrollBy(0, 2000); }")


def search(page, host, words):
    """The links that the words find."""
    page.goto(f"{host.home}pages/manual/training.html")
    page.get_by_role("button", name="Search").click()
    page.keyboard.insert_text(words)
    expect(page.locator("#search [role=status]")).to_contain_text(f"for {words}")
    return page.locator("#search a")


@pytest.mark.parametrize(
    ("words", "address"),
    [
        ("counterexample smallest", "lessons/04_theorem.html"),
        ("windows colab installa", "project/"),
        ("checkpoint_steps", "reference/making.html#cetafit"),
    ],
)
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_search_finds_words_in_any_order(page, host, words, address, size):
    page.set_viewport_size(size)
    result = search(page, host, words).and_(page.locator(f"[href$='{address}']")).first
    assert host.leads_somewhere(result.evaluate("link => link.href"))
    result.click()
    page.wait_for_url(f"**/{address}")
    assert page.faults == []


@pytest.mark.parametrize(
    ("words", "name"),
    [("fit", "ceta.fit"), ("extract", "Model.extract"), ("ceta_nb.build()", "ceta.build")],
)
def test_search_puts_a_public_name_first(page, host, words, name):
    expect(search(page, host, words).first).to_have_text(name)
    page.keyboard.press("Enter")
    expect(page.locator(":target > h2")).to_have_text(name)


@pytest.mark.parametrize("words", ["xyzzy", "asdfgh", "model zzqxv", "<b>?!zq"])
def test_search_finds_nothing_for_nonsense(page, host, words):
    expect(search(page, host, words)).to_have_count(0)
    expect(page.locator("#search")).to_contain_text("Nothing found")


def test_search_needs_no_mouse(page, host):
    page.goto(host.home)
    page.keyboard.press("/")
    page.keyboard.insert_text("fit")
    expect(second := page.locator("#search a").nth(1)).to_be_visible()
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(second).to_be_focused()
    page.keyboard.press("Escape")
    expect(second).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_comments_and_search_results_can_be_read(page, host, scheme):
    page.emulate_media(color_scheme=scheme)
    expect(search(page, host, "preset").first).to_be_visible()
    expect(page.locator("main code .co").first).to_be_visible()
    assert page.evaluate(FAINT) == []


def test_the_dark_theme_is_kept_and_leaves_figures_on_white(page, host):
    page.goto(host.home)
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.locator(".quarto-color-scheme-toggle").click()
    page.goto(f"{host.home}pages/lessons/{LESSONS[0].stem}.html")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")
    expect(page.locator("main img").first).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_missing_page_leads_back_to_the_site(page, host):
    assert page.goto(f"{host.home}pages/no/such/page.html").status == 404
    expect(page.locator("h1")).to_have_text("Page not found")
    expect(page.get_by_role("link", name="Home")).to_have_attribute("href", host.home)
    links = page.locator("a").evaluate_all("all => all.map(a => a.href)")
    assert all(map(host.leads_somewhere, links))


def test_a_phone_has_the_download_the_contents_and_tables_that_scroll(page, host):
    page.set_viewport_size(PHONE)
    page.goto(f"{host.home}pages/lessons/{LESSONS[0].stem}.html")
    expect(page.get_by_text("Download this lesson")).to_be_in_viewport()
    page.locator("main").get_by_text("On this page").click()
    link = page.locator(".contents a").last
    link.click()
    expect(page.locator(f"{link.evaluate('a => a.hash')} > h2")).to_be_in_viewport()
    page.goto(f"{host.home}pages/manual/formats.html")
    table = page.locator("table", has_text="opennre").first
    assert table.evaluate("table => { table.scrollLeft = 10000; return table.scrollLeft; }") > 0


def download(page, host, lesson, folder, **click):
    page.goto(f"{host.home}pages/lessons/{lesson.stem}.html")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download this lesson").click(**click)
    assert started.value.suggested_filename == lesson.name
    started.value.save_as(folder / lesson.name)
    return nbformat.read(folder / lesson.name, 4)


@pytest.mark.parametrize("click", [{"button": "middle"}, {"modifiers": ["ControlOrMeta"]}], ids=str)
def test_a_lesson_knows_the_site_however_it_is_saved(page, host, tmp_path, click):
    download(page, host, LESSONS[0], tmp_path, **click)
    saved = (tmp_path / LESSONS[0].name).read_text(encoding="utf-8")
    assert "{{site}}" not in saved and f"%pip install --quiet {host.home}" in saved
    save_link_as = "async a => [a.download, await (await fetch(a.href)).text()]"
    assert page.locator("a.download").evaluate(save_link_as) == [LESSONS[0].name, saved]


def test_the_links_of_each_downloaded_lesson_lead_to_the_site(page, host, tmp_path):
    for lesson in LESSONS:
        cells = download(page, host, lesson, tmp_path).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        prose = re.sub(r"(?s)```.*?```|`[^`\n]+`|\$\$.*?\$\$|\$[^$]+\$", "", prose)
        links = re.findall(r"\]\((?!https:|#)([^)\s]+)\)", prose)
        assert links and all(link.startswith(host.home) for link in links), lesson.name
        assert [link for link in links if not host.leads_somewhere(link)] == []


def test_a_downloaded_lesson_installs_the_package_and_runs_by_itself(page, host, tmp_path):
    """In an environment that borrows the dependencies from this one, but not the package."""
    venv.create(environment := tmp_path / "environment", symlinks=True)
    places = sysconfig.get_paths(vars={"base": str(environment)})
    Path(places["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = Path(places["scripts"], Path(sys.executable).name)
    download(page, host, LESSONS[0], folder := tmp_path / "empty")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= {"PIP_NO_INDEX": "1", "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    run = "import nbclient, nbformat, sys; nbclient.execute(nbformat.read(sys.argv[1], 4))"
    subprocess.run([python, "-c", run, LESSONS[0].name], cwd=folder, env=variables, check=True)
    assert Path(places["purelib"], "ceta_nb").is_dir()
