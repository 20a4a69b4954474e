import pytest

from rlsspec.data.loading import load_dataset
from rlsspec.spec.data_source import DataSource

_OPTIONS = {"labels": False, "unlabelled": False, "needs_X": True, "drop_first": False}


@pytest.fixture
def load():
    def load(X=None, y=None, sample_weight=None, offsets=None, **keys):
        options = {name: keys.pop(name, default) for name, default in _OPTIONS.items()}
        return load_dataset(DataSource(**keys), X, y, sample_weight, offsets, **options)

    return load


@pytest.fixture
def write(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
