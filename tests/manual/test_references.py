"""What the pages' prose points to exists: links, flags, names in the package, and files."""

import io
import pkgutil
import re
from contextlib import redirect_stdout, suppress
from functools import cache
from urllib.parse import urlsplit

import pytest
from lightning import Callback, LightningDataModule, LightningModule

from craftzoo.cli import commands
from craftzoo.cli.main import build_parser, main
from tests.manual.pages import MANUAL, PAGES, README, ROOT, Page
from tests.manual.parsers import parse
from tests.manual.public import public_objects, settings_of

FLAG = re.compile(r"(?<![\w-])--[a-z][\w.]*\w")
COMMANDS = [name for _, name, _ in pkgutil.iter_modules(commands.__path__)]
SECTIONS = {
    "--model": LightningModule,
    "--data": LightningDataModule,
    "--trainer.callbacks": Callback,
}


def flags_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                yield from flags_of(command)


@cache
def flags():
    """Those of every command and benchmark, but for the settings of classes."""
    with redirect_stdout(io.StringIO()) as training, suppress(SystemExit):
        main(["fit", "--trainer.help"])
    benchmarks = "".join(path.read_text() for path in ROOT.glob("benchmarks/**/*.py"))
    return {*flags_of(build_parser()), *FLAG.findall(training.getvalue() + benchmarks)}


@cache
def settings():
    """The flags that set an argument of a public model, datamodule or callback."""
    kinds = [thing for _, thing in public_objects() if isinstance(thing, type)]
    return {
        f"{section}.{name}"
        for section, base in SECTIONS.items()
        for kind in kinds
        if issubclass(kind, base)
        for name in ("help", *(action.dest for action in settings_of(kind)))
    }


def is_flag(flag):
    return flag in {*flags(), *settings(), "--trainer.help"}


def test_a_setting_is_a_flag_only_in_its_own_section():
    assert is_flag("--model.decay_to")
    assert not is_flag("--data.decay_to")


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_to_files_and_headings(page):
    def is_broken(link):
        target = (page.path.parent / link.path).resolve() if link.path else page.path
        return not target.exists() or (link.fragment and link.fragment not in Page(target).anchors)

    links = [urlsplit(link) for link in page.links]

    assert [link.geturl() for link in links if not link.scheme and is_broken(link)] == []


def test_the_site_has_every_page_and_no_more_than_24():
    listed = re.findall(r": (\w+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.M)

    assert sorted(listed) == sorted(page.path.name for page in MANUAL)
    assert len(listed) <= 24


def test_the_readme_leads_to_every_page():
    linked = {urlsplit(link).path for link in README.links}

    assert {str(page) for page in MANUAL} - linked <= {"docs/index.md"}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_names_in_the_prose_exist(page):
    for span in page.spans:
        words = span.split()
        if span.startswith("python -m benchmarks.") and not re.search(
            r"\b[A-Z_]{2,}\b|\.\.\.", span
        ):
            parse(words)
        elif words[:1] == ["craftzoo"] and len(words) > 1 and words[1].isalpha():
            assert words[1] in {*COMMANDS, "COMMAND"}, span
        elif name := re.match(r"craftzoo(\.\w+)+", span):
            pkgutil.resolve_name(name[0])
        elif re.fullmatch(r"\w+(/\w+)+\.py", span):
            assert (ROOT / span).exists() or (ROOT / "craftzoo" / span).exists(), span
        if re.match(r"--|craftzoo |(\w+ )+--", span) and words[0] not in ("pip", "pytest"):
            assert [flag for flag in FLAG.findall(span) if not is_flag(flag)] == [], span
