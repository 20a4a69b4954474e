"""Losses, penalties, constraints and models. Importing this package enters the built-in ones in the catalogue."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

for _folder in ("losses", "penalties", "constraints", "models"):
    for _module in iter_modules([str(Path(__file__).parent / _folder)]):
        import_module(f"{__name__}.{_folder}.{_module.name}")
