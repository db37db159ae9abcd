"""Against a server on loopback."""

import hashlib
import http.server
import io
import socket
import threading
import zipfile

import pytest

import dxnb
from dxnb.core import progress
from dxnb.zoo.downloads import Source

CONTENT = bytes(range(256)) * 1000
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


def zipped(folder, **files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{folder}/sounds/{name}.wav", content)
        archive.writestr(f"{folder}/README.md", folder)
    return packed.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    bodies = {  # noqa: RUF012
        "/whole": CONTENT,
        "/cut": CONTENT,
        "/corrupt": CONTENT[:-1] + b"\0",
        "/portal": b"<!DOCTYPE html><p>Sign in to the Wi-Fi",
        "/repacked": zipped("repo-abc", b=b"2", a=b"1"),
        "/tampered": zipped("repo", a=b"1", b=b"3"),
    }

    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.bodies.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100_000] if self.path == "/cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(cache, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_with_progress(server, cache, monkeypatch):
    shown = io.StringIO()
    monkeypatch.setattr(progress, "bar", lambda label, total, _: progress.Bar(desc=label, total=total, file=shown))
    source = Source("downloads/a.bin", f"{server.url}/whole", CHECKSUM)
    assert source.path().read_bytes() == source.path().read_bytes() == CONTENT
    assert (server.asked, files_in(cache)) == (["/whole"], ["a.bin"])
    assert "Downloading a.bin: 100%" in shown.getvalue()


@pytest.mark.parametrize(
    ("path", "cause"),
    [("cut", "transfer was cut"), ("corrupt", "not have the sha256 sum"), ("portal", "a web page"), ("gone", "404")],
)
def test_a_bad_transfer_leaves_nothing(server, cache, path, cause):
    with pytest.raises(dxnb.Error, match=cause):
        Source("downloads/a.bin", f"{server.url}/{path}", CHECKSUM).path()
    assert files_in(cache) == []


def test_offline_it_says_which_file_to_put_where_and_then_takes_it(server, cache):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        source = Source("downloads/a.bin", f"http://127.0.0.1:{deaf.getsockname()[1]}/a", CHECKSUM)
        with pytest.raises(dxnb.Error, match="cannot be reached") as raised:
            source.path()
        assert f"download {source.url} elsewhere and put it at {str(cache / 'downloads/a.bin')!r}" in str(raised.value)
        (cache / "downloads/a.bin").write_bytes(b"version https://git-lfs.github.com/spec/v1")
        with pytest.raises(dxnb.Error, match="Git LFS pointer"):
            source.path()
        (cache / "downloads/a.bin").write_bytes(CONTENT)
        assert source.path() == cache / "downloads/a.bin"


def test_an_archive_is_checked_by_its_members(server):
    checksum = "sha256:" + hashlib.sha256(b"a.wav\x001b.wav\x002").hexdigest()
    with pytest.raises(dxnb.Error, match="not have the sha256 sum"):
        Source("a.zip", f"{server.url}/tampered", checksum, "sounds/*.wav").path()
    source = Source("a.zip", f"{server.url}/repacked", checksum, "sounds/*.wav")
    assert list(source.files(source.path())) == [("a.wav", b"1"), ("b.wav", b"2")]


def test_folders_that_will_not_do(server, cache, monkeypatch):
    cache.write_text("A file")
    with pytest.raises(dxnb.Error, match=r"cannot be written.*Set DXNB_CACHE"):
        Source("downloads/a.bin", f"{server.url}/whole", CHECKSUM).path()
    monkeypatch.setenv("DXNB_DATA", str(cache))
    with pytest.raises(dxnb.Error, match=r"DXNB_DATA=.* is no folder"):
        dxnb.zoo.data("pdf")
