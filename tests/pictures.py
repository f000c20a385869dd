"""Take docs/pictures/NAME.png of each widget, on the synthetic demo data, in real JupyterLab.

Run `python tests/pictures.py`, or name the widgets to take: `python tests/pictures.py live_curves`.
"""

import io
import sys
import tempfile
from pathlib import Path

from lab import ROOT, jupyter_lab, run_all, tracebacks, write_notebook
from PIL import Image
from playwright.sync_api import expect

SETUP = """
import ceta_nb as ceta
from ceta_nb import widgets
from tests import explored

demo, curves = ceta.load_dataset("demo"), widgets.live_curves()
options = {"preset": "demo", "epochs": 6, "progress": False}
models = {
    name: ceta.fit(demo.train, demo.dev, method=method, on_epoch=curves.follow(name), **options)
    for name, method in {"plain": "ce", "CETA": "ceta"}.items()
}
model = models["CETA"]
issues = ceta.find_label_issues(demo.train, model).query("flagged")
names = {"Ada Voss": "PERSON", "Korlin": "LOCATION", "Voss Looms": "ORGANIZATION"}
story = "Ada Voss was born in Korlin. Ada Voss founded Voss Looms. Voss Looms is based in Korlin."
"""
CELLS = {
    "corpus_browser": "widgets.corpus_browser(demo.train, model)",
    "live_curves": "curves",
    "feature_viewer": "widgets.feature_viewer(models, demo.dev)",
    "threshold_explorer": "widgets.threshold_explorer(model, demo.dev)",
    "label_reviewer": "widgets.label_reviewer(demo.train, issues, 'review.jsonl')",
    "extraction_box": "widgets.extraction_box(model, story, entities=names)",
    "graph_explorer": "widgets.graph_explorer(explored.graph_of(explored.story(), 'graph'))",
    "bound_explorer": "widgets.bound_explorer()",
    "consensus_playground": "widgets.consensus_playground()",
}


def main(names):
    folder = ROOT / "docs/pictures"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work, jupyter_lab(work) as lab:
        sources = [SETUP, *(CELLS[name] for name in names), "print('All', 'drawn')"]
        write_notebook(Path(work, "pictures.ipynb"), sources)
        page = lab.open("pictures.ipynb")
        run_all(page)
        expect(page.get_by_text("All drawn").or_(tracebacks(page))).to_be_visible(timeout=600_000)
        assert not tracebacks(page).all_inner_texts()
        panels = page.locator(".ceta-panel")
        expect(panels).to_have_count(len(names))
        for name, panel in zip(names, panels.all(), strict=True):
            picture = Image.open(io.BytesIO(panel.screenshot())).convert("RGB")
            few_colours = picture.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
            few_colours.save(folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(CELLS))
