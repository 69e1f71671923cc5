import os
import signal
from types import SimpleNamespace

import pytest
from hypothesis import settings

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TCT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def tct(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty directory."""
    from tctoolkit.cli.main import main

    monkeypatch.chdir(tmp_path)
    original_handler = signal.getsignal(signal.SIGTERM)

    def run_command(*args):
        status = main(list(map(str, args)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    yield run_command
    signal.signal(signal.SIGTERM, original_handler)


@pytest.fixture
def registry():
    """The registry module. Plugins that a test registers are removed afterwards."""
    from tctoolkit import registry

    yield registry
    registry.load_registry.cache_clear()
