"""The one exception that stands for bad input."""

__all__ = ["InputError"]


class InputError(ValueError):
    """A file or setting that cannot be used.

    The message names the file, the cause and the way out. The command line prints it without a
    traceback, and a job over a corpus records it against the one recording and carries on.
    """
