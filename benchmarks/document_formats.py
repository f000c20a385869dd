"""Pages a second that `ceta.read_documents` reads in each format, in CPU time on one core.

A page is 500 words, with a list and a table. The usual document has 20 pages, and the large one
200, so a ratio of 10 between their times is linear. Each time is the least of three, includes
cutting the text into sentences, and leaves out importing. Run it as
python -m benchmarks.document_formats, which writes benchmarks/results/document_formats.json.
"""

import json
import platform
import re
import tempfile
import time
from pathlib import Path

from benchmarks.articles import WRITERS, made_up
from ceta_nb.data.formats.documents import read_documents

USUAL, RESULT = 20, Path(__file__).parent / "results" / "document_formats.json"


def cpu_seconds(path: Path) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        list(read_documents(path))
        times.append(time.process_time() - start)
    return min(times)


def processor() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    return named[1] if named else platform.processor()


def main() -> None:
    formats = {}
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in WRITERS.items():
            seconds = []
            for pages in (USUAL, 10 * USUAL):
                write(path := Path(folder, f"article{suffix}"), made_up(pages))
                seconds.append(cpu_seconds(path))
            formats[suffix] = {
                "cpu_seconds": [round(each, 4) for each in seconds],
                "pages_a_second": round(USUAL / seconds[0]),
                "tenfold_ratio": round(seconds[1] / seconds[0], 1),
            }
            print(suffix, formats[suffix])
    about = {"cpu": processor(), "python": platform.python_version(), "pages": [USUAL, 10 * USUAL]}
    RESULT.write_text(json.dumps(about | {"formats": formats}, indent=1) + "\n")


if __name__ == "__main__":
    main()
