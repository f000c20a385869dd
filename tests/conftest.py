import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CETA_DATA"):
        pytest.skip("needs the real corpora: set CETA_DATA to their folder")
    return Path(os.environ["CETA_DATA"])
