"""Saying in words what a segment's events were, for any game that names them."""

import re
from collections.abc import Mapping, Sequence

from craftzoo.errors import InputError

NO_EVENT = ""
"""Stands for the event of a clip in which nothing happened."""

_FIELDS = re.compile(r"\{(event|verb|object)\}")


def plain_words(event: str) -> str:
    """`collect_wood` is "collect wood", and `mine_block:oak_log` is "mine oak log"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"_(item|block|entity):", " ", event))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower())) or event


class Captions:
    """The texts that describe each event.

    Args:
        templates: In each, `{event}` is the event in plain words, `{verb}` the first of them, and
            `{object}` the rest. One that needs an object is skipped for an event without.
        phrases: Further texts for some events, by their names.
        uneventful: Texts for a clip without events. With none, such clips are not used.
    """

    def __init__(
        self,
        *,
        templates: Sequence[str] = ("{event}",),
        phrases: Mapping[str, Sequence[str]] | None = None,
        uneventful: Sequence[str] = (),
    ) -> None:
        if not isinstance(phrases, Mapping | None):
            raise InputError(f"The captions' phrases are {phrases!r}. Give a list for each event.")
        self._templates, self._phrases = templates, {**(phrases or {}), NO_EVENT: uneventful}
        for texts in (templates, *self._phrases.values()):
            if not isinstance(texts, list | tuple) or not all(
                isinstance(text, str) and text.strip() for text in texts
            ):
                raise InputError(f"The captions have {texts!r} in place of a list of texts.")
        for template in templates:
            if not _FIELDS.search(template) or re.search("[{}]", _FIELDS.sub("", template)):
                raise InputError(
                    f"The caption template {template!r} must use {{event}}, {{verb}} or "
                    "{object}, and no other braces."
                )

    def __call__(self, event: str) -> list[str]:
        """Every text for `event`, without repeats."""
        words = plain_words(event)
        verb, _, thing = words.partition(" ")
        filled = [
            template.format(event=words, verb=verb, object=thing)
            for template in self._templates
            if event != NO_EVENT and (thing or "{object}" not in template)
        ]
        return list(dict.fromkeys([*filled, *self._phrases.get(event, ())]))
