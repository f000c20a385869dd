"""Rewrite the bundled files: `tools/venv python -m tools.demo_data`."""

from ceta_nb.system.files import bundled

from .corpus import write_demo
from .reports import write_reports

write_demo(bundled("data/demo"))
write_reports(bundled("data/reports.zip"))
