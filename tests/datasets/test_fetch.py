import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from daseg.core.places import home
from daseg.datasets.catalog import Catalog
from daseg.datasets.fundus import Chase
from tests.support.layouts import write_layouts


@pytest.fixture
def serve(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(Chase, "downloads", {f"http://127.0.0.1:{server.server_port}/archive": ""})
        monkeypatch.setattr(Chase, "count", 4)
        yield (tmp_path / "site" / "archive").write_bytes
        server.shutdown()


@pytest.fixture
def files(tmp_path):
    write_layouts(tmp_path, ["chase"])
    return {path.name: path.read_bytes() for path in (tmp_path / "CHASEDB1").iterdir()}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files, kind=tarfile.REGTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(data), kind, ".."
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_fetched_set_is_found_and_strange_images_only_warn(cli, serve, files, pack):
    serve(pack(files))
    assert "4 images differ" in cli("data", "fetch", "chase").err
    assert len(Catalog().find("chase").records) == 4


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda files: zipped(files)[:-100], "truncated"),
        (lambda files: tarred(files)[:1000], "truncated"),
        (lambda files: b"<!DOCTYPE html><p>Please sign in", "web page"),
        (lambda files: zipped(files | {"../../escaped": b"x"}), "outside its folder"),
        (lambda files: tarred(files | {"../../escaped": b"x"}), "outside its folder"),
        (lambda files: tarred({"link": b""}, tarfile.SYMTYPE), "outside its folder"),
        (
            lambda files: zipped({name: data for name, data in files.items() if "02" not in name}),
            "2 labelled images, not 4",
        ),
        (None, "404"),
    ],
)
def test_a_bad_download_is_refused_and_leaves_nothing(cli, serve, files, make, cause):
    if make:
        serve(make(files))
    assert cause in cli("data", "fetch", "chase", status=1).err
    assert [*(home() / "data").iterdir()] == []
