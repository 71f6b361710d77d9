"""The split of a fit as its checkpoints keep it, so that no trained recording is ever scored."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.datamodules.manifest import MANIFEST_NAME, Entry
from craftzoo.datamodules.shards import REQUESTS, Shards, block_checksums
from craftzoo.datamodules.splits import group_names, named_group, split_groups
from craftzoo.datamodules.store import Store
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting
from craftzoo.io.files import digest

EXCLUDED = "excluded"
"""The split of a recording that would be held out, had the weights not already learnt from it."""

_PRECEDENCE = ("train", EXCLUDED, "val", "test")
_TRAINED = _PRECEDENCE[:2]
_HASHED = "group:"
_MOST_TRIES = 256

Job = Literal["start", "resume", "score"]
"""What is done with a fit's weights: start a new fit from them, resume theirs, or score them."""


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
        fractions: Its `val_fraction` and `test_fraction`, if `craftzoo fit` kept them.
        manifest: The key of its shards' manifest, if `craftzoo fit` kept it.
    """

    fractions: tuple[float, float] | None
    manifest: str | None

    def names(self, root: str | Path, shards: Shards) -> list[str] | None:
        """The recordings that the fit had, if `shards` are its own, perhaps grown since.

        They are the oldest files, or the first names, whose manifest would have the stored key.
        """
        text = Store(root).read(MANIFEST_NAME)
        if self.manifest in (None, digest(text)):
            return shards.names if self.manifest else None
        lines = text.split(b"\n")
        rows = dict(zip(shards.names, (line.rstrip(b",") for line in lines[1:-2]), strict=False))
        files = {name: Path(shards.root, shards.entries[name].shard) for name in rows}
        times = {name: path.stat().st_mtime if path.exists() else 0 for name, path in files.items()}
        for order in (sorted(rows, key=times.__getitem__), list(rows)):
            pauses = np.diff([times[name] for name in order])
            for end in np.argsort(-pauses, kind="stable")[:_MOST_TRIES] + 1:
                body = b",\n".join(rows[name] for name in sorted(order[:end]))
                if digest(b"\n".join([lines[0], body, *lines[-2:]])) == self.manifest:
                    return order[:end]
        return None

    def restore(
        self, root: str | Path, shards: Shards, settings: SplitSettings, job: Job
    ) -> FitSplit | None:
        """The split that the fit made, or would have made, of `shards`."""
        fractions, names = self.fractions or settings[:2], self.names(root, shards)
        if names is None and self.manifest and job == "score":
            rank_zero_warn(
                f"{shards.root}: these are not the shards of the checkpoint's fit, and it does not "
                "list its recordings. Make sure that it was not trained on those scored here."
            )
        if names is None and (job == "start" or (job == "score" and 1 in settings[:2])):
            return None  # The shards are taken to be new to the model.
        had = set(names or shards.names)
        recordings = [one for one in _describe(shards, None) if one.name in had]
        lend = job == "resume" or bool(names) or not self.manifest  # Other shards had other loans.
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
    if not isinstance(fit := read_split(stored), FitSplit):
        return stored
    group_by = fit.settings.group_by
    hashed = [one._replace(name=_group_key(one.name, group_by)) for one in fit.recordings]
    return FitSplit(fit.settings, hashed).to_plain()


def has_only_grown(stored: Any, root: str | Path) -> bool:
    """Whether the shards at `root` still have the recordings by which a fit is scored."""
    fit, shards = read_split(stored), Shards(root)
    if not isinstance(fit, FitSplit):
        return fit is not None and fit.names(root, shards) is not None
    present = {entry.digest for entry in shards.entries.values()}
    held_out = {one.digest for one in fit.recordings if one.split not in _TRAINED}
    return held_out <= present and any(one.digest in present for one in fit.recordings)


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
        (group, one.split) for one in fit.recordings if (group := _group_key(one.name, group_by))
    )
    members = {name: by_name.get(_group_key(name, group_by)) for name in groups} | known
    by_group = _first_splits((groups[name], split) for name, split in members.items() if split)
    known = {name: by_group[group] for name, group in groups.items() if group in by_group} | known
    splits = split_groups(groups, *settings[:2], lend=not known) | known
    return Division(splits, known, _recorded(settings, recordings, splits, fit))


def _group_key(name: str, group_by: str | None) -> str:
    """A hash of the recording's named group, or "" if it has none. An export keeps only this."""
    if name.startswith(_HASHED):
        return name
    return _HASHED + digest(group) if (group := named_group(name, group_by)) else ""


def _with_actions(shards: Shards) -> list[Entry]:
    return [entry for entry in shards.entries.values() if entry.action_space]


def _describe(shards: Shards, fit: FitSplit | None) -> list[Recording]:
    """The recordings, without splits. It reads the index of each that `fit` does not list."""
    listed = {one.digest: one for one in fit.recordings} if fit else {}

    def describe(entry: Entry) -> Recording:
        if entry.digest in listed:
            return listed[entry.digest]._replace(name=entry.name)
        episode = shards.read(entry.name)
        actions = digest(entry.name, *(head.tobytes() for head in episode.actions.values()))
        return Recording(entry.name, entry.digest, digest(block_checksums(episode)), actions, "")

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
