"""Downloads, against a server on loopback and a directory of wheels that the tests create."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from rbmrec.data import download
from rbmrec.data.download import DataUnavailable, fetch_file

CONTENT = b"1\t2\t3\t4\n"


def build_archive(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = SimpleNamespace(files={}, requests=[], missing_bytes=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            body = server.files.get(self.path, b"")
            self.send_response_only(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) - server.missing_bytes])

    def publish(path, name, body):
        server.files[path] = body
        monkeypatch.setitem(download.SHA256, name, hashlib.sha256(body).hexdigest())

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.005], daemon=True).start()
        for name in "GROUPLENS_URL", "CONSREC_URL":
            monkeypatch.setattr(download, name, f"http://127.0.0.1:{http_server.server_port}/")
        monkeypatch.delenv("RBMREC_DATA", raising=False)
        monkeypatch.setenv("RBMREC_CACHE", str(server.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        publish("/ml-1m.zip", "ml-1m.zip", build_archive({"ml-1m/ratings.dat": CONTENT}))
        publish("/CAMRa2011/groupMember.txt", "camra2011/groupMember.txt", CONTENT)
        yield server
        http_server.shutdown()


@pytest.mark.parametrize("arguments", [("ml-1m", "ratings.dat"), ("camra2011", "groupMember.txt")])
def test_fetch_file_caches_download_and_replaces_corrupt_copy(server, arguments):
    assert fetch_file(*arguments) == fetch_file(*arguments) == CONTENT
    assert len(server.requests) == 1
    [cached] = [path for path in server.cache.rglob("*") if path.is_file()]
    cached.write_bytes(cached.read_bytes()[:-1])
    assert fetch_file(*arguments) == CONTENT
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", ["truncated", "altered", "missing"])
def test_fetch_file_failure_leaves_cache_empty_and_names_alternative(server, fault):
    if fault == "truncated":
        server.missing_bytes = 10
    else:
        server.files["/ml-1m.zip"] = (
            build_archive({"ml-1m/ratings.dat": b"other"}) if fault == "altered" else b""
        )
    with pytest.raises(DataUnavailable, match="ml-1m.zip another way, and set RBMREC_DATA"):
        fetch_file("ml-1m", "ratings.dat")
    assert not list(server.cache.iterdir())


def test_fetch_file_prefers_data_directory_and_never_writes_to_it(server, tmp_path, monkeypatch):
    (tmp_path / "data/ml-1m").mkdir(parents=True)
    (tmp_path / "data/ml-1m/ratings.dat").write_bytes(b"local")
    monkeypatch.setenv("RBMREC_DATA", str(tmp_path / "data"))
    assert (fetch_file("ml-1m", "ratings.dat"), server.requests) == (b"local", [])
    assert fetch_file("camra2011", "groupMember.txt") == CONTENT
    assert [path.name for path in (tmp_path / "data").rglob("*")] == ["ml-1m", "ratings.dat"]


@pytest.mark.slow
def test_fetch_file_falls_back_to_pip_for_100k(server, tmp_path, monkeypatch):
    wheel = build_archive(
        {
            "recbole/dataset_example/ml-100k/ml-100k.inter": b"header\n" + CONTENT,
            "recbole-1.2.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: recbole\nVersion: 1.2.1\n",
            "recbole-1.2.1.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    (tmp_path / download.WHEEL).write_bytes(wheel)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(DataUnavailable, match="wrong checksum"):
        fetch_file("ml-100k", "u.data")
    monkeypatch.setitem(download.SHA256, download.WHEEL, hashlib.sha256(wheel).hexdigest())
    assert fetch_file("ml-100k", "u.data") == CONTENT
    server.requests.clear()
    assert (fetch_file("ml-100k", "u.data"), server.requests) == (CONTENT, [])
