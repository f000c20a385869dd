"""The lessons in a real JupyterLab, as a student meets them. Run with `pytest -m browser`."""

import re
import shlex
import shutil

import nbformat
import pytest
from course import ROOT, SOLUTION, cell_with, lesson
from lab import jupyter_lab, run_all, tracebacks, wait_until_idle, write_notebook
from playwright.sync_api import expect

from ceta_nb.cli.lessons import lessons

pytestmark = pytest.mark.browser
OPEN_FILE = "jupyterapp.shell.currentWidget.context?.path"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    lessons(folder := tmp_path_factory.mktemp("course"))
    return folder


@pytest.fixture(scope="module")
def lab(course):
    """JupyterLab in a copy of the course, which also holds the sources as a checkout has them."""
    for name in ("docs", "nbs"):
        shutil.copytree(ROOT / name, course / "checkout" / name)
    with jupyter_lab(course) as started:
        yield started


def excerpt(lab, course, number, *parts):
    """A page with those code cells of a lesson that hold these words, and none of their outputs."""
    notebook = lesson(number)
    notebook.cells = [
        nbformat.v4.new_code_cell(cell_with(notebook, words).source)
        for words in ("REAL = False", "import ceta_nb as ceta", *parts)
    ]
    name = f"excerpt{len(list(course.glob('excerpt*')))}.ipynb"
    nbformat.write(notebook, course / name)
    return lab.open(name, height=3000)


def cell(page, words):
    return page.locator(".jp-CodeCell", has_text=words)


def scroll_to(page, source):
    """Bring the cell that has this in its source on to the screen, where it is drawn."""
    page.evaluate(
        """source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const has = (cell) => cell.model.sharedModel.source.includes(source);
            return notebook.scrollToCell(notebook.widgets.find(has), "center");
        }""",
        source,
    )


def test_the_readmes_command_starts_jupyterlab_above_everything_that_a_lesson_links_to():
    (line,) = re.findall(
        r"jupyter lab (.*01_quick_start\S*)", (ROOT / "README.md").read_text("utf-8")
    )
    assert "--notebook-dir=." in shlex.split(line)


@pytest.mark.parametrize(
    ("start", "reference"), [("", "reference/"), ("checkout/nbs/lessons/", "checkout/")]
)
def test_links_open_another_page_at_their_section(lab, course, start, reference):
    links = [
        (f"{start}06_ceta_on_text.ipynb", f"{start}05_ceta_from_scratch.ipynb", "Algorithm 1"),
        (f"{start}06_ceta_on_text.ipynb", f"{reference}docs/methods.md", "The default CETA"),
        (
            f"{reference}nbs/api/widgets/theory.ipynb",
            f"{reference}nbs/api/workflows/plane.ipynb",
            "When the steps are too long",
        ),
    ]
    for source, target, heading in links:
        page = lab.open(source, height=700)
        link = f"a[href*='#{heading.replace(' ', '-')}']"
        scroll_to(page, f"#{heading.replace(' ', '-')})")
        page.locator(link).first.click()
        page.wait_for_function(f"{OPEN_FILE} === '{target}'")
        expect(page.get_by_role("heading", name=heading)).to_be_in_viewport()
        page.screenshot(path=course / f"{heading}.png")
        page.close()


def test_a_stopped_cell_gives_its_model_and_a_reloaded_page_the_same_output(lab, course):
    cells = [
        "from ceta_nb import fit, load_dataset\nrows = load_dataset('demo').train[:200]\n"
        "quick = {'method': 'ce', 'encoder': 'cnn', 'preset': 'demo', 'on_interrupt': 'raise'}",
        "for seed in range(3):\n    print(fit(rows, epochs=1, seed=seed, **quick).history.shape)",
        "fit(rows, epochs=900, **quick)",
        "a_typing_mistake",
        "pass",
    ]
    write_notebook(course / "stopping.ipynb", cells)
    page = lab.open("stopping.ipynb", height=1200)
    run_all(page)
    training = cell(page, "epochs=900").locator(".jp-OutputArea")
    expect(training).to_contain_text(re.compile(r"epoch ([2-9]|\d\d+)/900"))
    page.screenshot(path=course / "bar.png")
    page.get_by_title(re.compile("Interrupt the kernel")).click()
    expect(training).to_contain_text("Training was stopped")
    offered = training.inner_text().partition("cell:")[2].strip()
    for place, typed, shown in [(3, "", "NameError"), (4, f"\n{offered}\nprint(model)", "<Model:")]:
        page.locator(".jp-CodeCell .cm-content").nth(place).click()
        page.keyboard.press("ControlOrMeta+End")
        page.keyboard.insert_text(typed)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".jp-CodeCell").nth(place)).to_contain_text(shown)

    outputs = page.locator(".jp-OutputArea")
    before = outputs.all_text_contents()
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    wait_until_idle(page)
    expect(outputs).to_have_text(before)
    assert not page.locator(".jp-Notebook progress").count()
    saved = (course / "stopping.ipynb").read_text("utf-8")
    assert "widget-view" not in saved  # so it is the same with a new kernel too
    page.screenshot(path=course / "reloaded.png")
    page.close()


def test_lesson_2_shows_a_bar_and_growing_curves_and_stop_stops_its_cell(lab, course):
    parts = ("kb.csv", "def relabelled", "data.noise", "widgets.live_curves()", "corpora = ")
    page = excerpt(lab, course, 2, parts[0], "def noise_rates", *parts[1:])
    run_all(page)
    training, curves = cell(page, "corpora = "), cell(page, "widgets.live_curves()")
    expect(training.locator("progress")).to_be_visible()
    expect(curves).to_contain_text(re.compile("distant labels: epoch [12]"))
    drawn = curves.locator("img").get_attribute("src")
    assert 0 < training.locator("progress").evaluate("bar => bar.position") < 1
    expect(curves.locator("img")).not_to_have_attribute("src", drawn)

    page.get_by_title(re.compile("Interrupt the kernel")).click()
    expect(training).to_contain_text(re.compile("Training was stopped|KeyboardInterrupt"))
    wait_until_idle(page)
    expect(curves).not_to_contain_text("true labels")
    expect(training).not_to_contain_text("95% interval")
    page.screenshot(path=course / "stopped.png")
    page.close()


def test_lesson_3s_curves_grow_in_place(lab, course):
    parts = ("pair = ceta.read(", "def new_encoder", "def about_people", "def predict", "def draw")
    page = excerpt(lab, course, 3, *parts[:2], "data = ceta.load_dataset(", *parts[2:])
    run_all(page)
    drawing = cell(page, "def draw")
    first = drawing.locator("img").get_attribute("src")
    expect(drawing.locator("progress")).to_be_visible()
    expect(drawing.locator("img")).not_to_have_attribute("src", first)
    expect(drawing.locator("img")).to_have_count(1)
    page.screenshot(path=course / "growing.png")
    assert not tracebacks(page).count()
    page.evaluate("void jupyterapp.commands.execute('notebook:interrupt-kernel')")
    page.close()


def test_an_exercise_hides_its_solution_and_checks_an_answer(lab, course):
    notebook = lesson(2)
    at = next(at for at, each in enumerate(notebook.cells) if SOLUTION.fullmatch(each.source))
    notebook.cells = [
        cell_with(notebook, "import ceta_nb as ceta"),
        *notebook.cells[at - 4 : at + 1],
    ]
    nbformat.write(notebook, course / "exercise.ipynb")
    page = lab.open("exercise.ipynb", height=1400)
    run_all(page)
    solution, checking = page.locator("details pre"), cell(page, "Give a list of facts")
    expect(checking.locator(".jp-InputPrompt")).to_have_text("[3]:")
    expect(checking).to_contain_text("Not tried yet")
    expect(solution).to_be_hidden()
    page.get_by_text("Solution", exact=True).click()
    expect(solution).to_be_visible()

    for answer, verdict in [("mended = one_way", "✗ Not yet"), (solution.inner_text(), "✓ Right")]:
        page.locator(".jp-CodeCell .cm-content").nth(1).click()
        page.keyboard.press("ControlOrMeta+End")
        page.keyboard.insert_text(f"\n{answer}")
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")
        expect(checking).to_contain_text(verdict)
    page.screenshot(path=course / "exercise.png")
    page.close()
