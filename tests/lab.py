"""A real JupyterLab, worked through Chromium, for the tests that are marked `browser`.

with jupyter_lab(folder) as lab:
    page = lab.open("lesson.ipynb")
    run_all(page)
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
PATIENCE = 120_000  # milliseconds
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


def write_notebook(path, sources):
    cells = [nbformat.v4.new_code_cell(source.strip()) for source in sources]
    kernel = {"name": "python3", "display_name": "Python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


@contextmanager
def server(folder):
    """The address and token of a JupyterLab on a free loopback port, with no user's settings."""
    token = secrets.token_hex()
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", f"--IdentityProvider.token={token}", "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    with tempfile.TemporaryDirectory() as home:
        homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        environment = os.environ | dict.fromkeys(homes, home) | {"PYTHONPATH": str(ROOT)}
        with subprocess.Popen(command, cwd=folder, env=environment) as process:
            try:
                deadline = time.monotonic() + PATIENCE / 1000
                while not list(Path(home).glob("jpserver-*-open.html")):  # follows the JSON file
                    assert process.poll() is None and time.monotonic() < deadline, "no JupyterLab"
                    time.sleep(0.2)
                port = json.loads(next(Path(home).glob("jpserver-*.json")).read_text())["port"]
                yield f"http://127.0.0.1:{port}/", token
            finally:
                process.terminate()


@dataclass
class Lab:
    browser: Browser
    origin: str
    token: str

    def open(self, notebook, width=1450, height=6000):
        """A page with the notebook open and its kernel idle. Only cells on screen are drawn."""
        page = self.browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE)
        page.route(lambda url: not url.startswith(self.origin), lambda route: route.abort())
        workspace = secrets.token_hex(4)  # so that no earlier notebook is opened again
        page.goto(f"{self.origin}lab/workspaces/{workspace}/tree/{notebook}?token={self.token}")
        wait_until_idle(page)
        return page


@contextmanager
def jupyter_lab(folder):
    """JupyterLab, started in `folder`. Its pages can reach nothing but JupyterLab."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE)
    with server(folder) as (origin, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield Lab(browser, origin, token)
        browser.close()


def wait_until_idle(page):
    page.wait_for_function(f"{KERNEL}?.status === 'idle'")


def run_all(page):
    """Choose Run All Cells, and return at once."""
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")


def tracebacks(page):
    return page.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback")
