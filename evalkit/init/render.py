"""Fills the templates, whose marks are `<< >>` and `<% %>` because workflows use braces themselves."""

import json

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader("evalkit.init"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    templates.filters |= {"scalar": _scalar, "block": _block}
    return templates.get_template(f"{template}.j2").render(values)


def _block(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=2**20).removesuffix("...\n").strip()


def _scalar(text: str) -> str:
    """As YAML on one line, quoted only if it has to be."""
    return json.dumps(text) if "\n" in _block(text) else _block(text)
