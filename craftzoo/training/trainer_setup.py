"""What fitting and scoring both do around Lightning's Trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning import LightningDataModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException

from craftzoo.datamodules.base import ShardDataModule
from craftzoo.errors import InputError
from craftzoo.io.urls import without_secrets
from craftzoo.training.launch import explaining_gloo
from craftzoo.zoo.model import Model

_CHATTER = ("Tip: ", "TPU available", "Detected KeyboardInterrupt")
_NOISE = (".*LeafSpec", r"Found \d+ module", ".*logging interval", "Total length of `list`")


def check_before_launch(
    trainer: Trainer, model: Model, data: LightningDataModule, stage: str
) -> None:
    """Refuse unsuitable data once, rather than in every rank that Lightning is about to start."""
    if isinstance(data, ShardDataModule) and trainer.world_size > 1 and trainer.is_global_zero:
        trainer.strategy.connect(model)
        data.trainer = trainer
        data.setup(stage)


def end_on_sigterm(*_: object) -> None:
    """Lightning postpones the signal until a training step ends, which scoring never has."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Hide Lightning's tips and needless warnings, and turn its refusals into `InputError`."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return not any(text in record.getMessage() for text in _CHATTER)

    log = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    log.addFilter(is_wanted)
    try:
        with warnings.catch_warnings(), explaining_gloo():
            for message in _NOISE:
                warnings.filterwarnings("ignore", message)
            yield
    except InputError as error:  # The parser quotes the command line.
        error.args = without_secrets(error.args)
        raise
    except (MisconfigurationException, ValueError) as error:
        if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
            raise
        raise InputError(f"The trainer's settings cannot be used: {error}") from error
    finally:
        log.removeFilter(is_wanted)
