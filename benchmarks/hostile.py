"""How long `dxnb.load` and the viewer's reader take to refuse hostile files, with 200 MB of memory to spare."""

import json
import resource
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import psutil

SOUND = Path(__file__).parents[1] / "tests/data/format1.dxnb"
SPARE = 200 * 2**20


def _with(member: str, piece: bytes, times: int, method: int = zipfile.ZIP_DEFLATED) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with zipfile.ZipFile(SOUND) as old, zipfile.ZipFile(path, "w", method, compresslevel=1) as new:
            for name in set(old.namelist()) - {member}:
                new.writestr(name, old.read(name))
            with new.open(member, "w") as stream:
                for _ in range(times):
                    stream.write(piece)

    return write


def _lying(member: str, size: int) -> Callable[[Path], None]:
    """It starts as it should, and goes on for longer than there is memory."""

    def write(path: Path) -> None:
        with zipfile.ZipFile(SOUND) as old:
            _with(member, old.read(member).ljust(2**20), 300)(path)
            declared = size or old.getinfo(member).file_size
        data = bytearray(path.read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, declared)  # The last entry's unpacked size.
        path.write_bytes(data)

    return write


def _crowded(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as zipped:
        for index in range(30_000):
            zipped.writestr(f"{index:040}", "")


def _cut(path: Path) -> None:
    path.write_bytes(SOUND.read_bytes()[:-100])


FILES: dict[str, tuple[Callable[[Path], None], str]] = {  # With what the error says.
    "Cut short": (_cut, "cut short"),
    "A header of 40 MiB": (_with("header.json", b" " * 2**20, 40), "the limit is 32"),
    "A header of ten million empty lists": (_with("header.json", b"[]," * 10**6, 10), "which is the limit"),
    "A header nested 400,000 deep": (_with("header.json", b"[" * 400_000, 1), "damaged"),
    "A header that unpacks to 300 MiB and declares less": (_lying("header.json", 0), "damaged"),
    "An array that does so": (_lying("seen.npy", 0), "damaged"),
    "An array that declares 4 GB": (_lying("seen.npy", 2**32 - 2), "declares more than it can hold"),
    "An array of 300 MiB": (_with("seen.npy", bytes(2**20), 300), "that is free"),
    "Packed with bzip2": (_with("seen.npy", bytes(2**20), 1, zipfile.ZIP_BZIP2), "Zip it with Deflate"),
    "30,000 members": (_crowded, "far more files"),
}


def answers(folder: Path) -> dict[tuple[str, str], tuple[str, float]]:
    """By the file and the reader: the error and its seconds, from a process of their own."""
    for index, (write, _) in enumerate(FILES.values()):
        write(folder / f"{index}.dxnb")
    command = [sys.executable, "-m", "benchmarks.hostile", str(folder)]
    done = subprocess.run(command, cwd=SOUND.parents[2], stdout=subprocess.PIPE, check=True)
    return {(name, reader): (message, seconds) for name, reader, message, seconds in json.loads(done.stdout)}


def _read(folder: Path) -> None:
    import dxnb
    from dxnb.notebook.server import views

    readers: dict[str, Callable[[Path], object]] = {
        "load": dxnb.load,
        "viewer": lambda path: views.opened(path.name, path.read_bytes()),
    }
    cap, found = psutil.Process().memory_info().vms + SPARE, []
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for index, name in enumerate(FILES):
        for reader, read in readers.items():
            began, message = time.perf_counter(), "It was opened."
            try:
                read(folder / f"{index}.dxnb")
            except dxnb.Error as error:
                message = str(error)
            found.append([name, reader, message, time.perf_counter() - began])
    print(json.dumps(found))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = answers(Path(folder))
    print("| File | Refused | `load` | The viewer's reader |\n|---|---|--:|--:|")
    for name, (_, expected) in FILES.items():
        messages, times = zip(found[name, "load"], found[name, "viewer"], strict=True)
        is_refused = all(expected in str(message) for message in messages)
        print(f"| {name} | {'yes' if is_refused else '**no**'} |", *(f"{seconds:.3f} s |" for seconds in times))


if __name__ == "__main__":
    _read(Path(sys.argv[1])) if sys.argv[1:] else main()
