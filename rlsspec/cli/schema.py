"""`rlsspec schema`."""

from rlsspec.cli.options import Plugins
from rlsspec.cli.output import emit_json


def command(plugin: Plugins = None) -> None:
    """Print the JSON Schema of specs, for completion in editors."""
    from rlsspec.spec.schema import json_schema

    emit_json(json_schema())
