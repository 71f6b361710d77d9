"""Every block of the README and the manual, in order, in an empty folder for each page.

To write an example that these tests can follow, see CONTRIBUTING.md.
"""

import re

import pytest

from craftzoo.checkpoints import registry
from craftzoo.inference import backbone
from craftzoo.worlds.crafting.instructions import placing, to_text
from craftzoo.worlds.crafting.recipes import recipes_for
from craftzoo.zoo.mineclip.tokenizers import ClipTokenizer
from tests.agents.chat_server import chatting
from tests.io.downloads.host import serving
from tests.manual.pages import MANUAL, PAGES, README, Block
from tests.manual.readers import NOT_RUN, Runner, Skimmer
from tests.manual.stand_ins import Store, without_checksums


def answer(request):
    """As a language model would that knows the recipes, a sum, and half of a plan."""
    question = request["messages"][-1]["content"]
    if asked := re.fullmatch(r"How do I craft (\w+)\?", question):
        return to_text(placing(recipes_for(asked[1])[0].grid()))
    return "7" if "3 + 4" in question else "collect_wood 5\nplace_table 1\nplace_furnace 1"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with serving() as host:
        yield Store(tmp_path_factory.mktemp("stand_ins"), host)


@pytest.fixture
def runner(store, tmp_path, monkeypatch):
    published = without_checksums(registry.published())
    monkeypatch.setattr(registry, "published", lambda: published)
    # CLIP's vocabulary and the default backbone are downloads too.
    monkeypatch.setattr(ClipTokenizer, "split", lambda _, texts: [[*t.encode()] for t in texts])
    monkeypatch.setattr(backbone, "pretrained_encoder", lambda _: backbone.Thumbnails().eval())
    monkeypatch.setenv("CRAFTZOO_CACHE", str(store.folder / "cache"))
    monkeypatch.chdir(tmp_path)
    with chatting(answer) as chat:
        yield Runner(store, chat)


def test_every_example_parses_and_each_reason_for_not_running_one_is_used(
    subtests, tmp_path_factory, monkeypatch
):
    commands = []
    for page in PAGES:
        monkeypatch.chdir(tmp_path_factory.mktemp("page"))
        with subtests.test(str(page)):
            (reader := Skimmer()).read(page)
        commands += reader.commands

    assert [p for p in NOT_RUN if not any(re.match(p, command) for command in commands)] == []


@pytest.mark.slow
def test_the_readme_runs(runner):
    runner.read(README)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if page.blocks], ids=str)
def test_a_page_runs(runner, page):
    runner.read(page)


class OneBlock:
    path = README.path

    def __init__(self, language, text):
        self.blocks = [Block(self, 1, language, text, None)]


@pytest.mark.parametrize(
    ("language", "text", "right", "wrong"),
    [
        ("bash", "craftzoo segment a.mp4 --{} 9 --out cuts", "mean_length", "mean_lenght"),
        ("bash", "craftzoo segment a.mp4 --checkpoint {} --out cuts", "crafter-vpt", "crafter"),
        ("bash", "craftzoo fit --config vpt/small --data.root a --model.{} 2", "blocks", "depth"),
        ("bash", "craftzoo play minecraft/{} --out played", "sleep", "snore"),
        ("bash", "craftzoo run demo --set {}=2 --out demo", "episodes", "epochs"),
        ("bash", "srun craftzoo segment a.mp4 --{} 8 --out cuts", "devices", "gpus"),
        ("bash", "python -m benchmarks.worlds {}", "speed", "sped"),
        ("bash", "make {}", "demo", "dmeo"),
        ("bash", "{} list", "craftzoo", "craftzo"),
        ("python", "from craftzoo.datamodules import {}", "Shards", "Shard"),
        ("text", "{} list", "a", "craftzoo"),
        ("csv", "a,b\n{}\n", "1,2", "1"),
    ],
)
def test_a_slip_in_an_example_fails(language, text, right, wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Skimmer().read(OneBlock(language, text.format(right)))

    with pytest.raises((Exception, SystemExit)):
        Skimmer().read(OneBlock(language, text.format(wrong)))


@pytest.mark.parametrize("text", ["craftzoo pack nowhere --out shards", "ls nowhere"])
def test_an_example_that_parses_and_does_not_work_fails(runner, text):
    with pytest.raises(AssertionError):
        runner.read(OneBlock("bash", f"{text}\ncraftzoo list"))
