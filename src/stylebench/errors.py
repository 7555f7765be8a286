"""The exceptions that are shown to users without a traceback."""

import errno

# The allocators', CUDA's and the image decoders' words, and those of cuDNN and cuBLAS.
NO_MEMORY = ("out of memory", "allocate memory", "memory allocation", "bad_alloc", "alloc_failed")
# How a training's failure begins. For a grid's trial, that is a result.
DIVERGED = "The loss is not finite"


class StylebenchError(Exception):
    """A problem that the user can mend; the message says how."""


class Missing(StylebenchError):
    """An input that only the user can supply is not there."""


class Damaged(StylebenchError):
    """One of our own files can't be understood."""


class Interrupted(StylebenchError):
    """A training was told to stop, and has saved its progress."""

    WORDS = "Stopped at a checkpoint"


class OutOfMemory(StylebenchError):
    """A job that shared its GPU tries again with all of it."""


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    is_worded_so = any(words in str(error).lower() for words in NO_MEMORY)
    return is_worded_so and not isinstance(error, StylebenchError)
