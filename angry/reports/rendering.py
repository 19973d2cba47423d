"""The templates of the report and the model card."""

import base64
from typing import Any

import jinja2

from angry.reports.tables import cell_text, escape_markdown


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("angry.reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "cell": cell_text,
        "md": escape_markdown,
        "base64": lambda raw: base64.b64encode(raw).decode(),
    }
    return environment.get_template(template).render(values)
