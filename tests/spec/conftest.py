import pytest

from rlsspec.terms.catalogue import CATALOGUE


@pytest.fixture(autouse=True)
def restored_catalogue():
    """Terms that a test defines do not outlive it."""
    before = {kind: dict(parts) for kind, parts in CATALOGUE.items()}
    yield
    CATALOGUE.update(before)
