"""Rewrite the bundled files: `tools/venv python -m tools.demo_data`."""

from ceta_nb.system.files import bundled

from .corpus import write_demo

write_demo(bundled("data/demo"))
