"""Checks that the store's file system has locks that end with their process."""

import fcntl
from tempfile import TemporaryFile

from stylebench.errors import StylebenchError
from stylebench.store.layout import STORE


def refuse_a_store_without_locks() -> None:
    """There filelock would use marker files, which outlive a killed job and block the next."""
    folder = next(folder for folder in (STORE, *STORE.parents) if folder.is_dir())
    try:
        with TemporaryFile(dir=folder) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        raise StylebenchError(
            f"No file can be locked in {folder.resolve()} ({error.strerror}), so two jobs could "
            f"write the same result. Make {STORE} a symbolic link to a folder that you can write "
            "to, on a shared file system with locks; or have this one mounted with locks (on "
            "Lustre, with `flock`)."
        ) from None
