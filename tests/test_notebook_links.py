"""JupyterLab finds a section only by its heading's own words, capitals included."""

import os
import re
from pathlib import Path

from course import ROOT

from ceta_nb.cli.lessons import lessons

LINK = re.compile(r"\]\(([\w./-]+\.(?:md|ipynb))#([^)\s]+)\)")
HEADING = re.compile(r'^(?: *")?#+ (.+?)(?:(?:\\n)?",?)?$', re.M)  # in a page, or in JSON


def misses(sources):
    """The links to a section that JupyterLab would not find, and how many there are in all."""
    found = [
        (source, Path(os.path.normpath(source.parent / name)), section)
        for source in sources
        for name, section in LINK.findall(source.read_text("utf-8"))
    ]
    return [
        f"{source.name}: {target.name}#{section}"
        for source, target, section in found
        if section
        not in (
            heading.replace("`", "").replace(" ", "-")
            for heading in HEADING.findall(target.read_text("utf-8"))
        )
    ], len(found)


def test_a_notebook_names_a_section_as_jupyterlab_does():
    missed, count = misses(p for p in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_" not in str(p))
    assert missed == [], "Write page#Who-is-who for the heading 'Who is who'."
    assert count > 10


def test_so_does_the_manual_that_is_copied_beside_the_lessons(tmp_path):
    lessons(tmp_path)
    missed, count = misses(tmp_path.glob("reference/docs/**/*.md"))
    assert missed == [] and count > 30
