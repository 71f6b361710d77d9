"""How well a MineCLIP's captions find the clips of their events, in recordings it has not seen.

    python -m benchmarks.retrieval SHARDS --checkpoint MINECLIP [--prior PRIOR]

The clip that ends at every frame is ranked by the event's plain words. If the event occurs R times,
precision is the share of the first R clips that end in it, and chance is R over all the clips.
`alike` is the mean cosine between the embeddings of its clips and their own mean. With a prior,
`goal` is the cosine between that mean and the goal that the words give.
"""

import argparse
from collections import defaultdict

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

import craftzoo
from craftzoo.datamodules import Shards
from craftzoo.inference.embedding import embed_clips
from craftzoo.segmentation.words.captions import plain_words


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards")
    parser.add_argument("--checkpoint", required=True)
    parser.add_argument("--prior")
    parser.add_argument("--least", type=int, default=20, help="skip events with fewer clips")
    args = parser.parse_args()
    model, shards = craftzoo.load(args.checkpoint), Shards(args.shards)
    prior = craftzoo.load(args.prior) if args.prior else None

    parts, places, start = [], defaultdict(list), 0
    for episode in map(shards.read, shards.names):
        parts.append(embed_clips(model, episode, 128))
        for step, events in episode.events.items():
            for event in events:
                places[event].append(start + step)
        start += len(episode)
    clips = torch.from_numpy(np.concatenate(parts))

    print(f"{len(clips):,} clips of {len(parts)} recordings")
    print(f"{'caption':<22} clips  precision  chance   alike{'    goal' if prior else ''}")
    rows = []
    for event, found in sorted(places.items()):
        if len(found) < args.least:
            continue
        text = model.encode_text(plain_words(event))
        best = model.score(clips, text)[:, 0].topk(len(found)).indices
        mean = clips[found].mean(dim=0, keepdim=True)
        values = [np.isin(best, found).mean(), len(found) / len(clips)]
        values.append(cosine_similarity(clips[found], mean).mean())
        if prior:
            values.append(cosine_similarity(prior.sample(text, deterministic=True), mean))
        rows.append([float(value) for value in values])
        _print_row(plain_words(event), len(found), rows[-1])
    if rows:
        _print_row("mean", "", np.mean(rows, axis=0).tolist())


def _print_row(name: str, count: object, values: list[float]) -> None:
    print(f"{name:<22}{count:>6}   " + "".join(f"{value:8.3f}" for value in values))


if __name__ == "__main__":
    main()
