"""The frames that stand for a segment's goal, in training and in a prompt alike."""

CLIP_LENGTH = 16  # for a model that does not say


def clip_steps(first: int, last: int, length: int, count: int) -> list[int]:
    """At most `count` steps, spread evenly from `first` to the step after `last`.

    That frame shows what the last action did. A recording of `length` steps may end before it.
    """
    end = min(last + 1, length - 1)
    count = min(count, end - first + 1)
    if count == 1:
        return [end]
    return [first + round(place * (end - first) / (count - 1)) for place in range(count)]
