"""The split of a fit as its checkpoints keep it, so that no trained recording is ever scored."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from craftzoo.datamodules.manifest import Entry
from craftzoo.datamodules.shards import REQUESTS, ShardFrames, Shards
from craftzoo.datamodules.splits import group_names, named_group, split_groups
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting
from craftzoo.io.files import digest

EXCLUDED = "excluded"
"""The split of a recording that would be held out, had the weights not already learnt from it."""

_PRECEDENCE = ("train", EXCLUDED, "val", "test")
_TRAINED = _PRECEDENCE[:2]


class SplitSettings(NamedTuple):
    val_fraction: float
    test_fraction: float
    group_by: str | None


class Recording(NamedTuple):
    """A recording of a fit.

    Attributes:
        digest: Its entry's, in the manifest.
        frames: A key of its frames, which is the same under any name.
        actions: A key of its name and actions, which is the same at any size or encoding.
    """

    name: str
    digest: str
    frames: str
    actions: str
    split: str


@dataclass(frozen=True)
class FitSplit:
    """What a model's weights were trained on, and what was held out from them."""

    settings: SplitSettings
    recordings: list[Recording]

    def to_plain(self) -> dict[str, Any]:
        return self.settings._asdict() | {"recordings": [list(one) for one in self.recordings]}

    def find(self, recordings: Iterable[Recording]) -> dict[str, str]:
        """The split of those of `recordings` that the fit had, under any name."""
        by_digest = {one.digest: one.split for one in self.recordings}
        by_content = _first_splits(
            (key, one.split) for one in self.recordings for key in (one.frames, one.actions)
        )
        return _first_splits(
            (one.name, by_digest.get(one.digest, by_content[key]))
            for one in recordings
            for key in (one.frames, one.actions)
            if key in by_content
        )


@dataclass(frozen=True)
class SplitByName:
    """The split of a checkpoint that lists no recordings. Its fit split them by name, one by one.

    Attributes:
        fractions: Of validation and of test, if `craftzoo fit` kept them.
        manifest: The key of its shards' manifest, likewise.
    """

    fractions: tuple[float, float] | None
    manifest: str | None

    def restore(
        self, shards: Shards, manifest: str, settings: SplitSettings, *, resuming: bool
    ) -> FitSplit:
        """The split that the fit made, or would have made, of `shards`."""
        fractions = self.fractions or settings[:2]
        recordings = _describe(shards, None)
        lend = resuming or self.manifest in (manifest, None)  # Other shards had other loans.
        splits = split_groups({one.name: one.name for one in recordings}, *fractions, lend=lend)
        videos = {name: shards.same_video.get(name, name) for name in splits}
        trained = {videos[name] for name, split in splits.items() if split == "train"}
        splits = _excluding(splits, (name for name in splits if videos[name] in trained))
        return FitSplit(SplitSettings(*fractions, None), _with_splits(recordings, splits))


def read_split(stored: Any) -> FitSplit | SplitByName | None:
    """What a model's `fit_split` says. None if the model has not been fitted on shards."""
    if stored is None:
        return None
    with expecting("The model's `fit_split`", "a whole split", "Give another checkpoint."):
        if "recordings" not in stored:
            val, test = stored["val_fraction"], stored["test_fraction"]
            given = None if None in (val, test) else (float(val), float(test))
            return SplitByName(given, stored["manifest"])
        recordings = [Recording(*map(str, row)) for row in stored["recordings"]]
        if unknown := {one.split for one in recordings}.difference(_PRECEDENCE):
            raise ValueError(f"it has the split {min(unknown)!r}")
        group_by = stored["group_by"] and str(stored["group_by"])
        fractions = (float(stored["val_fraction"]), float(stored["test_fraction"]))
        return FitSplit(SplitSettings(*fractions, group_by), recordings)


def anonymous_split(stored: Any) -> Any:
    """A model's `fit_split` with hashes in place of names, for an export that may be published."""
    return stored


class Division(NamedTuple):
    """How a datamodule divides its shards.

    Attributes:
        splits: The split of each recording with actions.
        known: The part of `splits` that an earlier fit of the model decided.
        fit: What to keep with weights that are trained on this division.
    """

    splits: dict[str, str]
    known: dict[str, str]
    fit: FitSplit | None = None


def divide(shards: Shards, settings: SplitSettings) -> Division:
    """For weights of which no split is known, and which are not being trained."""
    names = (entry.name for entry in _with_actions(shards))
    groups = group_names(names, settings.group_by, shards.same_video)
    return Division(split_groups(groups, *settings[:2]), {})


def divide_anew(shards: Shards, settings: SplitSettings, earlier: FitSplit | None) -> Division:
    """For a new fit. What its initial weights were trained on is not held out."""
    if settings.group_by:
        named_group("", settings.group_by)  # refuses a malformed expression
        if not any(re.search(settings.group_by, name) for name in shards.names):
            raise InputError(
                f"{shards.root}: group_by {settings.group_by!r} matches no recording's name. The "
                f"names are like {shards.names[0]!r}."
            )
    recordings = _describe(shards, earlier)
    known = earlier.find(recordings) if earlier else {}
    trained = (name for name, split in known.items() if split in _TRAINED)
    splits = _excluding(divide(shards, settings).splits, trained)
    return Division(splits, known, _recorded(settings, recordings, splits, earlier))


def divide_as(shards: Shards, settings: SplitSettings, fit: FitSplit) -> Division:
    """For scoring or resuming `fit`. Its recordings, and their groups, keep their splits."""
    recordings = _describe(shards, fit)
    known = fit.find(recordings)
    group_by = settings.group_by or fit.settings.group_by
    same_video = shards.same_video if len(known) < len(recordings) else {}
    groups = group_names((one.name for one in recordings), group_by, same_video)
    by_name = _first_splits(
        (group, one.split) for one in fit.recordings if (group := named_group(one.name, group_by))
    )
    members = {name: by_name.get(named_group(name, group_by) or "") for name in groups} | known
    by_group = _first_splits((groups[name], split) for name, split in members.items() if split)
    known = {name: by_group[group] for name, group in groups.items() if group in by_group} | known
    splits = split_groups(groups, *settings[:2], lend=not known) | known
    return Division(splits, known, _recorded(settings, recordings, splits, fit))


def _with_actions(shards: Shards) -> list[Entry]:
    return [entry for entry in shards.entries.values() if entry.action_space]


def _describe(shards: Shards, fit: FitSplit | None) -> list[Recording]:
    """The recordings, without splits. It reads the index of each that `fit` does not list."""
    listed = {one.digest: one for one in fit.recordings} if fit else {}

    def describe(entry: Entry) -> Recording:
        if entry.digest in listed:
            return listed[entry.digest]
        episode = shards.read(entry.name)
        assert isinstance(episode.frames, ShardFrames)
        actions = digest(entry.name, *(head.tobytes() for head in episode.actions.values()))
        return Recording(entry.name, entry.digest, digest(episode.frames.checksums), actions, "")

    with ThreadPoolExecutor(REQUESTS) as pool:
        return list(pool.map(describe, _with_actions(shards)))


def _first_splits(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The split of each key. Of several, the one that comes first in `_PRECEDENCE` counts."""
    return dict(sorted(pairs, key=lambda pair: -_PRECEDENCE.index(pair[1])))


def _excluding(splits: dict[str, str], trained: Iterable[str]) -> dict[str, str]:
    return splits | {name: EXCLUDED for name in trained if splits[name] != "train"}


def _with_splits(recordings: list[Recording], splits: Mapping[str, str]) -> list[Recording]:
    return [one._replace(split=splits[one.name]) for one in recordings]


def _recorded(
    settings: SplitSettings,
    recordings: list[Recording],
    splits: Mapping[str, str],
    earlier: FitSplit | None,
) -> FitSplit:
    """The present split, and what the weights learnt from before that is not in these shards."""
    present = {one.digest for one in recordings}
    before = earlier.recordings if earlier else []
    gone = [one for one in before if one.split in _TRAINED and one.digest not in present]
    return FitSplit(settings, [*_with_splits(recordings, splits), *gone])
