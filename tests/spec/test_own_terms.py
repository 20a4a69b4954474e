from copy import deepcopy
from typing import Literal

import cvxpy as cp
import numpy as np
import pytest
from jsonschema import Draft7Validator

from rlsspec.errors import SpecError
from rlsspec.spec import Spec, json_schema, loads
from rlsspec.terms.catalogue import load_installed_terms
from rlsspec.terms.fields import ColumnGroups, Vector
from rlsspec.terms.penalties.lasso import Lasso
from rlsspec.terms.penalty import Penalty


def define():
    class Mine(Penalty, name="mine"):
        """A penalty of my own."""

        delta: float = 1
        knots: list[float] | None = None
        initial: Vector | Penalty | None = None
        groups: ColumnGroups | Literal["features"] = "features"

    return Mine


def test_a_new_or_redefined_term_works_at_once():
    Spec("squared", Lasso(1))
    for _ in range(2):
        mine = define()
        spec = loads("loss: squared\npenalty: {type: mine, lambda: 1, delta: 2, groups: [[no, 0], [b]]}")
        assert spec.penalty == (mine(1, 2, groups=[["no", np.int64(0)], ["b"]]),)
    Draft7Validator(json_schema()).validate(spec.to_dict())
    assert "A penalty of my own." in str(json_schema())
    assert type(mine(1).delta) is float


@pytest.mark.parametrize("initial", [np.ones(2), Lasso(2), {"type": "ridge", "lambda": 1}])
def test_a_field_may_hold_a_vector_or_a_penalty(initial):
    spec = Spec("squared", define()(1, knots=np.arange(3), initial=initial))
    assert hash(loads(spec.to_yaml())) == hash(spec)
    Draft7Validator(json_schema()).validate(spec.to_dict())


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("delta: true", "2:41: penalty.delta must be a number, not true."),
        ("delta: .nan", "2:41: penalty.delta must be a number, not nan."),
        ("detla: 1", "2:34: unknown key 'detla'. Did you mean 'delta'?"),
        ("knots: [1, x]", "2:45: penalty.knots[1] must be a number, not 'x'."),
        ("initial: [1, x]", "2:47: penalty.initial[1] must be a number, not 'x'."),
        ("initial: {type: lasso, lambda: -1}", "2:65: penalty.initial.lambda must be 0 or more, not -1."),
        ("groups: feature", "2:42: penalty.groups must be a list or 'features', not 'feature'."),
        ("groups: [a]", "2:43: penalty.groups[0] must be a list, not 'a'."),
    ],
)
def test_plain_annotations_give_good_errors(field, message):
    define()
    with pytest.raises(SpecError) as caught:
        loads(f"loss: squared\npenalty: {{type: mine, lambda: 1, {field}}}")
    assert str(caught.value) == f"<spec>:{message}"


def test_a_built_in_name_is_taken():
    with pytest.raises(SpecError, match="built-in penalty"):

        class Impostor(Penalty, name="lasso"):
            pass


def test_an_unnamed_subclass_works_in_python_and_is_not_written_as_its_parent():
    class Unnamed(Lasso):
        pass

    spec = Spec("squared", Unnamed(1)).updated({"penalty.lambda": 2})
    assert spec.penalty == (Unnamed(2),) != (Lasso(2),)
    with pytest.raises(SpecError, match="has no name"):
        spec.to_yaml()


def test_an_unknown_name_loads_installed_packages(tmp_path, monkeypatch):
    (tmp_path / "extra_terms.py").write_text(
        "from rlsspec.terms.penalty import Penalty\nclass Extra(Penalty, name='extra'): ..."
    )
    (info := tmp_path / "extra_terms-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: extra_terms\nVersion: 1")
    (info / "entry_points.txt").write_text("[rlsspec.terms]\nextra = extra_terms")
    monkeypatch.syspath_prepend(tmp_path)
    load_installed_terms.cache_clear()
    assert repr(Spec("squared", {"type": "extra", "lambda": 1}).penalty) == "(Extra(1.0),)"


@pytest.mark.parametrize("targets", [1, 2])
def test_a_field_declared_as_a_list_indexes_rows_and_cannot_change(targets):
    class FirstRows(Penalty, name="first_rows"):
        groups: list[list[int]]

        def cvxpy(self, w):
            return sum(cp.sum(cp.abs(w[group])) for group in self.groups)

    term = FirstRows(1, [[0, 1], [2]])
    assert term.value(np.ones((4, targets))) == 3 * targets
    spec = Spec("squared", term)
    assert hash(loads(spec.to_yaml())) == hash(deepcopy(spec)) == hash(spec)
    with pytest.raises(TypeError, match="cannot change"):
        term.groups[0].append(3)
