"""The one exception that is shown to users without a traceback."""


class StylebenchError(Exception):
    """A problem that the user can mend; the message says how."""
