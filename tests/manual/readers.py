"""Two readers of a page: one checks its examples without running them, and one runs them."""

import ast
import csv
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import yaml

from craftzoo.cli.main import main
from tests.manual.parsers import commands_of_make, parse
from tests.manual.shell import FILE_TOOLS, run_script
from tests.manual.sizes import asks_for_ranks, smaller, smaller_python
from tests.manual.stand_ins import inputs_of

# Commands that are only parsed, and why. Every other command of every page is run.
NOT_RUN = {
    r"craftzoo (minecraft |play minecraft/)": "needs Java and the game",
    r"craftzoo review ": "serves until it is stopped",
    r"(srun|torchrun) ": "needs a cluster",
    r"craftzoo segment .*--(precision float16|compile)": "needs a GPU",
    r"craftzoo segment .*--precision bfloat16": "needs a CPU with bfloat16",
    r"craftzoo .*--language_model Qwen/": "downloads 15 GB",
    r"python -m benchmarks\.": "is a long benchmark",
    r"make test|pytest ": "runs tests, as this does",
    r"pip install \.": "is what tests/manual/test_install.py does",
}
_DATA = {
    "yaml": yaml.safe_load,
    "json": json.loads,
    "jsonl": lambda text: list(map(json.loads, text.splitlines())),
    "csv": lambda text: list(zip(*csv.reader(text.splitlines()), strict=True)),
}
_PROSE = ("text", "bibtex")
_COMMAND = re.compile(r"^(\$ |\w+=\S* )*(\S*/)?(craftzoo|make|pip|pytest|python) ", re.MULTILINE)


class Skimmer:
    """Saves a page's files, parses its commands, and does the imports of its Python."""

    tools = ()

    def __init__(self):
        self.commands = []
        self.module = ModuleType("example")

    def read(self, page):
        Path(".venv/bin").mkdir(parents=True, exist_ok=True)
        Path(".venv/bin/activate").touch()
        own = {Path(block.file).stem for block in page.blocks if block.file}
        sys.modules["example"] = self.module
        try:
            with patch.object(sys, "path", [*sys.path]):
                for block in page.blocks:
                    self._follow(block)
        finally:
            for name in {"example", *own}:
                if Path(f"{name}.py").exists() or name == "example":
                    sys.modules.pop(name, None)

    def _follow(self, block):
        print(f"\n==== {block}")
        text = self.localised(block.text)
        if block.language == "bash":
            assert run_script(text, self._execute, self.tools) == 0, (
                f"{block}: {self.commands[-1:]}"
            )
        elif block.language == "python":
            if block.file:
                Path(block.file).write_text(text)
            tree = self.chosen(ast.parse("\n" * block.line + text))
            exec(compile(tree, block.page.path, "exec"), vars(self.module))
        elif block.language in _DATA:
            _DATA[block.language](text)
            if block.file:
                Path(block.file).parent.mkdir(parents=True, exist_ok=True)
                Path(block.file).write_text(text)
        else:
            assert block.language in _PROSE, f"{block}: say what language the block is in."
            assert not _COMMAND.search(text), f"{block}: a command belongs in a bash block."

    def _execute(self, words):
        self.commands.append(shlex.join(words))
        print("$", self.commands[-1])
        return self.execute(words)

    def localised(self, text):
        return text

    def execute(self, words):
        parse(words)
        return 0

    def chosen(self, tree):
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        return tree


class Runner(Skimmer):
    """Runs it all at a small size, with stand-ins from `store` and our own `chat` server."""

    tools = FILE_TOOLS

    def __init__(self, store, chat):
        super().__init__()
        self.store, self.chat = store, chat

    def localised(self, text):
        return re.sub(r"http://localhost:\d+/v1", self.chat.url, text)

    def execute(self, words):
        if any(re.match(pattern, shlex.join(words)) for pattern in NOT_RUN):
            return super().execute(words)
        if words[0] == "make":
            return max(map(self.execute, commands_of_make(words[1:])))
        assert words[0] == "craftzoo", f"{words[0]} is neither run nor listed in NOT_RUN."
        return self.craftzoo(words[1:], ranks=2 if asks_for_ranks(words) else 1)

    def craftzoo(self, words, ranks=1):
        self.store.supply(inputs_of(words[1:]), self.craftzoo)
        words = smaller(words, ranks)
        if ranks > 1:  # Lightning starts the other rank by repeating this process's command line.
            return subprocess.run([sys.executable, "-m", "craftzoo", *words]).returncode
        with patch("craftzoo.stages.sequence.run_stage", lambda stage, *_: self.craftzoo(stage)):
            return main(words)

    def chosen(self, tree):
        constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        self.store.supply([text for text in constants if isinstance(text, str)], self.craftzoo)
        return smaller_python(tree)
