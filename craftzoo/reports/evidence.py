"""The models and signals behind a segmentation, in words for the terminal and the report."""

from collections.abc import Mapping
from typing import Any


def evidence_in_words(summary: Mapping[str, Any]) -> dict[str, str]:
    """A line of text for each heading."""
    evidence, lines = summary.get("evidence", {}), {}
    for role in ("checkpoint", "backbone", "idm"):
        if model := summary.get(role):
            lines[role] = f"{model['name']} (weights {model['weights']})"
    if "gap" in evidence:
        lines["gap"] = f"{summary['method']['gap']:g} nats, which is {evidence['gap']}"
    lines |= evidence.get("notes", {})
    if names := summary.get("mark_next"):
        lines["mark next"] = ", ".join(names)
    return lines
