"""The part of a step's name that stands for its code.

Released code counts by its declared versions, so an upgrade renames only what it corrects. Any
other file counts by its digest: the user's own, and ours where it differs from the manifest.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from stylebench.store.fingerprints import digest
from stylebench.store.python_files import PythonFile, files_of, user_files
from stylebench.store.versions import raised_versions

SOURCE_ROOT = Path(__file__).parents[2]
# The digest of each module as it was released. `make names` renews it.
MANIFEST = Path(__file__).with_name("manifest.json")
# These set up every job. What they import belongs to the planner, whose results are the settings.
AROUND_EVERY_STEP = (
    *("stylebench.runner.launch", "stylebench.runner.execute", "stylebench.runner.device"),
    *("stylebench.core.onednn", "stylebench.plan.plan", "stylebench.plan.downloads"),
    "stylebench.store.step",
)
# A list of data sets' sizes and file names, which users add to. It computes nothing.
CATALOGUE = "stylebench.sources.catalogue"


class Code:
    """All that some entry points import. Each is `module`, `module:name`, or a user's file.

    The modules in `also` count too, but not what they import.
    """

    def __init__(
        self,
        entries: Sequence[str],
        root: Path = SOURCE_ROOT,
        also: Iterable[str] = AROUND_EVERY_STEP,
    ) -> None:
        imported = [entry.partition(":")[0] for entry in entries if not entry.endswith(".py")]
        self.user_files: dict[str, str] = {}  # by name, since a study folder may be moved
        for path in user_files(entries):
            file = PythonFile.read(path)
            self.user_files[path.name] = digest([file.digest, self.user_files.get(path.name)])
            imported += file.imports
        self.modules = package_digests(imported, root, also)
        self.versions = {m: n for m, n in raised_versions().items() if m in self.modules}
        self.edits = {m: found for m, found in self.modules.items() if found != _manifest().get(m)}

    @property
    def unreleased(self) -> dict[str, str]:
        """The digest of each file that no version stands for."""
        return self.edits | self.user_files

    @property
    def digest(self) -> str:
        return code_digest(self.versions, self.unreleased)


def code_digest(versions: dict[str, int], unreleased: dict[str, str]) -> str:
    return digest([versions, unreleased])


def package_digests(imported: Iterable[str], root: Path, also: Iterable[str]) -> dict[str, str]:
    """The digest of each module of ours that these imports run, and of those in `also`."""
    followed: set[Path] = set()
    files = {path for name in also for path in _package_files(name, root)}
    waiting = list(imported)
    while waiting:
        # The packages around a module run too, but their functions are not called.
        files.update(paths := _package_files(waiting.pop(), root))
        if paths and paths[0] not in followed:
            followed.add(paths[0])
            waiting += _read(paths[0]).imports
    digests = {_module_name(path, root): _read(path).digest for path in files}
    return {name: digests[name] for name in sorted(digests.keys() - {CATALOGUE})}


@cache
def _package_files(dotted: str, root: Path) -> list[Path]:
    return files_of(dotted, root) if dotted.partition(".")[0] == "stylebench" else []


@cache
def _read(path: Path) -> PythonFile:
    """Cached, since a process goes on running the package's code as it first imported it."""
    return PythonFile.read(path)


@cache
def _module_name(path: Path, root: Path) -> str:
    return ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")


@cache
def _manifest() -> dict[str, str]:
    return dict(json.loads(MANIFEST.read_bytes()))
