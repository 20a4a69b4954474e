"""Seeded data shared by the rows."""

import numpy as np


def scaled(size, scale, least=20):
    return max(least, round(size * scale))


def correlated_features(rng, n, p, correlation=0.6):
    """C-ordered AR(1) columns of unit variance."""
    from scipy.signal import lfilter

    innovation = np.sqrt(1 - correlation**2)
    noise = rng.standard_normal((n, p))
    noise[:, 0] /= innovation
    return np.ascontiguousarray(lfilter([innovation], [1, -correlation], noise, axis=1))


def tf_idf(rng, n, p):
    """Documents of about 50 distinct words with Zipf frequencies and unit norm: 0.1% of 50,000 columns."""
    from scipy import sparse

    words = 58
    frequency = 1 / (np.arange(p) + 3)
    columns = rng.choice(p, n * words, p=frequency / frequency.sum())
    rows = np.repeat(np.arange(n), words)
    X = sparse.csc_matrix((np.ones(n * words), (rows, columns)), shape=(n, p))
    documents = np.diff(X.indptr)
    X.data *= np.repeat(1 + np.log((1 + n) / (1 + documents)), documents)
    X.data /= np.sqrt(np.bincount(X.indices, X.data**2))[X.indices]
    return X


def sparse_signal(rng, X, nonzeros=50, group=1):
    """Xw with unit variance, for a w with whole groups of Gaussian non-zeros."""
    w = np.zeros((X.shape[1] // group, group))
    active = rng.choice(len(w), min(nonzeros // group, len(w) // 2), replace=False)
    w[active] = rng.standard_normal((len(active), group))
    signal = X @ w.ravel()
    return signal / signal.std()


def noisy(rng, signal, ratio=3):
    """The signal's standard deviation is `ratio` times the noise's."""
    return signal + signal.std() / ratio * rng.standard_normal(signal.shape)
