"""Take a lesson as a student would: Run All, and then each solution in place of its work cell."""

import os
import re
import tomllib
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

ROOT = Path(__file__).parents[1]
LESSONS = sorted(ROOT.glob("nbs/lessons/*.ipynb"))
CLAIMS = tomllib.loads(Path(__file__).with_name("lesson_claims.toml").read_text(encoding="utf-8"))
SOLUTION = re.compile(
    r"<details><summary>Solution</summary>\n\n```python\n(.+?)\n```\n\n.+\n\n</details>", re.DOTALL
)
EVERY_FIT_STOPS = """
import ceta_nb

def _stoppable(fit):
    def checked(*arguments, **keywords):
        assert keywords.get("on_interrupt") == "raise", "Stop would not stop this cell"
        return fit(*arguments, **keywords)
    return checked

ceta_nb.fit = _stoppable(ceta_nb.fit)
"""


def lesson(number, *changes):
    """A lesson, with each (old, new) of `changes` made in its code."""
    notebook = nbformat.read(LESSONS[number - 1], 4)
    for old, new in changes:
        cell = cell_with(notebook, old)
        cell.source = cell.source.replace(old, new)
    return notebook


def cell_with(notebook, text):
    (cell,) = (c for c in notebook.cells if c.cell_type == "code" and text in c.source)
    return cell


def says(cell, words):
    return cell.cell_type == "markdown" and words in " ".join(cell.source.split())


def printed(cell):
    return "".join(
        output.get("text", "") for output in cell.outputs if output.get("name") == "stdout"
    )


class Sitting:
    """One kernel, which notes each of the lesson's claims that does not hold when it is read."""

    def __init__(self, notebook, client, claims):
        self.notebook, self.client, self.claims, self.untrue = notebook, client, claims, []
        client.nb = notebook
        client.reset_execution_trackers()

    def run(self, source):
        """Run code that is not part of the lesson, and give what it printed."""
        self.notebook.cells.append(new_code_cell(source))
        try:
            return printed(self.client.execute_cell(self.notebook.cells[-1], -1))
        finally:
            self.notebook.cells.pop()

    def shown(self, text):
        """What the code cell with these words printed."""
        return printed(cell_with(self.notebook, text))

    def read(self, cell):
        for claim in (claim for claim in self.claims if says(cell, claim["says"])):
            self.run(claim.get("do", ""))
            for text in claim.get("again", ()):
                self.run(cell_with(self.notebook, text).source)
            if self.run(f"print(bool({claim['holds']}))").splitlines()[-1] != "True":
                self.untrue.append(claim)

    def run_all(self):
        for index, cell in enumerate(self.notebook.cells):
            self.client.execute_cell(cell, index)
            if not SOLUTION.fullmatch(cell.source):
                self.read(cell)

    def solve(self):
        """For each exercise, what its check printed before the solution and after it."""
        cells, verdicts = self.notebook.cells, []
        for check, cell in pairwise(list(cells)):
            if solution := SOLUTION.fullmatch(cell.source):
                print(self.run(solution[1]))
                verdicts.append((printed(check), self.run(check.source)))
                self.read(cell)
        return verdicts


@contextmanager
def kernel(folder):
    """The client of a new kernel in `folder`, which can import this checkout and its tests."""
    client = NotebookClient(new_notebook(), record_timing=False, startup_timeout=300)
    path = os.pathsep.join([str(ROOT), str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    with client.setup_kernel(cwd=str(folder), env=os.environ | {"PYTHONPATH": path}):
        Sitting(new_notebook(), client, ()).run(EVERY_FIT_STOPS)
        yield client


@contextmanager
def sitting(notebook, folder, claims=(), client=None):
    """A lesson in `folder`, where it is left as `taken.ipynb` with its outputs.

    It gets a new kernel, or else that of `client` with every variable forgotten.
    """
    try:
        with nullcontext(client) if client else kernel(folder) as connected:
            student = Sitting(notebook, connected, claims)
            student.run(f"import os\nos.chdir({str(folder)!r})\n%reset -f")
            yield student
    finally:
        nbformat.write(notebook, folder / "taken.ipynb")
