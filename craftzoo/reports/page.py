"""A page made of sections. Every value is escaped."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

REPORT_NAME = "report.html"


def render_page(
    title: str, sections: Sequence[Mapping[str, object]], stages: Sequence[object] = ()
) -> str:
    """A section's `kind` names its template. The `stages` of a run are listed at the end."""
    environment = Environment(
        loader=PackageLoader("craftzoo.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,}".format, "percent": "{:.0%}".format, "tally": Counter}
    template = environment.get_template("page.html.jinja")
    return template.render(title=title, sections=sections, stages=stages)
