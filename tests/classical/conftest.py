import pytest

from rlsspec.solvers.classical import loop


@pytest.fixture
def no_polish(monkeypatch):
    """The polish can finish from almost anywhere, and would hide a broken method."""
    monkeypatch.setattr(loop, "polish", lambda *arguments: None)
