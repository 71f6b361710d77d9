import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.zoo.crafting.episodic import EpisodicEncoder
from craftzoo.zoo.crafting.equivariant import EquivariantEncoder
from craftzoo.zoo.layers.strided import StridedTransformerXL

IDS = 12


def padded(ids, padding=0):
    return torch.tensor([[*ids, *[padding] * (10 - len(ids))]])


@pytest.mark.parametrize(("count", "padding"), [(24, 0), (47, 46)], ids=["items", "slots"])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(data=st.data())
def test_permuting_the_ids_permutes_the_equivariant_maps_output(count, padding, data):
    torch.manual_seed(0)
    encoder, real = EquivariantEncoder(count, padding, 5), [n for n in range(count) if n != padding]
    ids = padded(data.draw(st.lists(st.sampled_from(real), min_size=1, max_size=10)), padding)
    permutation = torch.arange(count)
    permutation[real] = torch.tensor(data.draw(st.permutations(real)))

    before, after = encoder.equivariant_map(ids), encoder.equivariant_map(permutation[ids])

    torch.testing.assert_close(after[:, permutation], before)
    assert set(before[0].any(dim=1).nonzero()[:, 0].tolist()) == set(ids[0].tolist()) - {padding}


def test_the_equivariant_map_knows_the_order_of_the_list():
    encoder = EquivariantEncoder(IDS, 0, 5)

    assert not torch.allclose(encoder(padded([3, 4])), encoder(padded([4, 3])))


def test_each_training_episode_reassigns_the_ids_and_its_support_says_how():
    torch.manual_seed(0)
    encoder, episodes = EpisodicEncoder(IDS, 0, 8).train(), []
    encoder.answer = lambda *episode: episodes.append(episode)
    ids = padded([3, 4, 3]).expand(20, -1)

    encoder(ids)

    ((query, support),) = episodes
    assert len(support.unique(dim=0)) == 20
    assert support.sort().values.equal(torch.arange(IDS).expand(20, -1))
    assert support.argsort().gather(1, query).equal(ids)


def test_the_support_decides_what_a_word_means():
    torch.manual_seed(0)
    encoder, swapped = EpisodicEncoder(IDS, 0, 256).eval(), torch.arange(IDS)[None]
    swapped[0, [3, 7]] = swapped[0, [7, 3]]

    told = encoder.answer(padded([3, 4]), swapped)

    torch.testing.assert_close(told, encoder(padded([7, 4])), atol=1e-2, rtol=0)
    assert (told - encoder(padded([3, 4]))).abs().max() > 1


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(2, 4), st.integers(0, 12))
def test_a_strided_memory_plays_as_it_trains(stride, start):
    torch.manual_seed(0)
    model = StridedTransformerXL(stride=stride, width=8, heads=2, blocks=2, window=3)
    x, first = torch.randn(2, 24, 8), torch.zeros(2, 24, dtype=torch.bool)
    first[:, start] = True

    played, _ = model(x, first)

    for offset in range(start, start + stride):
        trained, _ = model.spaced(x[:, offset::stride], None)
        torch.testing.assert_close(played[:, offset::stride], trained, atol=1e-4, rtol=0)
