"""Filling the HTML templates. Every value is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def fill(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("craftzoo.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template(f"{template}.html.jinja").render(values)
