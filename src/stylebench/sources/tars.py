"""The files in an uncompressed tar, or in a tar within one, read where they lie."""

import io
import tarfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from stylebench.errors import StylebenchError


class Member(NamedTuple):
    name: str  # without its folders
    archive: Path
    start: int
    size: int

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}"

    def open(self, mode: str = "rb") -> io.BytesIO:
        with self.archive.open(mode) as file:
            file.seek(self.start)
            return io.BytesIO(file.read(self.size))


File = Path | Member


def on_disk(file: File) -> Path:
    return file if isinstance(file, Path) else file.archive


def members_of(tar: File) -> list[Member]:
    try:
        with (archive := on_disk(tar)).open("rb") as file:
            # tarfile starts where the file stands, and counts offsets from the file's beginning.
            file.seek(0 if isinstance(tar, Path) else tar.start)
            with tarfile.open(fileobj=file, mode="r:") as listing:
                files = [one for one in listing if one.isfile()]
    except (OSError, tarfile.TarError) as error:
        raise StylebenchError(f"{tar} can't be read ({error}). Put a whole copy there.") from None
    return [Member(PurePosixPath(f.name).name, archive, f.offset_data, f.size) for f in files]
