"""The part of a page that sets several policies side by side."""

from collections.abc import Mapping
from typing import Any


def section(name: str, metrics: Mapping[str, Any]) -> dict[str, Any]:
    """What `comparison_section.html.jinja` needs, from the results of `craftzoo compare`."""
    scores = [row["right_prompt"] for row in metrics["rows"]]
    ends = [end for score in scores for end in (*score["seeds"], *(score["interval"] or ()))]
    return {"kind": "comparison", "name": name, "metrics": metrics, "top": max([1.0, *ends])}
