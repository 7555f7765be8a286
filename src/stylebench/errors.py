"""The exceptions that are shown to users without a traceback."""


class StylebenchError(Exception):
    """A problem that the user can mend; the message says how."""


class Interrupted(StylebenchError):
    """A training was told to stop, and has saved its progress."""


class OutOfMemory(StylebenchError):
    """A job that shared its GPU tries again with all of it."""
