"""The four training commands: parse the arguments, do the work, and print the outcome."""

import signal
import sys

from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import SIGTERMException

from craftzoo.child_processes import is_started_rank
from craftzoo.training.arguments import Arguments
from craftzoo.training.fitting import FitResult, run_fit
from craftzoo.training.parsing import Parser
from craftzoo.training.scoring import run_scoring
from craftzoo.training.trainer_setup import plain_messages

TERMINATED = 128 + signal.SIGTERM


def run_command(command: str, description: str, argv: list[str]) -> int:
    try:
        with plain_messages():
            parser = Parser(command, description, Arguments.split(argv))
            if command == "fit":
                _print_fit(run_fit(parser))
            else:
                rank_zero_only(print)("Wrote {}, for {}".format(*run_scoring(parser)))
    except SIGTERMException:  # whose own exit status is 0
        if is_started_rank():
            return 0  # Any other status would have Lightning kill the first rank.
        print("Terminated. Run the same command again to resume.", file=sys.stderr)
        return TERMINATED
    return 0


@rank_zero_only
def _print_fit(result: FitResult) -> None:
    if result.checkpoint:
        state = "Trained to" if result.new_steps else "Already at"
        loss = f", val/loss {x:.5g}" if (x := result.metrics.get("val/loss")) is not None else ""
        print(f"{state} step {result.step}{loss}: {result.checkpoint}")
