import warnings

import pytest

from rlsspec.errors import FitWarning


@pytest.fixture(autouse=True)
def unexpected_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", FitWarning)
        warnings.filterwarnings("error", category=RuntimeWarning, module="rlsspec")
        yield
