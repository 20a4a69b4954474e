"""`rlsspec predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rlsspec.cli.options import Plugins, out_option
from rlsspec.cli.output import check_out, emit_csv
from rlsspec.cli.progress_bar import progress_bar
from rlsspec.errors import DataError, SpecError


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A fit saved by `rlsspec fit --out`.", readable=False)],
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="The rows to predict for. A signal takes none.", readable=False)
    ] = None,
    out: Annotated[Path | None, out_option("Write the CSV here, not to standard output.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    plugin: Plugins = None,
) -> None:
    """Write a saved fit's predictions for new rows, as CSV."""
    from rlsspec.results.saving import load_fit

    fit = load_fit(model)
    check_out(out, [model, data])
    if fit.spec.model.needs_inputs != (data is not None):
        fix = "Add the file of rows to predict for" if data is None else "It is a signal, so leave DATA out"
        raise DataError(f"{model} takes {'a' if data is None else 'no'} DATA file. {fix}.")
    if proba and fit.classes is None:
        raise SpecError(f"{model} is a regression, which has no classes to give probabilities for. Leave out --proba.")
    with progress_bar():
        predictions = fit.predict(data)
        header, rows = list(fit.target_names), predictions.reshape(len(predictions), -1).tolist()
        if proba and fit.classes is not None:
            header += [f"P({label})" for label in fit.classes.tolist()]
            rows = [row + chances for row, chances in zip(rows, fit.predict_proba(data).tolist(), strict=True)]
    emit_csv(header, rows, out)
