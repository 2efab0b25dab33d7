from collections.abc import Iterator

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_numpy() -> Iterator[None]:
    """The tests overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield
