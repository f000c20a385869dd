"""The lessons run, their solutions pass their checks, and their prose agrees with their output.

Each runs alone in an empty folder, as a downloaded one does. By default it runs in the short form
of shortened.py. `pytest -m long` takes the lessons whole, and `pytest -m real` with REAL = True.
The claims of the prose are in lesson_claims.toml.
"""

import re
import shutil
import tomllib
from contextlib import chdir, contextmanager

import nbformat
import pytest
from course import CLAIMS, LESSONS, ROOT, SOLUTION, cell_with, kernel, lesson, says, sitting
from nbclient.exceptions import CellExecutionError
from shortened import save_stand_ins

import ceta_nb as ceta
from ceta_nb.exercises import check
from ceta_nb.workflows.lesson_files import lesson_files
from ceta_nb.workflows.stand_in import serve_stand_in

every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
NO_FIT = {4, 5}  # they never call `fit`, so all their claims hold in the short form
TWO_SEEDS = {
    5: [("seed) for seed in range(6)", "seed) for seed in (0, 5)"), ("range(6)", "range(2)")]
}
NEED_REAL_MODELS = {(10, 2), (11, 1), (11, 2)}  # exercises that a poor model cannot get right


def number_of(path):
    return int(path.stem[:2])


def claims_of(path, mode):
    if mode == "short":
        is_whole = number_of(path) in NO_FIT
        return [claim for claim in claims_of(path, "demo") if is_whole or claim.get("short")]
    return [claim for claim in CLAIMS[path.stem] if claim.get("only", mode) == mode]


def take(student, excused=()):
    student.run_all()
    verdicts = student.solve()
    assert student.untrue == []
    for number, (before, after) in enumerate(verdicts, 1):
        wanted = ("✓ Right.", "✗ Not yet.") if number in excused else "✓ Right."
        assert before.startswith("Not tried yet") and after.startswith(wanted), (before, after)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One kernel for every short form, since starting one takes as long as most of them."""
    with chdir(models := tmp_path_factory.mktemp("models")):
        save_stand_ins()
        shutil.rmtree("my_work")
    with kernel(tmp_path_factory.mktemp("start")) as client:
        yield client, models


@pytest.fixture
def briefly(shared, tmp_path):
    """Opens a lesson in its short form."""
    client, models = shared
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)

    @contextmanager
    def opened(number, *changes, claims=()):
        notebook = lesson(number, *TWO_SEEDS.get(number, ()), *changes)
        with sitting(notebook, tmp_path, claims, client) as student:
            student.run(f"__import__('shortened').shorten({number})")
            yield student

    return opened


@every_lesson
def test_a_lesson_runs_in_its_short_form(path, briefly):
    with briefly(number := number_of(path), claims=claims_of(path, "short")) as student:
        take(student, [exercise for of, exercise in NEED_REAL_MODELS if of == number])


@pytest.mark.long
@every_lesson
def test_a_lesson_runs_and_what_it_says_is_so(path, tmp_path):
    with sitting(lesson(number_of(path)), tmp_path, claims_of(path, "demo")) as student:
        take(student)


@pytest.mark.real
@every_lesson
def test_on_real_data_too(path, tmp_path):
    notebook = lesson(number_of(path), ("REAL = False", "REAL = True"))
    with sitting(notebook, tmp_path, claims_of(path, "real")) as student:
        take(student)


@every_lesson
def test_each_exercise_has_a_work_cell_a_check_and_a_closed_solution(path):
    cells = nbformat.read(path, 4).cells
    start = next(at for at, cell in enumerate(cells) if cell.source.startswith("## Exercises"))
    exercises = list(zip(*(cells[start + place :: 4] for place in (1, 2, 3, 4)), strict=True))
    assert len(exercises) >= 2
    for number, (question, work, checking, solution) in enumerate(exercises, 1):
        assert question.source.startswith(f"**{number}. ")
        assert work.cell_type == "code" and "..." in work.source
        assert checking.cell_type == "code" and "check(" in checking.source
        assert solution.cell_type == "markdown" and SOLUTION.fullmatch(solution.source)
    assert set(re.findall(r"^#\| *([\w-]+)", "\n".join(c.source for c in cells), re.M)) <= {
        "fig-alt"
    }


@every_lesson
def test_each_claim_is_in_its_lesson_and_the_stored_outputs_are_the_demos(path):
    cells = nbformat.read(path, 4).cells
    for claim in CLAIMS[path.stem]:
        assert sum(says(cell, claim["says"]) for cell in cells) == 1, claim["says"]
    assert sum(cell.source.startswith("REAL = False") for cell in cells) == 1
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert outputs and not [
        o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"
    ]


def test_every_lesson_is_in_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    bundled = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert {path.relative_to(ROOT).as_posix() for path in LESSONS} <= set(bundled)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def naming(**values):
    return [(f"{name} = None", f"{name} = {value!r}") for name, value in values.items()]


@pytest.fixture
def mine(tmp_path):
    """A reader's folder, with other names for the sample's files, and a file that is no PDF."""
    shutil.unpack_archive(ROOT / "data/reports.zip", folder := tmp_path / "mine")
    (folder / "docs").rename(folder / "my reports")
    (folder / "my reports/broken.pdf").write_text("Not a PDF.")
    return folder


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"facts": "facts.csv"}, "FACTS is set, but DOCS is not"),
        ({"relations": {"a": "{head} a {tail}."}}, "RELATIONS is set, but DOCS is not"),
        ({"docs": "docs"}, "needs your FACTS or RELATIONS"),
        ({"docs": "docs", "facts": "facts.csv", "needs": ("RELATIONS",)}, "needs your RELATIONS"),
        ({"docs": "dogs", "facts": "facts.csv"}, "dogs, which is not there"),
        ({"docs": ".", "facts": "facts.csv"}, "holds this lesson too"),
    ],
)
def test_half_a_project_is_refused_and_never_replaced_by_the_sample(given, cause, tmp_path):
    (tmp_path / "docs").mkdir()
    with chdir(tmp_path), pytest.raises(ceta.CetaError, match=cause):
        lesson_files(**given)
    assert not (tmp_path / "my_work").exists()


def test_no_two_folders_of_documents_share_their_results(tmp_path):
    with chdir(tmp_path):
        for name in (names := ["a/docs", "b/docs", "sample"]):
            (tmp_path / name).mkdir(parents=True)
        places = [lesson_files(name, "facts.csv").work for name in names * 2]
        assert len({*places, lesson_files().work}) == 4


@pytest.mark.long
def test_ones_own_files_go_through_every_lesson_and_the_sample_leaves_them_alone(
    briefly, mine, tmp_path
):
    given, before = {"DOCS": "mine/my reports", "FACTS": "mine/facts.csv"}, contents(mine)
    with briefly(9, *naming(**given)) as student:
        take(student)
        assert re.search(r"my reports.report-\d+\.pdf, page 1", student.shown("def show("))
        folder = re.search(r"open_graph\('(.+)'\)", student.shown("To come back"))[1]
    with briefly(12, *naming(GRAPH=folder)) as student:
        take(student)
        assert (
            student.run("print(len(graph.corrections), graph.model is first_model)") == "0 True\n"
        )
        student.run("for f in drawn.itertuples(): graph.accept(f.head_id, f.relation, f.tail_id)")
        student.run_all()
        assert "Precision 100%" in student.shown("def stand_in_checks")
        assert student.run("print(graph.model is first_model)") == "False\n"

    given["RELATIONS"] = "mine/relations.csv"
    with briefly(11, *naming(**given)) as student:
        take(student, excused=[1, 2])
    with briefly(13, *naming(**given)) as student, pytest.raises(CellExecutionError, match="URL"):
        student.run_all()
    url = serve_stand_in(lambda passage: {"entities": [], "facts": []})
    with briefly(13, *naming(**given, URL=url, MODEL="silent")) as student:
        take(student)

    results = contents(work := (tmp_path / folder).parent)
    assert {path.name for path in (tmp_path / "my_work").iterdir()} == {work.name}
    for number in (9, 11):
        with briefly(number) as student:
            student.run_all()
    assert contents(work) == results and contents(mine) == before


@pytest.mark.long
def test_lesson_12_teaches_the_reviewers_answers_and_an_unsure_card_comes_back(briefly):
    with briefly(12) as student:
        student.run_all()
        student.run(
            "from ceta_nb.data.review import Review\n"
            "sure, unsure = suggested['row'][:2]\n"
            "Review(pool, review).decide(sure, 'supplied')\n"
            "Review(pool, review).doubt([unsure])"
        )
        for words in ("answers = None", "widgets.label_reviewer("):
            student.run(cell_with(student.notebook, words).source)
        taught = "print(graph.rows.checked.sum(), graph.rows.label_names()[sure])"
        assert student.run(taught) == "1 supplied\n"
        cards = "deck = widgets.label_reviewer(pool, suggested, review)._deck\n"
        cards += "cards = [row for card in deck.cards for row in card.rows]\n"
        assert student.run(f"{cards}print(sure in cards, unsure in cards)") == "False True\n"


@pytest.mark.long
def test_lesson_9_takes_a_few_pdfs_and_one_description(briefly, mine):
    for path in sorted((mine / "later").iterdir())[6:]:
        path.unlink()
    given = naming(DOCS="mine/later", RELATIONS={"repaired": "{head} repaired {tail}."})
    with briefly(9, *given) as student:
        take(student)
        assert student.run("print(len(graph.documents))") == "6\n"


@pytest.mark.parametrize(
    ("answer", "wanted", "verdict"),
    [
        (..., 1, "Not tried yet"), (0.75, 3 / 4, "✓"), (0.7, 0.75, "✗"), ([0.75] * 2, 0.75, "✗"),
        ("a", 0.75, "✗"), (None, [0, 1], "✗"), ([0, 1], [0, 1], "✓"), ([1, 0], [0, 1], "✗"),
        ([1], len, "✓"), ([], len, "✗"), (1, len, "✗"),
    ],
)  # fmt: skip
def test_a_check_tells_right_from_wrong_and_never_raises(answer, wanted, verdict, capsys):
    check(answer, wanted, "A hint.")
    shown = capsys.readouterr().out
    assert shown.startswith(verdict) and ("A hint." in shown) == (verdict == "✗")
