"""The page in headless Chromium."""

import csv
import json

import pytest

from craftzoo import read
from craftzoo.segmentation.table import read_table
from tests.browser import chromium
from tests.reaching import reaches

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = '=1+1 <img src=x id=planted onerror="document.title=1"> --> &'
RED = """() => {
    const screen = document.getElementById("screen");
    return screen.getContext("2d").getImageData(screen.width / 2, screen.height / 2, 1, 1).data[0];
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a recording's page, which must raise no error and ask nothing of another host."""
    context, problems = browser.new_context(viewport={"width": 1280, "height": 760}), []

    def open_page(address, file):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda one: one.url.startswith(address) or problems.append(one.url))
        page.goto(address)
        choose(page, file)
        return page

    yield open_page
    context.close()
    assert problems == []


def choose(page, file):
    page.locator("#recordings button", has_text=file).click()
    expect(page.locator("#file")).to_have_text(file)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def name(page, text):
    press(page, "n")
    page.keyboard.insert_text(text)
    press(page, "Enter")
    expect(page.locator("#name")).not_to_be_focused()


def settle(page):
    """Wait for every key so far to take effect. On the way, the page shows other frames."""
    page.evaluate("import('./store.js').then(({ inTurn }) => inTurn(() => {}))")


def shown(page, frame):
    """The number of the frame whose pixels are on the screen, once the playhead is at `frame`."""
    settle(page)
    expect(page.locator("#screen")).to_have_attribute("data-frame", str(frame))
    return round(page.evaluate(RED) / 4)


def saved(page, run, file):
    settle(page)
    return [(s.first, s.last, s.label) for s in read_table(run)[file]]


def download(page, link):
    press(page, "e")
    with page.expect_download() as started:
        page.click(link)
    press(page, "Escape")
    return started.value.path().read_text()


def test_the_frame_at_a_cut_is_that_frame_at_a_varying_rate(run_of, serve, visit):
    page = visit(serve(run_of("videos")), "varying.mp4")

    press(page, "ArrowDown")
    assert shown(page, 20) == 20
    press(page, "ArrowDown")
    assert shown(page, 40) == 40
    expect(page.locator("#position")).to_contain_text("4.50 s")
    press(page, "ArrowLeft")
    assert shown(page, 39) == 39
    press(page, "]", "Space")
    assert shown(page, 59) == 59


def test_a_loop_stays_in_its_segment(run_of, serve, visit):
    page = visit(serve(run_of("videos")), "even.mp4")
    press(page, "ArrowDown", "]", "]")
    shown(page, 20)

    press(page, "l")
    seen = page.evaluate("""async () => {
        const { dataset } = document.getElementById("screen");
        const seen = [20];
        while (seen.length < 2 || seen.at(-1) > seen.at(-2)) {
            await new Promise(requestAnimationFrame);
            if (dataset.frame != seen.at(-1)) seen.push(Number(dataset.frame));
        }
        return seen;
    }""")

    assert 20 <= min(seen) < max(seen) < 40


def test_corrections_by_keyboard_and_mouse_are_saved_undone_and_exported(run_of, serve, visit):
    page = visit(serve(run := run_of("videos")), "varying.mp4")

    press(page, "ArrowDown", ".", ".", ",", ".")
    assert shown(page, 22) == 22
    name(page, MARKUP)
    box = page.locator("#tracks").bounding_box()
    left, step = box["x"] + 96, (box["width"] - 96) / 60
    page.mouse.move(left + 40 * step, box["y"] + 35)
    page.mouse.down()
    page.mouse.move(left + 45 * step, box["y"] + 35)
    page.mouse.up()
    assert saved(page, run, "varying.mp4") == [(0, 21, None), (22, 44, MARKUP), (45, 59, None)]
    press(page, "Shift+ArrowRight", "s", "d")
    assert saved(page, run, "varying.mp4")[2:] == [(45, 54, None)]
    page.reload()
    expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator("#file")).to_have_text("varying.mp4")
    press(page, "z", "z", "y")
    assert saved(page, run, "varying.mp4")[2:] == [(45, 54, None), (55, 59, None)]

    rows = list(csv.reader(download(page, "#export-csv").splitlines()))
    subtitles = download(page, "#export-vtt")
    assert ["varying.mp4", "22", "44", "4.05", "4.625", f"'{MARKUP}"] in rows
    assert "00:00:04.050 --> 00:00:04.625\n=1+1 &lt;img" in subtitles
    assert subtitles.count("-->") == 4
    press(page, "e")
    page.click("#export-clips")
    expect(page.locator("#notice")).to_contain_text("Wrote 7 clips", timeout=60_000)
    (clip,) = (run / "exported-clips").glob("1_1_img*/*-000022-000044.mp4")
    assert [round(frame[0, 0, 0] / 4) for frame in read(clip).frames][::11] == [22, 33, 44]
    press(page, "g")
    expect(page.locator("#skill-list")).to_contain_text(MARKUP)
    assert page.locator("#planted").count() == 0


def test_a_second_tab_overwrites_nothing(run_of, serve, visit):
    address = serve(run := run_of("videos"))
    one, other = (visit(address, "even.mp4") for _ in range(2))
    other.route("**/api/status*", lambda route: route.fulfill(json={"job": {}, "revision": old}))
    old = other.evaluate("import('./store.js').then(({ store }) => store.run.revision)")

    name(one, "mine")
    saved(one, run, "even.mp4")
    press(other, "d")

    expect(other.locator("#notice")).to_contain_text("changed elsewhere")
    expect(other.locator("#name")).to_have_value("mine")
    assert saved(other, run, "even.mp4")[0] == (0, 19, "mine")


def test_names_land_on_their_segments_when_the_server_is_slow(run_of, serve, visit):
    page = visit(serve(run := run_of("videos")), "even.mp4")
    page.evaluate("""import("./store.js").then(({ inTurn }) => {
        inTurn(() => new Promise((resolve) => { window.answer = resolve; }));
    })""")

    for text in "abc":
        name(page, text)
        press(page, "ArrowDown")
    page.evaluate("window.answer()")

    assert [label for *_, label in saved(page, run, "even.mp4")] == ["a", "b", "c"]


def test_leaving_the_name_box_saves_only_what_was_typed_and_keeps_the_click(run_of, serve, visit):
    address = serve(run := run_of("videos"))
    one, other = (visit(address, "even.mp4") for _ in range(2))
    press(one, "n")
    name(other, "newer")
    saved(other, run, "even.mp4")
    one.evaluate("import('./store.js').then(({ inTurn, reload }) => inTurn(reload))")

    press(one, "Enter")
    expect(one.locator("#name")).to_have_value("newer")
    assert saved(one, run, "even.mp4")[0] == (0, 19, "newer")
    press(one, "n", "x")
    one.locator("#recordings button", has_text="varying.mp4").click(delay=300)

    expect(one.locator("#file")).to_have_text("varying.mp4")
    assert saved(one, run, "even.mp4")[0] == (0, 19, "x")


def test_teaching_names_the_other_tables_and_the_gallery_renames_them(run_of, serve, visit):
    page = visit(serve(run := run_of("takes")), "take0.csv")
    press(page, "t")
    expect(page.locator("#notice")).to_contain_text("mark it as reviewed")
    for segment in reaches(0)[1]:
        name(page, segment.label)
        press(page, "ArrowDown")
        saved(page, run, "take0.csv")
    press(page, "r")
    marked = saved(page, run, "take0.csv")

    press(page, "t")

    expect(page.locator("#notice")).to_contain_text("Leave-one-out F1", timeout=120_000)
    truth = [segment.label for segment in reaches(1)[1]]
    assert [label for *_, label in saved(page, run, "take1.csv")] == truth
    assert saved(page, run, "take0.csv") == marked
    press(page, "z")
    assert {label for *_, label in saved(page, run, "take1.csv")} == {None}
    press(page, "y", "g")
    page.locator("#skill-list button", has_text="left").click()
    page.fill("#new-name", "up")
    press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("Merged")
    assert {label for *_, label in saved(page, run, "take1.csv")} == {"up", "right"}
    page.wait_for_function("() => document.querySelector('#gallery img').naturalWidth > 0")
    page.locator("#gallery input").first.fill("odd one")
    press(page, "Enter")
    page.locator("#skill-list button", has_text="odd one").click()
    expect(page.locator("#gallery figure")).to_have_count(1)
    page.locator("#gallery button").click()
    expect(page.locator("#name")).to_have_value("odd one")
    assert "odd one" in download(page, "#export-csv")


def test_a_missing_recording_says_so_and_the_others_play(made, run_of, serve, visit):
    run = run_of("videos")
    (run / "summary.json").write_text(json.dumps({}))

    page = visit(serve(run, recordings=[made / "videos" / "even.mp4"]), "varying.mp4")

    expect(page.locator("#stage-note")).to_contain_text("varying.mp4 is not in")
    choose(page, "even.mp4")
    press(page, "ArrowRight")
    assert shown(page, 1) == 1
