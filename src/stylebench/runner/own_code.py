"""Checks that a run's name covers all of the user's code that it has loaded."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from stylebench.errors import StylebenchError
from stylebench.store.code import SOURCE_ROOT
from stylebench.store.python_files import user_files

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def check_own_code(modules: Sequence[str], load: bool = False) -> None:
    """Refuses a user's module that came by `sys.path` or `importlib`, unseen by parsing."""
    entries = [Path(module) for module in modules if module.endswith(".py")]
    if not entries:
        return
    for entry in entries if load else ():
        import_module("stylebench.core.user_file").run_file(entry)
    covered, folders = user_files(modules), [Path.cwd(), *(e.resolve().parent for e in entries)]
    installed = [Path(sys.base_prefix, "lib").resolve(), SOURCE_ROOT.resolve() / "stylebench"]
    names = (
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    )
    for file in (Path(str(name)).resolve() for name in names if str(name).endswith(".py")):
        is_library = LIBRARY_FOLDERS & set(file.parts) or any(map(file.is_relative_to, installed))
        is_own = file.is_file() and any(map(file.is_relative_to, folders))
        if is_own and not is_library and file not in covered:
            raise StylebenchError(
                f"{entries[0].name} loads {file} in a way that can't be followed, so an edit there "
                "would rerun nothing. Import it by its path from the study folder, as in "
                "`from third_party.ops import mix`."
            )
