"""rlsspec through its public interface, building the spec on the clock as the peers build their estimators."""

from row import Answer


def fit(spec, X, y, **options):
    import rlsspec as rs

    result = rs.fit(rs.Spec(**spec), X, y, **options)
    return lambda: Answer(
        result.coef,
        0.0 if result.intercept is None else result.intercept,
        str(result.status),
        result.certificate.relative_gap,
        result.lam if "select" in spec else None,
    )


def fit_path(spec, X, y, lambdas):
    import rlsspec as rs

    path = rs.fit_path(rs.Spec(**spec), X, y, lambdas=lambdas)

    def read():
        reports = [(str(path[i].status), path[i].certificate.relative_gap) for i in range(len(lambdas))]
        statuses, gaps = zip(*reports, strict=True)
        return Answer(path.coefs, path.intercepts, "/".join(sorted(set(statuses))), max(gaps))

    return read


def term(name, lam, **fields):
    return {"type": name, "lambda": lam, **fields}
