"""A user's copy of the lasso: beside the built-in on a path, and beside skglm from the start of a process.

python tests/benchmarks/own_penalty.py
"""

import subprocess
import sys

import numpy as np
from stopwatch import best_seconds


def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 10_000))
    for j in range(1, X.shape[1]):
        X[:, j] = 0.6 * X[:, j - 1] + 0.8 * X[:, j]
    signal = X[:, rng.choice(10_000, 50, replace=False)] @ rng.standard_normal(50)
    y = signal + signal.std() / 3 * rng.standard_normal(500)
    return X, y, np.abs(X.T @ y).max() / len(y)


def our_copy():
    import cvxpy as cp

    import rlsspec as rs

    class Copy(rs.Penalty, name="copy"):
        def cvxpy(self, w):
            return cp.norm1(w)

        @staticmethod
        def scalar_prox(v, t):
            return np.sign(v) * max(abs(v) - t, 0.0)

    return Copy


def one_fit_here():
    import rlsspec as rs

    X, y, top = data()
    return rs.fit(rs.Spec("half_squared", our_copy()(top / 20), intercept=False), X, y).objective


def one_fit_in_skglm():
    """Its own L1 is written just as a user's penalty is, and is compiled in every process in the same way."""
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    X, y, top = data()
    solver = solvers.AndersonCD(tol=3e-7, fit_intercept=False)
    w = GeneralizedLinearEstimator(datafits.Quadratic(), penalties.L1(top / 20), solver).fit(X, y).coef_
    return np.mean((y - X @ w) ** 2) / 2 + top / 20 * np.abs(w).sum()


def main():
    import rlsspec as rs

    X, y, top = data()
    for penalty in (rs.Lasso, our_copy()):
        spec = rs.Spec("half_squared", penalty("auto"), intercept=False)
        seconds, path = best_seconds(lambda spec=spec: rs.fit_path(spec, X, y, top * np.geomspace(1, 0.01, 100)))
        print(f"{penalty.__name__}, path: {seconds:.3f} s, {path}")
        seconds, fit = best_seconds(lambda spec=spec: rs.fit(spec.updated({"penalty.lambda": top / 20}), X, y))
        print(f"{penalty.__name__}, one fit: {seconds:.3f} s, {fit}")
    for job in (one_fit_here, one_fit_in_skglm):
        command = [sys.executable, __file__, job.__name__]
        seconds, objective = best_seconds(lambda command=command: subprocess.check_output(command, text=True))
        print(f"{job.__name__}, whole process: {seconds:.2f} s, objective {objective.strip()}")


if __name__ == "__main__":
    print(globals()[sys.argv[1]]()) if sys.argv[1:] else main()
