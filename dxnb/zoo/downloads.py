"""Fetch a pinned file. Nothing reaches the cache before its checksum is right."""

import dataclasses
import hashlib
import importlib.util
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from dxnb.core import file_signatures, progress
from dxnb.core.errors import Error, summarize_error
from dxnb.zoo import cache

_PATIENCE = 60  # Seconds without a byte.


@dataclasses.dataclass(frozen=True)
class Source:
    """A file to download, with its checksum."""

    name: str  # Its place in the cache or in DXNB_DATA.
    url: str
    checksum: str  # The algorithm and the digest, such as "sha256:…".
    members: str | None = None  # For a zip that GitHub packs afresh, a pattern of files. The checksum is then theirs.
    package: str | None = None  # A Python package that ships the same file in its folder `data`.

    def path(self) -> Path:
        """Downloaded first, if it is nowhere to be found."""
        if (found := cache.find(self.name)) and (fault := self._fault(found)):
            raise Error(f"{str(found)!r} {fault}. It comes from {self.url}. {cache.way_out(found, 'fetched')}")
        return cache.keep(self.name, found or self._shipped() or self._downloaded())

    def files(self, path: Path) -> Iterator[tuple[str, bytes]]:
        """The members by their bare names, in order."""
        with zipfile.ZipFile(path) as zipped:
            for name in sorted(map(PurePosixPath, zipped.namelist())):
                if name.match(self.members or "*") and not name.name.startswith("."):
                    yield name.name, zipped.read(str(name))

    def _shipped(self) -> Path | None:
        spec = importlib.util.find_spec(self.package) if self.package else None
        path = Path(spec.origin).parent / "data" / Path(self.name).name if spec and spec.origin else None
        return path if path and path.is_file() and not self._fault(path) else None

    def _fault(self, path: Path) -> str | None:
        algorithm, _, wanted = self.checksum.partition(":")
        try:
            with path.open("rb") as file:
                start = file.read(file_signatures.START_LENGTH)
                mistaken = (
                    None if self.name.endswith(".gz") and start[:1] == b"\x1f" else file_signatures.diagnosis(start)
                )
                file.seek(0)
                digest = hashlib.new(algorithm) if self.members else hashlib.file_digest(file, algorithm)
            for name, content in self.files(path) if self.members else ():
                digest.update(name.encode() + b"\0" + content)
        except (zipfile.BadZipFile, zlib.error, EOFError):
            return mistaken or "is a damaged or cut zip file"
        except OSError as error:
            return f"cannot be read: {error.strerror}"
        return None if digest.hexdigest() == wanted else mistaken or f"does not have the {algorithm} sum {wanted}"

    def _downloaded(self) -> Path:
        import pooch
        import requests

        path = cache.place_for(self.name)
        by_hand = f"Try again, or download {self.url} elsewhere and put it at {str(path)!r}."
        with cache.writing(self.name) as file, progress.bar(f"Downloading {path.name}", 1, "bytes") as bar:
            bar.unit, bar.unit_scale = "B", True
            try:
                pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=_PATIENCE)(self.url, file, None)
            except (requests.RequestException, ValueError) as error:
                raise Error(f"{path.name} could not be downloaded: {_cause(error)}. {by_hand}") from None
            file.flush()
            if fault := self._fault(Path(file.name)):
                raise Error(f"The download of {path.name} {fault}. It was not kept. {by_hand}")
        return path


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if "Read timed out" in str(error):
        return "the transfer stalled"
    is_offline = isinstance(error, requests.ConnectionError) and not isinstance(error, requests.exceptions.SSLError)
    return "the server cannot be reached" if is_offline else summarize_error(error)
