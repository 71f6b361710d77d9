"""The gallery and the reports in headless Chromium, with markup in users' names."""

from urllib.parse import urlparse

import pytest

from craftzoo.cli.main import main
from tests import synthetic
from tests.browser import chromium

FILE = '"><img src=x onerror="document.title=1" id=planted>{{7*7}}.mp4'
EVENT = "mine_block:</script></option><b id=planted>'ore\"</b><script>document.title=1</script>"
WOOD = "mine_block:oak_log"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def out(browser, tmp_path_factory):
    """Two recordings of 45 frames, cut into 10, 10, 10, 10 and 5. Three segments have an event."""
    out = tmp_path_factory.mktemp("pages")
    synthetic.write_recording(out / "play" / FILE, 45, events={4: EVENT, 24: WOOD})
    synthetic.write_recording(out / "play/plain.mp4", 45, seed=1, events={14: WOOD})
    for line in (
        "segment {0}/play --method fixed --mean_length 10 --out {0}/segments",
        "score {0}/segments --truth {0}/segments --out {0}/score",
        "skills build {0}/play --table {0}/segments --backbone pixels --by events "
        "--out {0}/library",
        "skills like {0}/library plain.mp4 --count 10 --out {0}/like",
    ):
        assert main([word.format(out) for word in line.split()]) == 0
    return out


@pytest.fixture
def visit(browser, out):
    """Opens a page, which must then raise no error and ask for nothing but itself."""
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))

    def open_page(name):
        address = (out / name / "report.html").as_uri()
        page.on(
            "request",
            lambda r: (
                r.url == address or urlparse(r.url).scheme == "data" or problems.append(r.url)
            ),
        )
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert problems == []


def shown(page):
    """The captions of the clips on view, in the order on the screen."""
    return page.locator("#clips figure:visible").evaluate_all(
        """clips => clips.sort((a, b) => a.offsetTop - b.offsetTop || a.offsetLeft - b.offsetLeft)
            .map(clip => clip.textContent)"""
    )


@pytest.mark.parametrize("name", ["segments", "library", "like", "score"])
def test_names_stay_text_and_every_picture_decodes(name, visit):
    page = visit(name)

    text = page.locator("main").text_content()
    assert FILE in text
    assert EVENT in text or name == "score"
    assert page.locator("#planted").count() == 0
    assert page.locator("script").count() == (name in ("library", "like"))
    assert page.title().endswith(" - craftzoo")
    widths = page.locator("img").evaluate_all(
        """images => Promise.all(images.map(async image => {
            image.loading = "eager";
            await image.decode();
            return image.naturalWidth;
        }))"""
    )
    assert min(widths) > 0


def test_the_gallery_is_searched_and_filtered(visit):
    page = visit("library")
    search, reset = page.get_by_label("Search"), page.get_by_text("Show all")
    assert len(shown(page)) == 10

    search.fill("OAK log")
    assert len(shown(page)) == 2
    search.fill("oak <img src=x")
    assert [FILE in text and WOOD in text for text in shown(page)] == [True]
    assert page.locator("output").text_content() == "1 of 10 clips"

    reset.click()
    page.get_by_label("Event").select_option(label=EVENT)
    assert [EVENT in text for text in shown(page)] == [True]
    page.get_by_label("Event").select_option(label="no event")
    assert len(shown(page)) == 7
    page.get_by_label("Most frames").fill("5")
    assert ["40\N{EN DASH}44" in text for text in shown(page)] == [True, True]

    page.locator("#skills").get_by_role("button", name="mine oak log").click()
    assert [WOOD in text for text in shown(page)] == [True, True]
    assert page.locator("#planted").count() == 0


def test_a_clip_plays_and_leads_to_its_like(visit):
    page = visit("library")
    last, caption = page.locator("#clips figure").last, shown(page)[-1]

    last.get_by_text("similar").click()

    assert shown(page)[0] == caption
    first = last.locator("img").screenshot()
    assert any(last.locator("img").screenshot() != first for _ in range(100))
