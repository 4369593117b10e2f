import os
from pathlib import Path

import pytest

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("LSIRM_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        pytest.skip("no real data: set LSIRM_DATA to the data folder")
    return folder
