"""Official archives: already unpacked, on the disk, or downloaded; and checksummed."""

from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from torchvision.datasets.utils import check_integrity, download_url, extract_archive

from stylebench.errors import StylebenchError
from stylebench.sources.catalogue import ARCHIVES
from stylebench.sources.data_dir import find_archive


class Archive(NamedTuple):
    name: str
    url: str
    md5: str

    @property
    def filename(self) -> str:
        return ARCHIVES[self.name][0]

    @property
    def unpacked(self) -> str:
        return ARCHIVES[self.name][1]

    @contextmanager
    def opened(self, data_dir: Path) -> Iterator[Path]:
        """The folder in which `unpacked` lies."""
        archive = find_archive(data_dir, self.name) or self.download(data_dir)
        if archive.is_dir():
            yield archive
            return
        if not check_integrity(archive, self.md5):
            raise StylebenchError(
                f"{archive} is damaged or is not the official archive: its MD5 should be "
                f"{self.md5}. Replace it with {self.url}, or delete it to have it fetched."
            )
        # Not beside the archive: a shared data folder is often read-only.
        with TemporaryDirectory() as scratch:
            yield Path(extract_archive(archive, scratch))

    def damaged(self, root: Path) -> StylebenchError:
        return StylebenchError(
            f"{root / self.unpacked} is incomplete or damaged. Unpack {self.url} there again, or "
            "delete the folder."
        )

    def download(self, data_dir: Path) -> Path:
        try:
            data_dir.mkdir(parents=True, exist_ok=True)
            # The archive gets its name only once it is whole and checked.
            with TemporaryDirectory(dir=data_dir) as scratch:
                download_url(self.url, scratch, self.filename, self.md5)
                return Path(scratch, self.filename).rename(data_dir / self.filename)
        except (OSError, HTTPException, RuntimeError) as error:
            raise StylebenchError(
                f"{self.name} is not in {data_dir}, and its download failed ({error}). Put "
                f"{self.url} in that folder, or name another with `--config data_dir=FOLDER`. "
                "On a machine with internet, `stylebench download` fetches all of a study's files."
            ) from None
