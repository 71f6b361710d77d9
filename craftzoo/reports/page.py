"""Writing `report.html` from a list of sections. Every value is HTML-escaped."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from craftzoo.io.files import write_text

REPORT_NAME = "report.html"


def write_report(
    folder: Path,
    title: str,
    sections: Sequence[Mapping[str, object]],
    stages: Sequence[object] = (),
) -> None:
    """A section's `kind` names its template. The `stages` of a run are listed at the end.

    A section's `script` names a script among the templates. The page's Content Security Policy
    allows only those scripts to run.
    """
    loader = PackageLoader("craftzoo.reports")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,}".format, "percent": "{:.0%}".format, "tally": Counter}
    template = environment.get_template("page.html.jinja")
    names = dict.fromkeys(str(section["script"]) for section in sections if "script" in section)
    scripts = {_hash(code): code for code in (loader.get_source(environment, n)[0] for n in names)}
    page = template.render(title=title, sections=sections, stages=stages, scripts=scripts)
    write_text(folder / REPORT_NAME, page)


def _hash(code: str) -> str:
    return base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
