"""Saving and loading a fit.

The file is a tree of sections, with arrays anywhere in it. A reader ignores the sections that it does not know, so a
new one needs only a line in `_sections` and a `.get` in `_fit_from`. FORMAT rises when an older reader would predict
wrongly.
"""

import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from rlsspec import __version__
from rlsspec.data.encoding import Encoding
from rlsspec.data.names import DefaultNames
from rlsspec.errors import DataError, Error
from rlsspec.problem.expansion import Expansion, RowLabels
from rlsspec.problem.features import Features
from rlsspec.results.archive import INDEX, read_index, unpacked, write_archive
from rlsspec.results.atomic import replacing
from rlsspec.results.fit import Certificate, Fit
from rlsspec.results.saved_spec import restore_spec, store_spec
from rlsspec.results.selection import SelectionCurve
from rlsspec.solvers.referee import Step
from rlsspec.terms.faults import shown

KIND, FORMAT = "rlsspec fit", 1
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OSError)


def _as_file(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise DataError(f"a saved fit needs a file's path, not {shown(path)}.")
    return Path(os.path.expanduser(path))


def save_fit(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write the fit to exactly this path. If that fails, a file already there is left as it was."""
    if fit.classes is not None and fit.classes.dtype.hasobject:
        for label in fit.classes:
            if not isinstance(label, str | int | float | np.number | np.bool_):
                raise DataError(f"the class label {shown(label)} cannot be saved. Fit with text or numbers as labels.")
    with replacing(_as_file(path)) as stream:
        write_archive(stream, {"kind": KIND, "format": FORMAT, "written_by": __version__, **_sections(fit)})


def _sections(fit: Fit) -> dict[str, Any]:
    kernel = fit.features.kernel
    return {
        "spec": store_spec(fit.spec),
        "coef": fit.coef,
        "intercept": fit.intercept,
        "objective": fit.objective,
        "status": fit.status,
        "solver": fit.solver,
        "lambda": fit.lam,
        "certificate": asdict(fit.certificate),
        "names": len(fit.names) if isinstance(fit.names, DefaultNames | RowLabels) else list(fit.names),
        "target_names": fit.target_names,
        "classes": fit.classes,
        "encoding": fit.features.encoding.to_json(),
        "means": fit.features.means,
        "history": {name: np.array([getattr(step, name) for step in fit.history]) for name in Step._fields},
        "details": fit.details,
        "scale": fit.scale,
        "support": kernel and kernel.support(fit.coef).to_json(),
        "selection": None if fit.selection is None else fit.selection.to_json(),
    }


def _fit_from(saved: Mapping[str, Any]) -> Fit:
    spec, coef, names = restore_spec(saved["spec"]), saved["coef"], saved["names"]
    kernel = Expansion.from_json(saved["support"], len(coef)) if saved.get("support") else None
    names = (RowLabels if kernel else DefaultNames)(names) if isinstance(names, int) else tuple(names)
    if coef.shape != (len(names), *np.shape(saved["intercept"])):
        raise ValueError("its coefficients do not match their names")
    certificate = {field.name: saved["certificate"].get(field.name, field.default) for field in fields(Certificate)}
    return Fit(
        spec=spec,
        coef=coef,
        intercept=saved["intercept"],
        objective=saved["objective"],
        status=saved["status"],
        solver=saved["solver"],
        lam=saved["lambda"],
        certificate=Certificate(**certificate),
        names=names,
        target_names=tuple(saved["target_names"]),
        classes=saved["classes"],
        features=Features(Encoding.from_json(saved["encoding"]), spec.model, saved["means"], kernel),
        history=[Step(*step) for step in zip(*(saved["history"][name].tolist() for name in Step._fields), strict=True)],
        details=saved["details"],
        scale=saved.get("scale"),
        selection=SelectionCurve.from_json(saved["selection"]) if saved.get("selection") else None,
    )


def load_fit(path: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` or `rlsspec fit --out` wrote. Loading runs no code from the file, and opens no other."""
    file = _as_file(path)
    try:
        stream = file.open("rb")
    except OSError as error:
        raise DataError(f"{file}: cannot read this saved fit: {error.strerror}. Check the path.") from None
    foreign = DataError("this is not a saved fit. Make one with `rlsspec fit SPEC --out FILE`, or `Fit.save`.")
    try:
        with stream:
            if stream.read(2) != b"PK":
                raise foreign
            with ZipFile(stream) as archive:
                index = read_index(archive) if INDEX in archive.namelist() else None
                if not isinstance(index, dict) or index.get("kind") != KIND:
                    raise foreign
                if (version := index["format"]) > FORMAT:
                    raise DataError(f"this fit has format {version}, newer than {FORMAT}. To read it, upgrade rlsspec.")
                return _fit_from(unpacked(index, archive))
    except Error as error:
        raise DataError(f"{file}: {error}") from None
    except _DAMAGE as error:
        raise DataError(
            f"{file}: this saved fit is cut short or damaged ({error}). Copy it again, or fit again."
        ) from None
