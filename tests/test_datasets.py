import functools
import hashlib
import http.server
import re
import threading
import zipfile

import pytest

import vecgram
from vecgram import VecgramError
from vecgram.data.datasets import DATASETS, Dataset

VECTORS = "a 1 0\nb 0 1\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server with one archive, which two named data sets refer to."""
    with zipfile.ZipFile(tmp_path / "toy.zip", "w") as archive:
        archive.writestr("toy/vectors.txt", VECTORS)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            served.requests.append(self.path)

    served = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)
    )
    served.requests, served.url = [], f"http://127.0.0.1:{served.server_port}/toy.zip"
    threading.Thread(target=served.serve_forever, args=(0.01,)).start()
    whole, member = (
        "sha256:" + hashlib.sha256(content).hexdigest()
        for content in ((tmp_path / "toy.zip").read_bytes(), VECTORS.encode())
    )
    monkeypatch.setitem(DATASETS, "toy", Dataset(served.url, whole))
    monkeypatch.setitem(DATASETS, "toy.2d", Dataset(served.url, member, "toy/vectors.txt", True))
    monkeypatch.delenv("VECGRAM_MIRROR")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served
    served.shutdown()
    served.server_close()


def test_downloads_once_with_progress(server, capsys):
    assert vecgram.read_corpus("toy", min_count=1).tokens == 6
    assert "100%" in capsys.readouterr().err
    assert vecgram.read_corpus("toy", min_count=1).tokens == 6
    assert vecgram.load_vectors("toy.2d").words == ["a", "b"]
    assert server.requests == ["/toy.zip"]


@pytest.mark.parametrize("name", ["toy", "toy.2d"])
def test_a_wrong_download_is_refused(server, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "toy.zip", "w") as archive:
        archive.writestr("toy/vectors.txt", "c 1 1\n")
    for _ in range(2):
        with pytest.raises(VecgramError, match="checksum"):
            vecgram.load_vectors(name)


def test_with_no_network_it_says_what_to_put_where(server, tmp_path, cache):
    server.shutdown()
    server.server_close()
    place = cache / "downloads" / "toy.zip"
    with pytest.raises(VecgramError, match=f"Fetch {server.url} .* as {re.escape(str(place))}"):
        vecgram.read_corpus("toy")
    place.write_bytes((tmp_path / "toy.zip").read_bytes())
    assert vecgram.read_corpus("toy", min_count=1).tokens == 6


def test_mirror(server, monkeypatch):
    monkeypatch.setenv("VECGRAM_MIRROR", server.url.replace("toy.zip", "mirror/"))
    with pytest.raises(VecgramError, match="Could not download text8"):
        vecgram.read_corpus("text8")
    assert server.requests[0] == "/mirror/text8.zip"


def test_a_misspelt_name_gets_a_hint():
    with pytest.raises(VecgramError, match="Did you mean text8"):
        vecgram.read_corpus("text9")
