import pickle
import random

import numpy as np
import pytest
from jsonschema import Draft7Validator

from rlsspec.errors import SpecError
from rlsspec.spec import Spec, files, json_schema, load, loads, parse_value, yaml_reader
from rlsspec.terms.penalties.lasso import Lasso
from rlsspec.terms.penalties.ridge import Ridge
from rlsspec.terms.penalties.tikhonov import Tikhonov

FULL = """\
format: 1
name: 2024-01-02
data:
  path: d.csv
  target: 2024
  features: [no, on, 010, 1.50, True]
model: {type: polynomial, degree: 010}
intercept: no
standardize: Yes
loss: {type: squared, reduction: sum}
penalty:
  - &first {type: lasso, lambda: 1e-3, factors: {no: 1, 0: 2, 007: 3}}
  - {<<: *first, type: ridge}
  - {type: tikhonov, lambda: auto, center: [1, 2], matrix: {shape: [1, 2], rows: [0], columns: [1], values: [2]}}
  - {type: tikhonov, lambda: 1, matrix: [[1, 2], [3, 4]]}
constraints: {type: bounds, lower: -.inf, upper: [inf, 1]}
solver: {type: osqp, tolerance: 1E-8}
select: {folds: [a, b], lambdas: [1, .5], grid: {model.degree: [1, 2]}}
"""


def test_bare_words_mean_what_people_expect():
    spec = loads(FULL)
    assert (spec.name, spec.data.target) == ("2024-01-02", "2024")
    assert spec.data.features == ("no", "on", "010", "1.50", "True")
    assert (spec.model.degree, spec.intercept, spec.standardize) == (10, False, True)
    factors = {"no": 1, 0: 2, "007": 3}
    assert spec.penalty[:2] == (Lasso(0.001, factors), Ridge(0.001, factors))
    assert type(spec.penalty[0].lam) is float and type(spec.model.degree) is int


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(encoding):
    assert loads(FULL.replace("\n", "\r\n").encode(encoding)) == loads(FULL)


def test_all_errors_come_at_once_with_their_places(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text(
        "loss: sqared\nstandardise: true\npenalty:\n  - {type: lasso, alpha: 1}\n  - type: ridge\n"
        "    lambda: -1\n    lambda: 2\n  - {type: l1, lambda: 1}\n  - {type: lasso, lambda: yes, factors: [1, -2]}\n"
    )
    with pytest.raises(SpecError) as caught:
        load(file)
    assert str(caught.value).replace(f"{file}:", "").splitlines() == [
        "1:7: unknown loss 'sqared'. Did you mean 'squared'?",
        "2:1: unknown key 'standardise'. Did you mean 'standardize'?",
        "4:19: unknown key 'alpha'. Did you mean 'lambda'?",
        "6:13: penalty[1].lambda must be 0 or more, not -1.",
        "7:5: 'lambda' is repeated from line 6. Keep one.",
        "8:12: unknown penalty 'l1'. Did you mean 'lasso'?",
        "9:27: penalty[3].lambda must be a number (0 or more) or auto, not 'yes'.",
        "9:45: penalty[3].factors[1] must be 0 or more, not -2.",
    ]


BAD_PARTS = [
    ({"penalty": "lasso"}, "needs the key 'lambda'"),
    ({"penalty": {"lasso": 1}}, "Write {type: lasso"),
    ({"penalty": {"type": "lasso", "lam": 1}}, "Did you mean 'lambda'"),
    ({"penalty": {"type": "lasso", "lambda": True}}, "not true"),
    ({"penalty": {"type": "lasso", "lambda": 1, "factors": [1, True]}}, r"factors\[1\] must be a number"),
    ({"penalty": {"type": "elastic_net", "lambda": 1, "l1_ratio": 2}}, "1 or less"),
    ({"penalty": {"type": "bounds"}}, "It is a constraint"),
    ({"penalties": []}, "Did you mean 'penalty'"),
    ({"model": {"type": "polynomial", "degree": 1.5}}, "whole number"),
    ({"intercept": 1}, "true or false"),
    ({"solver": "osqpp"}, "Did you mean 'osqp'"),
    ({"solver": {"tolerance": 0}}, "more than 0"),
    ({"select": {"rule": "1se"}}, "Did you mean 'one_se'"),
    ({"select": {"folds": 1}}, "2 or more"),
    ({"data": {"features": ["a", "a"]}}, "listed twice"),
    ({"lambdas": []}, "at least one"),
    ({"format": 2, "novelty": 1}, "upgrade rlsspec.$"),
]


@pytest.fixture(scope="module")
def validator():
    Draft7Validator.check_schema(json_schema())
    return Draft7Validator(json_schema())


@pytest.mark.parametrize(("parts", "message"), BAD_PARTS)
def test_spec_and_schema_both_refuse(parts, message, validator):
    with pytest.raises(SpecError, match=message):
        Spec(loss="squared", **parts)
    assert not validator.is_valid({"loss": "squared", **parts})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lasso(-1), "Lasso: lambda must be 0 or more, not -1"),
        (lambda: Lasso(np.nan), "not nan"),
        (lambda: Lasso(np.inf), "finite"),
        (lambda: Lasso(np.True_), "not true"),
        (lambda: Lasso(10**5000), "smaller"),
        (lambda: Lasso(1, lam=2), "only once"),
        (lambda: Lasso(1, 2, 3), "too many"),
        (lambda: Lasso(1, np.array([1, np.nan])), r"factors\[1\]"),
        (lambda: Lasso(1, np.array([1j])), r"factors\[0\]"),
        (lambda: Lasso(1, np.ones((2, 2))), "shape"),
        (lambda: Tikhonov(1, [[1, 2], [3]]), "like the first row"),
        (lambda: Tikhonov(1, {"shape": [1, 1], "rows": [1], "columns": [0], "values": [1]}), "from 0 to 0"),
        (lambda: Spec(), "needs the key 'loss'"),
        (lambda: Spec(Lasso(1)), "loss must be"),
        (lambda: Spec("squared", [Lasso("auto"), Ridge("auto")]), r"penalty\[1\].lambda: only one"),
        (lambda: Spec("squared", lambdas=[1], select={"lambdas": [1]}), "also given"),
        (lambda: Spec("squared", Lasso(1), grid={"penalty.lambda": [1, -1]}), "0 or more"),
        (lambda: Spec("squared", [Lasso(1), Ridge(1)]).updated({"penalty.lambda": 1}), r"as in penalty\[0\].lambda"),
        (lambda: Spec("squared").updated({"penalty.lambda": 1}), "penalty is empty"),
        (lambda: Spec("squared").updated({"modle.degree": 1}), "Did you mean 'model'"),
        (lambda: Spec("squared").updated({"model..degree": 1}), "not a key"),
        (lambda: load("no/such.yaml"), "cannot read"),
        (lambda: parse_value("[1,"), "not valid YAML"),
    ],
)
def test_python_errors(make, message):
    with pytest.raises(SpecError, match=message) as caught:
        make()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


GROWING = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))
DEEPENING = "a0: &a0 []\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 99))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: a spec is a map"),
        ("loss: squared\n---\nloss: squared", "2:1: a second document"),
        ("loss: !!python/name:print", "1:7: .* no tags"),
        ("loss: !%ed%a0%80 x", "no tags|not valid YAML"),
        ("```yaml\nloss: squared\n```", "1:1: .* in '```yaml'"),
        ("loss: squared\nlambdas: 0,5", "2:10: .*no quotes, commas"),
        ("loss: &a [*a]", "1:11: no finished value"),
        ("data:\n\tpath: x", "2:1: .*not tabs"),
        (b"loss: squared\nname: caf\xe9 noir", "2:.*UTF-8"),
        pytest.param("loss: " + "[" * 100_000, "nest more than 32", id="deep"),
        pytest.param(DEEPENING, "nest more than 32", id="deep by aliases"),
        pytest.param(GROWING, "aliases repeat", id="wide by aliases"),
    ],
)
def test_unreadable_files(text, message):
    with pytest.raises(SpecError, match=message):
        loads(text)


@pytest.mark.parametrize(("module", "limit"), [(files, "MOST_BYTES"), (yaml_reader, "MOST_VALUES")])
def test_size_limits(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(SpecError, match="Move large matrices"):
        loads(FULL)


WORDS = ["[]", "{}", "~", "-1", "0", "1e999", ".nan", "true", "auto", "*first", "''", "[[1]]", "[{a: 1}]", "{1: [2]}"]
WORDS += ["9" * 400, '"\\0"', "type", "lambda", "penalty", "<<", "? ", "!", "%", "\n", ": ", "- ", "[1, [2]]", "é"]


def mutated(rng):
    pieces = FULL.replace(",", " ,").replace("}", " }").replace("]", " ]").replace("[", "[ ").split(" ")
    for _ in range(rng.randint(1, 2)):
        pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([WORDS, WORDS, pieces]))
    return " ".join(pieces)


def test_mutated_files_round_trip_or_raise_spec_error():
    rng, read = random.Random(0), 0
    for _ in range(600):
        try:
            spec = loads(mutated(rng))
        except SpecError:
            continue
        read += 1
        assert loads(spec.to_yaml()) == spec
    assert read > 10
