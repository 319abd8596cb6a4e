"""The error that users are meant to read."""


class DialogrankError(Exception):
    """A problem with the user's input, settings or files. The message names the cause and, if it can, the fix."""
