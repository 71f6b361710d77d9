"""Bringing segments within length limits (SBD paper, appendix B.4)."""

from collections.abc import Sequence

from craftzoo.segmentation.detector import Cut


def prune(cuts: Sequence[Cut], end: int, shortest: int | None, longest: int | None) -> list[Cut]:
    """Merge a short segment with those after it, and cut a long one at `longest` frames.

    The paper is silent on two cases. What is left of a long segment keeps its own end if it is
    long enough. A short last segment joins the one before, unless that would be too long.
    """
    shortest, longest = shortest or 1, longest or max(end, 1)
    kept = [Cut(0, "start")]
    for cut in (*cuts, Cut(end, "end")):
        while cut.frame - kept[-1].frame > longest:
            kept.append(Cut(kept[-1].frame + longest, "length"))
        if cut.frame < end and cut.frame - kept[-1].frame >= shortest:
            kept.append(cut)
    if len(kept) > 1 and end - kept[-1].frame < shortest and end - kept[-2].frame <= longest:
        kept.pop()
    return kept[1:]
