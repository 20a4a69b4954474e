"""Pictures as files."""

import warnings
from io import BytesIO
from pathlib import Path

from rlsspec.report.plots.canvas import Figure, PlotError
from rlsspec.results.atomic import replacing

# Without their dates, the same picture makes the same file.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}


def format_of(file: Path) -> str:
    if (ending := file.suffix.lower().removeprefix(".")) not in _METADATA:
        raise PlotError(f"{file}: a picture's format follows from its name. End it with .png, .svg or .pdf.")
    return ending


def rendered(figure: Figure, image_format: str) -> bytes:
    from matplotlib import rc_context

    image = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rlsspec"}), warnings.catch_warnings():
        if image_format == "svg":  # its text is drawn by the viewer, which has fonts for more scripts
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(image, format=image_format, dpi=130, metadata=_METADATA[image_format])
    return image.getvalue()


def save_picture(figure: Figure, file: Path) -> None:
    image = rendered(figure, format_of(file))
    with replacing(file) as stream:
        stream.write(image)
