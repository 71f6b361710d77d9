"""What a segmentation rests on, in words for the terminal and the report."""

from collections.abc import Mapping
from typing import Any


def evidence_in_words(summary: Mapping[str, Any]) -> dict[str, str]:
    """A line under each of a few headings."""
    evidence, lines = summary.get("evidence", {}), {}
    for role in ("checkpoint", "backbone", "idm"):
        if model := summary.get(role):
            lines[role] = f"{model['name']} (weights {model['weights']})"
    if "gap" in evidence:
        lines["gap"] = f"{summary['method']['gap']:g} nats, which is {evidence['gap']}"
    if (features := evidence.get("features")) not in (None, "checkpoint"):
        seen = "pixels" if features == "pixels" else f"pretrained {features} features"
        logs = "and the logs' actions and events" if evidence.get("games") else "with no actions"
        lines["evidence"] = f"no checkpoint: {seen}, {logs}"
    for game, learnt in evidence.get("games", {}).items():
        trust = ", ".join(f"{kind} {share:.0%}" for kind, share in learnt["trust"].items())
        kind = "one routine, repeated" if learnt["routine"] >= 0.5 else "skills that differ"
        lines[game] = kind + f"; clues borne out: {trust}" * bool(trust)
    return lines
