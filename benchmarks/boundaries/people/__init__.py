"""Every method's boundaries in sets of people's demonstrations."""

from benchmarks.boundaries.people.command import FLAGS, configure, run

__all__ = ["FLAGS", "configure", "run"]
