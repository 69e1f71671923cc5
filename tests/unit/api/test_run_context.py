import json
import subprocess
import sys

import pytest

from tctoolkit import TctError
from tctoolkit.api.run_context import RunContext
from tctoolkit.geo.regions import find_region
from tctoolkit.runtime.run_log import log_warning, record_input
from tests.storms import make_storm


def write_run(out, *names, command="synth", interrupt=False):
    with RunContext(command, out, seed=1, settings=None, years=5) as run:
        for name in names:
            run.reserve_path(name).parent.mkdir(exist_ok=True)
            run.reserve_path(name).write_text(str(names))
        if interrupt:
            raise KeyboardInterrupt
    return run


def read_directory(directory):
    return {
        path.relative_to(directory).as_posix(): path.is_file() and path.read_text()
        for path in directory.rglob("*")
    }


def test_run_records_options_notes_and_checksums(tmp_path):
    (source := tmp_path / "in.txt").write_text("abc")
    with RunContext(
        "synth", tmp_path / "out", seed=7, settings={}, years=5, tracks=[make_storm(25, -80), "a.csv"]
    ) as run:
        record_input(source)
        log_warning("once")
        log_warning("once")
    record = json.loads(run.paths[0].read_text())
    assert (record["seed"], record["notes"]) == (7, ["once"])
    assert record["options"] == {"years": 5, "tracks": ["<Tracks>", "a.csv"]}
    assert record["inputs"][str(source)].startswith("ba7816bf8f01cfea")  # FIPS 180-2's example


def test_run_replaces_previous_outputs_and_keeps_user_files(tmp_path):
    write_run(tmp_path, "a.csv", "old/1.nc")
    (tmp_path / "user.txt").write_text("keep")
    write_run(tmp_path, "b.csv")
    assert set(read_directory(tmp_path)) == {"b.csv", "user.txt", "run.json"}


def test_run_changes_nothing_when_interrupted(tmp_path):
    write_run(tmp_path / "used", "a.csv")
    expected = read_directory(tmp_path)
    for directory in ("used", "new"):
        with pytest.raises(KeyboardInterrupt):
            write_run(tmp_path / directory, "a.csv", "b.csv", interrupt=True)
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "run.json"])
def test_run_never_replaces_a_user_written_file(tmp_path, name):
    write_run(tmp_path, "a.csv")
    (tmp_path / name).write_text("user")
    expected = read_directory(tmp_path)
    with pytest.raises(TctError, match=f"{name}: tct did not write"):
        write_run(tmp_path, "a.csv", "b.csv")
    assert read_directory(tmp_path) == expected


def test_run_never_replaces_results_of_another_command(tmp_path):
    write_run(tmp_path, "catalogue.nc")
    with pytest.raises(TctError, match="results of `tct synth`"):
        write_run(tmp_path, "sites.csv", command="hazard")


def test_run_never_removes_its_input(tmp_path):
    write_run(tmp_path, "a.csv")
    with (
        pytest.raises(TctError, match=r"a\.csv: this input"),
        RunContext("synth", tmp_path, seed=1, settings=None),
    ):
        record_input(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").exists()


def test_run_refuses_a_directory_in_use_at_the_start(tmp_path):
    with RunContext("synth", tmp_path, seed=1, settings=None) as first_run:
        first_run.reserve_path("a.csv").write_text("first")
        for _ in range(2):
            with pytest.raises(TctError, match="another run is writing"):
                RunContext("synth", tmp_path, seed=1, settings=None).__enter__()
    assert set(read_directory(tmp_path)) == {"a.csv", "run.json"}


def test_run_lock_ends_with_a_killed_process(tmp_path):
    program = (
        "import sys; from tctoolkit.api.run_context import RunContext\n"
        "with RunContext('synth', sys.argv[1], seed=1, settings=None): print(flush=True); input()"
    )
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(TctError, match="another run is writing"):
            write_run(tmp_path, "a.csv")
        process.kill()
    write_run(tmp_path, "a.csv")
    assert set(read_directory(tmp_path)) == {"a.csv", "run.json"}


def test_from_arguments_records_the_options_that_determine_the_result(tmp_path):
    arguments = {"region": find_region("fiji"), "workers": 2, "out": tmp_path, "seed": 3, "settings": None}
    with RunContext.from_arguments("synth", arguments):
        pass
    assert json.loads((tmp_path / "run.json").read_text())["options"] == {"region": "fiji"}


@pytest.mark.parametrize(("years", "message"), [(0, "years=0: must be at least 1"), (10**7, "limit")])
def test_from_arguments_rejects_invalid_years(years, message):
    with pytest.raises(TctError, match=message):
        RunContext.from_arguments("synth", {"years": years, "out": None, "seed": 0, "settings": None})
