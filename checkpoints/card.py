"""The README.md of an exported model, with the metadata that the Hugging Face Hub reads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import yaml

from craftzoo.errors import InputError
from craftzoo.zoo.model import Model
from craftzoo.zoo.policy import Policy

CARD = "README.md"


@dataclass(frozen=True, kw_only=True)
class Card:
    """The parts of a model card that the model's author writes.

    Attributes:
        about: One line that says what the model is.
        commands: The commands that trained it, in order.
        scores: Each measure's value, as text with its unit and spread.
        notes: Markdown to end with, such as how the scores were measured, and the model's limits.
        license: One of the Hub's identifiers, such as `mit`.
    """

    about: str = ""
    commands: Sequence[str] = ()
    scores: Mapping[str, object] = field(default_factory=dict)
    notes: str = ""
    license: str | None = None

    def __post_init__(self) -> None:
        if self.license is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", self.license):
            raise InputError(
                f"{self.license!r} is not a licence as the Hub spells them. Give an identifier "
                "in lower case, such as mit, apache-2.0 or cc-by-4.0."
            )

    def summary(self, model: Model) -> str:
        return " ".join(self.about.split()) or f"{type(model).__name__}, exported by craftzoo."

    def text(self, model: Model, name: str, *, half: bool) -> str:
        space = getattr(getattr(model, "action_space", None), "name", None)
        metadata = {
            "library_name": "craftzoo",
            "license": self.license,
            "pipeline_tag": "reinforcement-learning" if isinstance(model, Policy) else None,
            "tags": [tag for tag in ("craftzoo", model.family, space) if tag],
        }
        header = yaml.safe_dump({key: value for key, value in metadata.items() if value})
        parameters = sum(parameter.numel() for parameter in model.parameters())
        own = f', model_class="{model.class_path}"' if "class" in model.header else ""
        parts = [
            f"---\n{header}---",
            f"# {name}",
            self.summary(model),
            "```python\nimport craftzoo\n\n"
            f'model = craftzoo.load("{name}"{own})  # or its path, or its Hub id\n```',
            f"{type(model).__name__} with {parameters:,} parameters"
            f"{', stored as float16' * half}. Its settings are in `config.json`.",
        ]
        if self.commands:
            parts += ["## Training", "\n".join(["```sh", *self.commands, "```"])]
        if self.scores:
            rows = [f"| {_cell(key)} | {_cell(value)} |" for key, value in self.scores.items()]
            parts += ["## Scores", "\n".join(["| Measure | Value |", "|---|---|", *rows])]
        return "\n\n".join([*parts, self.notes.strip()]).strip() + "\n"


def _cell(value: object) -> str:
    return " ".join(str(value).split()).replace("|", r"\|")
