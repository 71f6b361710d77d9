"""The README and the pages of docs/, as their blocks, code spans, links and anchors."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

from tests.paths import ROOT


@dataclass(frozen=True)
class Block:
    """A block of code. `file` is the last name with its suffix in the paragraph before it."""

    page: "Page"
    line: int
    language: str
    text: str
    file: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return self.path.relative_to(ROOT).as_posix()

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))

    @property
    def _inline(self):
        return [child for token in self._tokens for child in token.children or ()]

    @property
    def blocks(self):
        found = []
        for place, token in enumerate(self._tokens):
            if token.type in ("fence", "code_block"):
                language = "bash" if token.info == "sh" else token.info
                before = _spans(self._tokens[place - 2].children or ())
                suffix = "py" if language == "python" else language
                names = [s for s in before if re.fullmatch(rf"[\w./-]+\.{suffix}", s)]
                file = names[-1] if names else None
                found.append(Block(self, token.map[0] + 1, language, token.content, file))
        return found

    @property
    def spans(self):
        return _spans(self._inline)

    @property
    def links(self):
        tokens = [*self._tokens, *self._inline]
        html = "".join(token.content for token in tokens if token.type.startswith("html"))
        plain = [token.attrs.get("href") or token.attrs.get("src") for token in self._inline]
        return [*filter(None, plain), *re.findall(r'(?:href|src)="(.*?)"', html)]

    @property
    def anchors(self):
        """What GitHub calls the headings."""
        titles = [
            "".join(child.content for child in self._tokens[place + 1].children)
            for place, token in enumerate(self._tokens)
            if token.type == "heading_open"
        ]
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def _spans(tokens):
    return [token.content for token in tokens if token.type == "code_inline"]


README = Page(ROOT / "README.md")
MANUAL = [Page(path) for path in sorted(ROOT.glob("docs/*.md"))]
PAGES = [README, Page(ROOT / "CONTRIBUTING.md"), *MANUAL]
