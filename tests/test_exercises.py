"""The lessons' checks take a right answer, refuse the likely wrong ones, and never raise.

Each check runs here with only the cells that it needs. test_lessons.py runs whole lessons.
"""

import ast
import re
from itertools import combinations

import matplotlib.pyplot as plt
import pytest
from course import SOLUTION, cell_with, lesson

from ceta_nb.exercises import check

GROUPS = """
def at_least_one(rows):
    return rows.eval("right = {}").groupby({})["right"].{}().mean()
"""
FACT = ["head", "label", "tail"]
TRAIN = "train = demo.train[:600].to_frame()"
WORLD = ["z, rho = ", "def error(", "def ideal("]
LOSS = "class Generalised(Generalised):\n  def losses(self, z, logits, labels, step):\n    "
FADED = "((1 - logits[0].softmax(-1)[range(4), labels] ** self.q) / self.q)"
# For each (lesson, exercise): what it needs, as code or as words of a cell, and wrong answers.
EXERCISES = {
    (1, 1): ([], ["lazy_accuracy = lambda rows: rows.label.value_counts(normalize=True).max()"]),
    (2, 1): ([], ["mended = one_way", "mended = mended * 2"]),
    (2, 2): (
        [TRAIN],
        [
            *(
                GROUPS.format("label == true_label", list(some), "any")
                for size in (1, 2)
                for some in combinations(FACT, size)
            ),
            *(GROUPS.format("label == true_label", FACT, how) for how in ("all", "mean")),
            GROUPS.format("true_label != 'NA'", FACT, "any"),
            GROUPS.format("label == true_label", FACT, "any").replace(".any(", ".transform('any'"),
        ],
    ),
    (2, 3): ([TRAIN], ["alone = train.drop_duplicates(place)", "alone = train[: len(alone)]"]),
    (3, 2): ([], ["doubt = lambda r: r.argmax(0)", "doubt = lambda r: r.sum(0)"]),
    (3, 3): (
        [
            "pair = ceta.read(",
            "def new_encoder",
            "preset, corpus = 'demo', demo.train[:4]",
            "def predict",
        ],
        ["nameless = next(train(hide_names='always'))", "*_, nameless = train(1)"],
    ),
    (4, 1): ([], ["needed = 'tens'", "needed = 'millions'", "needed = 1000", "needed += 1"]),
    (4, 2): ([], ["direct = lambda e, rho: 4 * e", "direct = lambda e, rho: e / rho"]),
    (4, 3): (WORLD, ["label_free = lambda best, w: error(best, w.clean) + rho"]),
    (4, 4): (
        [],
        [
            "steps_hold = lambda e, apart: (apart <= e[:, None] + e).all()",
            "steps_hold = lambda e, apart: e[1] - e[0] <= apart[0, 1] <= e.sum()",
        ],
    ),
    (5, 1): ([], ["lower_p = lambda a: 1 / a"]),
    (5, 2): (["x = torch.randn(200, 102)"], ["nameless = 0 * x", "nameless = x; x[:, 2:] = 0"]),
    (6, 2): ([], ["mean_disagreement = lambda count: 1 / count"]),
    (6, 3): ([], [f"disagreement = lambda p: abs(p[0] - p[1]).{f}(1)" for f in ("max", "mean")]),
    (7, 1): (
        ["def posterior", "def adjust"],
        ["partly_adjusted = lambda s: adjust(before, train_prior, true_prior**0.5)"],
    ),
    (8, 1): (["demo = demo.train"], ["untyped = lambda corpus: corpus"]),
    (8, 3): ([], ["wrong_among_first = lambda count, audit, is_wrong: is_wrong[:count].sum()"]),
    (10, 4): (
        ["class Trimmed", "logits = torch.tensor("],
        [
            f"{LOSS}return {FADED}.mean()",
            f"{LOSS}return {{'loss': {FADED}}}",
            f"{LOSS}return {{'loss': {FADED}.mean().detach()}}",
        ],
    ),
}


class Exercise:
    def __init__(self, number, exercise, capsys, **names):
        notebook, self.names, self.capsys = lesson(number), names | {"__name__": __name__}, capsys
        cells = notebook.cells
        at = [at for at, cell in enumerate(cells) if SOLUTION.fullmatch(cell.source)][exercise - 1]
        self.work, self.check = cells[at - 2].source, cells[at - 1].source
        self.solution = ast.unparse(ast.parse(SOLUTION.fullmatch(cells[at].source)[1]).body[0])
        for part in ("import ceta_nb as ceta", *EXERCISES[number, exercise][0]):
            is_cell = any(part in cell.source for cell in cells if cell.cell_type == "code")
            exec(cell_with(notebook, part).source if is_cell else part, self.names)
        plt.close("all")

    def verdict(self, answer):
        exec(answer, self.names)
        self.capsys.readouterr()
        exec(self.check, self.names)
        return self.capsys.readouterr().out


@pytest.mark.parametrize(("number", "exercise"), EXERCISES)
def test_a_check_tells_the_solution_from_likely_mistakes(number, exercise, capsys, demo):
    taken = Exercise(number, exercise, capsys, demo=demo)
    assert taken.verdict(taken.work).startswith("Not tried yet")
    if "def " in taken.work and not taken.work.endswith("= ..."):
        raising = taken.verdict(taken.work.replace("...", "1 / 0"))
        assert re.match("✗ Not yet.*\nYour code raised ZeroDivisionError", raising)
    assert taken.verdict(taken.solution) == "✓ Right.\n"
    for wrong in EXERCISES[number, exercise][1]:
        assert taken.verdict(wrong).startswith("✗ Not yet"), wrong


def test_a_question_that_offers_words_takes_one(capsys):
    assert (
        Exercise(4, 1, capsys)
        .verdict("two = theory.example_world('two-points', 0.6); needed = 'Thousands'")
        .startswith("✓")
    )


def test_an_error_is_traced_to_the_students_own_line(capsys):
    def parse(text):
        return ast.literal_eval(text)

    check(lambda: parse("("), 1, "A hint.")
    hint, error, line = capsys.readouterr().out.splitlines()
    assert hint == "✗ Not yet. A hint." and "raised SyntaxError" in error
    assert line.endswith(": return ast.literal_eval(text)")


def test_a_missing_return_and_an_answer_of_another_kind_are_named(capsys):
    check(lambda: [None, None], [1, 2], "A hint.")
    assert "`return` missing" in capsys.readouterr().out
    check("three", lambda number: number - 1 == 2, "A hint.")
    assert "whose type is str" in capsys.readouterr().out


def test_an_answer_that_is_a_function_is_not_called(capsys):
    check(lambda text: 1 / 0, callable, "A hint.")
    assert capsys.readouterr().out == "✓ Right.\n"
