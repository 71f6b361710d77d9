"""Training configs, pipelines and tasks as people type and save them."""

from pathlib import Path

import pytest

from craftzoo import InputError
from craftzoo.cli.main import main
from craftzoo.io.config_files import find_config
from craftzoo.stages.plan import read_plan
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.worlds.tasks import load_task

TEXTS = {
    "fit": find_config("vpt/small", "model").read_text(),
    "run": """\
values:
  rates: [1e-4, 3.0e-4, '0.10']
  episodes: 1e3
stages:
  data: record crafter --episodes {episodes} --out {here}
  for rate in rates:
    model: fit --model.learning_rate {rate} --data.root {data}
""",
    "task": find_config("tasks/crafter/collect_wood", "event").read_text(),
}
SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "markers and spaces": lambda text: f"---\n{text}\n...".replace("\n", "  \n").encode(),
}


def parsed(path, *flags):
    return Parser("fit", "", Arguments.split([f"--config={path}", "--data.root=data", *flags]))


@pytest.fixture
def read(tmp_path):
    def read(kind, content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if kind == "fit":
            return parsed(path).settings()
        return read_plan(path, Path("o"), {}) if kind == "run" else load_task(path)

    return read


@pytest.mark.parametrize("kind", TEXTS)
def test_however_it_was_saved_it_reads_the_same(kind, read):
    clean = read(kind, TEXTS[kind])

    for name, save in SAVED.items():
        assert read(kind, save(f"# café\n{TEXTS[kind]}")) == clean, name


@pytest.mark.parametrize("kind", TEXTS)
def test_what_is_ambiguous_is_refused_with_its_line(kind, read):
    text = TEXTS[kind]
    first = next(line for line in text.splitlines() if line[0] != "#")

    with pytest.raises(InputError, match=r"mine\.yaml: .*line \d+: it has a tab"):
        read(kind, text.replace("\n  ", "\n\t"))
    with pytest.raises(InputError, match=r"mine\.yaml: .*is given twice, on lines"):
        read(kind, f"{text}{first}\n")
    with pytest.raises(InputError, match=r"mine\.yaml: .*save it as UTF-8"):
        read(kind, f"# café\n{text}".encode("cp1252"))


def test_a_config_takes_powers_of_ten_and_keeps_text_as_text(read):
    text = TEXTS["fit"].replace("1.0e-3", "1e-4").replace("300", "1e4")

    settings = read("fit", f"{text}  max_time: 10:12:00:00\n  default_root_dir: 2024-05-01\n")

    assert settings["model"]["init_args"]["learning_rate"] == 1e-4
    keys = ("max_steps", "max_time", "default_root_dir")
    assert [settings["trainer"][key] for key in keys] == [10_000, "10:12:00:00", "2024-05-01"]


def test_a_section_may_be_a_file_beside_the_config(read, tmp_path):
    (tmp_path / "trainer.yaml").write_text("max_steps: 7\n")
    text = TEXTS["fit"].partition("trainer:")[0] + "trainer: trainer.yaml\n"

    assert read("fit", text)["trainer"]["max_steps"] == 7


def test_a_trainer_whose_lines_are_all_comments_has_the_defaults(read):
    text = TEXTS["fit"].partition("trainer:")[0] + "trainer:\n  # max_steps: 7\n"

    assert read("fit", text)["trainer"]["max_steps"] == -1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\ntrainer:", "\ntrainer: 3\nrest:", "`trainer` must be followed by lines"),
        ("\ntrainer:", "\nmax_epochs: 3\ntrainer:", "Did you mean 'trainer.max_epochs'"),
        ("max_steps: 300", "max_steps: many", "trainer.max_steps: Expected a whole number"),
        ("max_steps: 300", "precision: 17", r"precision: Expected one of \[64.*bf16-mixed"),
        ("max_steps: 300", "callbacks: [{gap: 3}]", "'gap' is given, but no `class_path`"),
        ("craftzoo.zoo.vpt.VPT", "GROT", "Did you mean 'craftzoo.zoo.groot.GROOT'"),
    ],
)
def test_a_config_of_the_wrong_shape_gets_one_plain_sentence(old, new, message, read):
    with pytest.raises(InputError, match=message):
        read("fit", TEXTS["fit"].replace(old, new))


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("fit", "trainer", "traner"),
        ("fit", "max_steps", "max_step"),
        ("fit", "width", "widht"),
        ("fit", "learning_rate", "learning-rate"),
        ("fit", "batch_size", "batchsize"),
        ("fit", "init_args", "init_arg"),
        ("fit", "class_path", "classpath"),
        ("run", "values", "vaules"),
        ("run", "stages", "stage"),
        ("run", "{episodes}", "{epsiodes}"),
        ("run", "rates:\n", "rate:\n"),
        ("task", "steps", "stpes"),
        ("task", "collect_wood", "colect_wood"),
    ],
)
def test_a_misspelling_gets_its_file_and_the_nearest_right_name(kind, right, wrong, read):
    name = right.strip("{}:\n")

    with pytest.raises(InputError, match=rf"mine\.yaml.*Did you mean '?{name}'?\?"):
        read(kind, TEXTS[kind].replace(right, wrong))


@pytest.mark.parametrize(
    ("flags", "meant"),
    [
        ("--model.widht=3", "width"),
        ("--trainer.max-steps 3", "--trainer.max_steps"),
        ("--batch_size 3", "--data.batch_size"),
        ("--model craftzoo.zoo.vpt.Vpt", "craftzoo.zoo.vpt.VPT"),
        ("--data craftzoo.data.WindowDataModule", "craftzoo.datamodules.WindowDataModule"),
        ("--config vpt/smal", "vpt/small"),
        (
            "--trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries "
            "--trainer.callbacks.mean_lenght 8",
            "mean_length",
        ),
    ],
)
def test_a_misspelt_flag_of_fit_gets_the_nearest_right_one(flags, meant):
    with pytest.raises(InputError, match=rf"Did you mean '{meant}'\?"):
        parsed("vpt/small", *flags.split())


def test_a_misspelt_setting_of_a_part_gets_the_nearest_right_one():
    with pytest.raises(InputError, match="Did you mean 'features'"):
        parsed("vpt/small", "--model.encoder={kind: patch, featurs: 8}").build_parts()


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("segmnet", "segment"),
        ("segment a.mp4 --mean-length 8", "--mean_length"),
        ("pack a.mp4 --otu=data", "--out"),
    ],
)
def test_a_misspelt_command_or_flag_gets_the_nearest_right_one(line, meant, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())

    assert f"Did you mean {meant}?" in capsys.readouterr().err
