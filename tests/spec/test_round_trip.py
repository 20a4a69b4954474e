import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from jsonschema import Draft7Validator
from scipy import sparse

from rlsspec.errors import SpecError
from rlsspec.spec import Spec, json_schema, load, loads, parse_value
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.terms.losses.squared import Squared
from rlsspec.terms.models.polynomial import Polynomial
from rlsspec.terms.penalties.lasso import Lasso
from rlsspec.terms.penalties.ridge import Ridge
from rlsspec.terms.penalties.tikhonov import Tikhonov

NAMES = [
    "no",
    "010",
    "1e3",
    "true",
    "null",
    "~",
    "",
    " a",
    "größe 高さ",
    "a: b",
    "#",
    "a\nb",
    "\x85",
    "<<",
    "1_0",
    "🙂",
]
FLOATS = np.random.default_rng(0).random(40) * 10.0 ** np.arange(-300, 300, 15)
DIFFERENCES = np.array([[1.0, -1, 0], [0, 1, -1]])
PARTS = [
    {},
    {"loss": Squared(reduction="sum"), "model": Polynomial(3), "intercept": False, "name": "2024"},
    {"penalty": [Lasso("auto", FLOATS), Ridge(1e-7, dict.fromkeys(NAMES, 2))], "lambdas": np.logspace(0, -2, 5)},
    {"penalty": Lasso(1, {0: 2, "0": 3})},
    {"penalty": Lasso(1, {"columns": 2, "values": 3})},
    {"penalty": Tikhonov(1, DIFFERENCES, center=range(3))},
    {"penalty": Tikhonov(1, sparse.csc_matrix(DIFFERENCES))},
    {"penalty": Tikhonov(1, sparse.csr_array((2, 3)))},
    {"penalty": Tikhonov(1, "gone/matrix.csv"), "data": {"path": "gone.csv", "target": ["y"], "features": NAMES}},
    {"constraints": [Bounds(-np.inf, [np.inf, -0.0]), Bounds(upper={"a": np.inf})]},
    {"solver": {"type": "osqp", "tolerance": 1e-9, "time_limit": np.inf, "max_iterations": np.int64(5)}},
    {"solver": "lars", "select": "bic"},
    {"select": {}},
    {"select": {"folds": np.array([1, 1, 2]), "rule": "one_se", "grid": {"model": ["linear", Polynomial(3)]}}},
    {
        "select": {"folds": "site"},
        "grid": {"standardize": [True, False], "model.degree": range(1, 3)},
        "model": "polynomial",
    },
]


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(json_schema())


@pytest.mark.parametrize("parts", PARTS)
def test_every_copy_is_equal_and_meets_the_schema(parts, validator):
    spec = Spec(**{"loss": "squared", **parts})
    as_json = json.dumps(spec.to_dict(), allow_nan=False, ensure_ascii=False)
    copies = [
        loads(spec.to_yaml()),
        Spec(**yaml.safe_load(spec.to_yaml())),
        Spec(**json.loads(as_json)),
        pickle.loads(pickle.dumps(spec)),
        copy.deepcopy(spec),
        spec.updated({}),
    ]
    assert all(other == spec and hash(other) == hash(spec) for other in copies)
    assert spec != spec.updated({"name": "other"})
    validator.validate(json.loads(as_json))


def test_yaml_is_terse():
    spec = Spec("squared", Lasso(0.5), intercept=True, solver="auto")
    assert spec.to_yaml() == "format: 1\nloss: squared\npenalty: {type: lasso, lambda: 0.5}\n"
    assert repr(spec) == "Spec(loss=Squared(), penalty=(Lasso(0.5),))"


def test_arrays_are_private_copies():
    factors = np.ones(1_000_000)
    lasso = Lasso(1, factors)
    factors[0] = 2
    assert np.asarray(lasso.factors)[0] == 1 and lasso != Lasso(1, factors) and len(repr(lasso)) < 50
    assert not np.asarray(copy.deepcopy(lasso).factors).flags.writeable
    with pytest.raises(SpecError, match="cannot change"):
        lasso.lam = 2


def test_a_series_with_names_is_a_map():
    assert Lasso(1, pd.Series([2, 3], index=["b", "a"])) == Lasso(1, {"a": 3, "b": 2})
    assert Lasso(np.float32(1), pd.Series([2, 3])) == Lasso(np.int64(1), range(2, 4))


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.coo_array, sparse.csc_matrix, sparse.dia_array])
def test_a_matrix_loads_as_it_was_given(form):
    matrix = loads(Spec("squared", Tikhonov(1, form(DIFFERENCES))).to_yaml()).penalty[0].matrix.load(None)
    assert isinstance(matrix, sparse.csr_array if sparse.issparse(form(DIFFERENCES)) else np.ndarray)
    assert np.array_equal(matrix @ np.eye(3), DIFFERENCES)


def test_paths_follow_the_spec_file(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/s.yaml").write_text(
        "loss: squared\ndata: {path: d.csv}\npenalty: {type: tikhonov, lambda: 1, matrix: m.csv}\n"
        "grid: {penalty.matrix: [n.csv]}"
    )
    monkeypatch.chdir(tmp_path)
    spec = pickle.loads(pickle.dumps(load("in/s.yaml"))).updated({"data.target": "y", "penalty.lambda": 2})
    assert (spec.data.path, spec.data.file) == ("d.csv", tmp_path / "in/d.csv")
    assert spec.penalty[0].matrix.load(lambda file: file) == tmp_path / "in/m.csv"
    searched = spec.updated({key: values[0] for key, values in spec.given_grid.items()})
    assert searched.penalty[0].matrix.load(lambda file: file) == tmp_path / "in/n.csv"
    assert spec.updated({"data.path": "x.csv"}).data.file == tmp_path / "x.csv"


def test_updates_by_dotted_keys():
    spec = Spec("squared", [Lasso("auto"), Ridge(1)])
    assert spec.auto_term == Lasso("auto")
    assert [label for label, _ in spec.terms()] == ["penalty[0] (lasso)", "penalty[1] (ridge)"]
    changes = {
        "penalty.0.lam": 2,
        "penalty[1].lambda": parse_value("1e-3"),
        "penalty[1].factors[a.b]": 0,
        "model.degree": 3,
        "model": "polynomial",
        "select": "bic",
        "select.lambdas": parse_value("[1, .5]"),
        "intercept": parse_value("no"),
    }
    select = {"method": "bic", "lambdas": [1, 0.5]}
    penalty = [Lasso(2), Ridge(0.001, {"a.b": 0})]
    assert spec.updated(changes) == Spec("squared", penalty, model=Polynomial(3), select=select, intercept=False)
    assert spec.updated(changes).given_lambdas == (1, 0.5)
    assert Spec("squared", Lasso(2)).updated({"penalty.type": "ridge"}).penalty == (Ridge(2),)


def test_a_python_spec_imports_no_heavy_package():
    code = (
        "import sys; from rlsspec.spec import Spec; Spec('squared', {'type': 'lasso', 'lambda': 1}).to_dict();"
        "print({'yaml', 'pandas', 'scipy.sparse', 'cvxpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
