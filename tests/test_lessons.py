"""The lessons run, their solutions pass their checks, and their prose agrees with their output.

Each runs alone in an empty folder, as a downloaded one does. The claims of the prose are in
lesson_claims.toml. `pytest -m real` takes the lessons again with REAL = True.
"""

import re
import tomllib

import nbformat
import pandas as pd
import pytest
from course import CLAIMS, LESSONS, ROOT, SOLUTION, lesson, says, sitting

from ceta_nb.exercises import check

every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
LONG = {"01", "03", "06", "07", "08", "10", "11", "12", "13"}  # run by `pytest -m long`


def take(path, folder, mode, *changes):
    claims = [claim for claim in CLAIMS[path.stem] if claim.get("only", mode) == mode]
    with sitting(lesson(int(path.stem[:2]), *changes), folder, claims) as student:
        student.run_all()
        print(student.run("import time; print(f'{time.process_time():.0f} seconds of CPU')"))
        verdicts = student.solve()
    assert student.untrue == []
    for before, after in verdicts:
        assert before.startswith("Not tried yet") and after == "✓ Right.\n", (before, after)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=pytest.mark.long if path.stem[:2] in LONG else ())
        for path in LESSONS
    ],
)
def test_a_lesson_runs_and_what_it_says_is_so(path, tmp_path):
    take(path, tmp_path, "demo")


@pytest.mark.real
@every_lesson
def test_on_real_data_too(path, tmp_path):
    take(path, tmp_path, "real", ("REAL = False", "REAL = True"))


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


@pytest.mark.long
def test_lesson_9_reads_ones_own_files_and_leaves_them_alone(demo, tmp_path):
    rows, mine = demo.dev[:300].to_frame(), tmp_path / "mine"
    (mine / "docs").mkdir(parents=True)
    (mine / "docs/a.txt").write_text("\r\n".join(rows.text.unique()), "utf-8-sig", newline="")
    facts = rows.query("label != 'NA'").rename(columns={"label": "relation"})
    facts[["head", "relation", "tail"]].to_csv(mine / "facts.csv", index=False)
    before = {path: path.read_bytes() for path in mine.rglob("*.*")}
    changes = [("DOCS = None", "DOCS = 'mine/docs'"), ("FACTS = None", "FACTS = 'mine/facts.csv'")]
    with sitting(lesson(9, *changes), tmp_path) as student:
        student.run_all()
        shown = student.run(
            next(c.source for c in student.notebook.cells if "[{head}]" in c.source)
        )
    triples = pd.read_csv(tmp_path / "my_work/lesson_09/triples.csv").head(3)
    assert re.findall(r"\[(.*?)\]", shown) == list(triples[["head", "tail"]].to_numpy().flat) != []
    assert before == {path: path.read_bytes() for path in mine.rglob("*.*")}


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
