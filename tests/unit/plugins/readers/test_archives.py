"""Downloads of the sources `hurdat2` and `ibtracs`, against a directory served on loopback."""

import json
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from tctoolkit import TctError, read_tracks
from tests.unit.reading.samples import HURDAT2, write_ibtracs

PACIFIC = HURDAT2.replace("AL4", "EP4").replace("N,  ", "N, 1")


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TCT_CACHE", str(tmp_path / "cache"))
    (directory := tmp_path / "served").mkdir()
    (directory / "hurdat2-1851-2025-02272026.txt").write_text(HURDAT2.replace("TESTA", "OLDER"))
    (directory / "hurdat2-1851-2025-092326.txt").write_text(HURDAT2)
    (directory / "hurdat2-nepac-1949-2024-031725.txt").write_text(PACIFIC)
    write_ibtracs(directory / "IBTrACS.ALL.v04r01.nc")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}/"

    def stop_server():
        server.shutdown()
        server.server_close()

    def expire_cache():
        for path in (tmp_path / "cache").rglob("*.*"):
            os.utime(path, (0, 0))

    yield SimpleNamespace(
        read=lambda name: read_tracks(name, settings={name: {"url": url}}),
        directory=directory,
        url=url,
        stop_server=stop_server,
        expire_cache=expire_cache,
    )
    stop_server()


def test_hurdat2_fetch_selects_latest_release_of_both_oceans(archive):
    actual = archive.read("hurdat2")
    assert actual.storm_id.tolist() == ["AL412001", "AL422002", "EP412001", "EP422002"]
    assert set(actual.storms["name"]) == {"TESTA"}


@pytest.mark.parametrize("name", ["hurdat2", "ibtracs"])
def test_fetch_uses_stale_cache_when_offline(archive, name, caplog):
    ids = archive.read(name).storm_id.tolist()
    archive.stop_server()
    archive.expire_cache()
    assert archive.read(name).storm_id.tolist() == ids
    assert "using the copy of 1970-01-01" in caplog.text


@pytest.mark.parametrize("name", ["hurdat2", "ibtracs"])
def test_fetch_error_names_url_when_offline_without_cache(archive, name):
    archive.stop_server()
    with pytest.raises(TctError, match=f"^could not download {archive.url}.*get .* pass its path$"):
        archive.read(name)


def test_fetch_keeps_cache_when_download_is_a_web_page(archive, caplog):
    archive.read("ibtracs")
    archive.expire_cache()
    (archive.directory / "IBTrACS.ALL.v04r01.nc").write_text("<html>Sign in</html>")
    assert len(archive.read("ibtracs")) == 1
    assert "web page" in caplog.text


def test_run_track_records_cached_archive_files_as_inputs(archive, tct, tmp_path):
    arguments = ["--tracks", "hurdat2", "--set", f"hurdat2.url={archive.url}", "--out", "out", "--no-report"]
    result = tct("run", "track", "--predictor", "linear", *arguments)
    assert result.status == 0, result.err
    inputs = json.dumps(json.loads((tmp_path / "out/run.json").read_text())["inputs"])
    assert "hurdat2-1851-2025-092326.txt" in inputs
    assert "partial" not in inputs
