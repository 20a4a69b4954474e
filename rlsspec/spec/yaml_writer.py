"""Plain data as terse YAML that this library's reader, and any other, reads back exactly."""

from io import StringIO
from typing import Any

import yaml

from rlsspec.spec.yaml_reader import read_scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML quotes what YAML 1.1 would misread. This adds what our reader would, such as 1e3, and odd line breaks.
    quoted = not isinstance(read_scalar(text), str) or not text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if quoted else None)


_Dumper.add_representer(str, _represent_text)


def write_yaml(fields: dict[str, Any]) -> str:
    """One line for each top-level key, except that `data` has one for each of its keys, and a list for each term."""
    root = _Dumper(StringIO(), default_flow_style=True, sort_keys=False).represent_data(fields)
    assert isinstance(root, yaml.MappingNode)
    root.flow_style = False
    for key, value in root.value:
        if key.value == "data" or (key.value in ("penalty", "constraints") and isinstance(value, yaml.SequenceNode)):
            value.flow_style = False
    return yaml.serialize(root, Dumper=_Dumper, allow_unicode=True, width=120)
