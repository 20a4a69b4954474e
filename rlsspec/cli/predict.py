"""`rlsspec predict`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rlsspec.cli.cluster import Scheduler, rows_by_block
from rlsspec.cli.options import Plugins, out_option
from rlsspec.cli.output import check_out, emit_csv, emit_csv_blocks
from rlsspec.cli.progress_bar import progress_bar
from rlsspec.errors import DataError, SpecError

if TYPE_CHECKING:
    from rlsspec.results.fit import Fit


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A fit saved by `rlsspec fit --out`.", readable=False)],
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="The rows to predict for. A signal takes none.", readable=False)
    ] = None,
    out: Annotated[Path | None, out_option("Write the CSV here, not to standard output.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    plugin: Plugins = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a saved fit's predictions for new rows, as CSV."""
    from rlsspec.data.blocks.pieces import is_partitioned
    from rlsspec.results.saving import load_fit

    fit = load_fit(model)
    check_out(out, [model, data])
    if fit.spec.model.needs_inputs != (data is not None):
        fix = "Add the file of rows to predict for" if data is None else "It is a signal, so leave DATA out"
        raise DataError(f"{model} takes {'a' if data is None else 'no'} DATA file. {fix}.")
    if proba and fit.classes is None:
        raise SpecError(f"{model} is a regression, which has no classes to give probabilities for. Leave out --proba.")
    header = list(fit.target_names)
    if proba and fit.classes is not None:
        header += [f"P({label})" for label in fit.classes.tolist()]
    if data is not None and is_partitioned(data):
        emit_csv_blocks(header, rows_by_block(fit, data, partial(_rows, fit, proba)), out)
        return
    with progress_bar():
        rows = _rows(fit, proba, data)
    emit_csv(header, rows, out)


def _rows(fit: Fit, proba: bool, data: Any) -> list[list[Any]]:
    predictions = fit.predict(data)
    rows: list[list[Any]] = predictions.reshape(len(predictions), -1).tolist()
    if not proba:
        return rows
    return [row + chances for row, chances in zip(rows, fit.predict_proba(data).tolist(), strict=True)]
