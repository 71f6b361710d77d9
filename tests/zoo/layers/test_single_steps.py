import pytest
import torch

from craftzoo.zoo.layers.linear import scaled_linear
from craftzoo.zoo.layers.transformer_xl import TransformerXL

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def transformer(window=6):
    torch.manual_seed(0)
    return TransformerXL(width=8, heads=2, blocks=2, window=window)


def stepped(model, x, first=None, memory=None):
    outputs, memories = [], []
    for t in range(x.shape[1]):
        output, memory = model(x[:, [t]], None if first is None else first[:, [t]], memory)
        outputs.append(output)
        memories.append(memory)
    return torch.cat(outputs, dim=1), memories


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("window", [1, 6])
@torch.no_grad()
def test_steps_equal_the_whole_sequence_and_seldom_move_the_past(window, device):
    model, x = transformer(window).to(device), torch.randn(3, 70, 8, device=device)
    first = torch.rand(3, 70, device=device) < 0.05

    outputs, memories = stepped(model, x, first)

    torch.testing.assert_close(outputs, model(x, first)[0], atol=1e-4, rtol=0)
    assert len({memory.past[0].untyped_storage().data_ptr() for memory in memories}) == 3


@torch.no_grad()
def test_two_futures_of_one_memory_do_not_disturb_each_other():
    model, past, futures = transformer(), torch.randn(3, 9, 8), torch.randn(2, 3, 4, 8)
    memories = [stepped(model, past)[1][-1]] * 2

    for t in range(4):
        for place, future in enumerate(futures):
            output, memories[place] = model(future[:, [t]], None, memories[place])
            expected = model(torch.cat([past, future[:, : t + 1]], dim=1))[0][:, -1:]
            torch.testing.assert_close(output, expected, atol=1e-4, rtol=0)


def test_memory_passes_between_inference_and_training():
    model, x, memory = transformer(), torch.randn(3, 4, 8), None

    for t, mode in enumerate([torch.inference_mode, torch.no_grad, torch.enable_grad]):
        with mode():
            output, memory = model(x[:, [t]], None, memory)
    with torch.no_grad():
        last, _ = model(x[:, [3]], None, memory)
    output.square().sum().backward()

    torch.testing.assert_close(last, model(x)[0][:, -1:], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("outputs", "bias"), [(1024, True), (1024, False), (1025, True)])
@torch.no_grad()
def test_one_row_shared_among_threads_is_that_row_of_a_batch(outputs, bias, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 6)
    layer, x = scaled_linear(512, outputs, 1.0, bias=bias), torch.randn(2, 1, 512)
    for weight in layer.parameters():
        weight.normal_(std=0.05)

    torch.testing.assert_close(layer(x[:1]), layer(x)[:1])
