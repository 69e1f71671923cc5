import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import netCDF4
import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.files.download import RemoteFileNotFoundError, download_file, is_cached
from tctoolkit_plugins.readers._parsing.archives import fetch_cached_archive
from tctoolkit_plugins.scenes.era5 import cds
from tctoolkit_plugins.scenes.gridsat import GridSat


@pytest.fixture
def serve_replies(monkeypatch):
    """Serve (status, Content-Length, body) replies in order on loopback; the last one repeats."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = replies.pop(0) if len(replies) > 1 else replies[0]
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield (
            lambda *scripted_replies: (
                replies.extend(scripted_replies) or f"http://127.0.0.1:{server.server_port}/file"
            )
        )
        server.shutdown()


def test_download_retries_failures_and_replaces_the_cached_file(serve_replies, tmp_path):
    url = serve_replies((503, 0, b""), (200, 5, b"wh"), (200, 5, b"whole"), (200, 3, b"new"))
    assert download_file(url, tmp_path / "f").read_bytes() == b"whole"
    assert is_cached(tmp_path / "f")
    assert download_file(url, tmp_path / "f").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("reply", "error"), [((200, 5, b"wh"), TctError), ((404, 0, b""), RemoteFileNotFoundError)]
)
def test_download_failure_preserves_the_existing_file(serve_replies, tmp_path, reply, error):
    (tmp_path / "f").write_bytes(b"old")
    with pytest.raises(error, match="could not download"):
        download_file(serve_replies(reply), tmp_path / "f")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_download_without_content_length_retries_a_truncated_body(serve_replies, tmp_path):
    url = serve_replies((200, None, b"wh"), (200, None, b"whole"))
    assert download_file(url, tmp_path / "f").read_bytes() == b"whole"


def test_download_without_content_length_fails_if_no_attempts_agree(serve_replies, tmp_path):
    url = serve_replies(*[(200, None, b"whole"[:length]) for length in range(1, 5)])
    with pytest.raises(TctError, match="no Content-Length"):
        download_file(url, tmp_path / "f")
    assert not list(tmp_path.iterdir())


def test_cached_archive_downloads_again_until_a_later_download_confirms_it(serve_replies, tmp_path):
    url = serve_replies(*[(200, None, body) for body in [b"wh"] * 2 + [b"whole"] * 4 + [b"not requested"]])
    bodies = [
        fetch_cached_archive(url, tmp_path / "f", np.inf, lambda path: None).read_bytes() for _ in range(4)
    ]
    assert bodies == [b"wh", b"whole", b"whole", b"whole"]


@pytest.mark.parametrize("netcdf_format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("archive", ["gridsat", "era5"])
def test_archive_never_uses_a_truncated_netcdf_file(
    serve_replies, tmp_path, monkeypatch, archive, netcdf_format
):
    with netCDF4.Dataset(tmp_path / "source.nc", "w", format=netcdf_format) as file:
        file.createDimension("x", 10_000)
        file.createVariable("values", "f8", ("x",))[:] = np.arange(10_000)
    body = (tmp_path / "source.nc").read_bytes()
    url = serve_replies(*[(200, None, body[:-9000])] * 4, (200, None, body))
    monkeypatch.setenv("TCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cds, "_submit_order", lambda request: url)

    def fetch_file():
        if archive == "era5":
            return cds._download_order({"year": ["2005"], "month": ["08"]})
        return GridSat(url=url)._download_frame(np.datetime64("2005-08-29T00", "s"))

    with pytest.raises(TctError, match=r"could not download .*cut short"):
        fetch_file()
    path = fetch_file()
    assert path.read_bytes() == body
    path.unlink()
    path.write_bytes(body[:-9000])
    assert fetch_file().read_bytes() == body
