"""The README's commands run from the built wheel and a third-party plugin, outside the checkout.

The scratch environment gets its libraries from this one through a .pth file, so nothing is downloaded.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

import tctoolkit
from tctoolkit.files import write_table
from tctoolkit.geo.box import Box
from tctoolkit.scene import open_scenes

INPUT_DIRECTORY = Path(__file__).parent
ROOT = Path(__file__).parents[2]
MAX_YEARS = 100
# What Python and native libraries print on their own. tct's notes have none of these forms.
FOREIGN_STDERR = re.compile(
    r"nanobind|Traceback|Exception ignored|\w+Warning\b|\.(py|cc|cpp|c):\d+|HDF5-DIAG"
)


def run_process(arguments, directory):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(arguments, cwd=directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, f"{arguments}\n{process.stderr}"
    return process


def find_readme_commands():
    """Every `tct` line of a code block, and those with an option in a table's Command column."""
    readme = (ROOT / "README.md").read_text().replace("\\\n", " ")
    block_commands = re.findall(r"^tct .*", readme, re.MULTILINE)
    table_rows = "".join(re.findall(r"^\|.*\| Command \|.*\n((?:\|.*\n)+)", readme, re.MULTILINE))
    table_commands = re.findall(r"`(tct [^`]* --[^`]*)`", table_rows)
    assert block_commands
    assert table_commands
    return [shlex.split(command, comments=True) for command in block_commands + table_commands]


def limit_years(arguments):
    return [
        str(min(int(argument), MAX_YEARS)) if previous == "--years" else argument
        for previous, argument in zip([None, *arguments], arguments, strict=False)
    ]


def write_readme_inputs(directory):
    """The user's own files that the README names; the frames are simulated."""
    shutil.copytree(ROOT / "examples/portfolio", directory / "examples/portfolio")
    shutil.copyfile(INPUT_DIRECTORY / "florida_sites.csv", directory / "addresses.csv")
    book = {"Latitude": [25.77], "Longitude": [-80.19], "TIV": [500_000], "Wind Deductible": ["2%"]}
    write_table(pd.DataFrame(book), directory / "book.xlsx")
    shutil.copyfile(INPUT_DIRECTORY / "landfall_fixes.csv", directory / "fixes.csv")
    (scene,) = open_scenes(tctoolkit.read_tracks(directory / "fixes.csv"), imagery="simulated")
    frames = scene.to_xarray(Box.parse("129,-18,140,-7"), resolution_deg=0.125)[["image"]]
    (directory / "frames").mkdir()
    frames.sel(time=slice("2015-02-19T00", "2015-02-19T18")).to_netcdf(directory / "frames/frames.nc")


@pytest.fixture(scope="module")
def environment_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    environment, wheel_directory = directory / "environment", directory / "wheels"
    uv = [sys.executable, "-m", "uv", "--offline", "--no-cache", "--no-config"]
    for project in (ROOT, ROOT / "examples/predictor_plugin"):
        build_options = ["--wheel", "--no-build-isolation", "--python", sys.executable]
        run_process([*uv, "build", *build_options, "--out-dir", wheel_directory, project], directory)
    run_process([*uv, "venv", "--python", sys.executable, environment], directory)
    wheels = wheel_directory.glob("*.whl")
    run_process([*uv, "pip", "install", "--python", environment, "--no-deps", *wheels], directory)
    # Python does not process the .pth files of these directories, so the editable checkout stays hidden.
    library_directories = [path for path in sys.path if Path(path).name == "site-packages"]
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (site_packages / "libraries.pth").write_text("\n".join(library_directories))
    return environment


def test_wheel_provides_the_imported_packages(environment_directory, tmp_path):
    packages = ["tctoolkit", "tctoolkit_plugins", "tctoolkit_example"]
    script = "\n".join(f"import {package}; print({package}.__file__)" for package in packages)

    process = run_process([environment_directory / "bin/python", "-c", script], tmp_path)

    paths = [Path(line) for line in process.stdout.splitlines()]
    assert [path.is_relative_to(environment_directory) for path in paths] == [True] * len(packages)
    assert paths[0].with_name("py.typed").is_file()


def test_wheel_loads_bundled_and_third_party_plugins(environment_directory, tmp_path):
    process = run_process([environment_directory / "bin/tct", "plugins", "--json"], tmp_path)

    plugins = json.loads(process.stdout)
    assert [plugin for plugin in plugins if plugin["error"]] == []
    origins = {plugin["name"]: plugin["origin"] for plugin in plugins}
    assert (origins["gan"], origins["example"]) == ("tctoolkit", "tctoolkit-example")
    assert process.stderr == ""


def test_wheel_runs_readme_commands(environment_directory, tmp_path):
    write_readme_inputs(tmp_path)
    commands = find_readme_commands()

    for command in commands:
        process = run_process([environment_directory / "bin/tct", *limit_years(command[1:])], tmp_path)
        assert process.stdout, command
        assert not FOREIGN_STDERR.search(process.stderr), f"{command}\n{process.stderr}"

    run_directories = [path.parent for path in tmp_path.rglob("run.json")]
    assert len(run_directories) >= len(
        [command for command in commands if command[1] in {"synth", "hazard", "run"}]
    )
    assert [path for path in run_directories if not (path / "report.html").is_file()] == []
    forecasts = pd.concat(pd.read_csv(path) for path in tmp_path.rglob("forecasts.csv"))
    assert {"gan", "example"} <= set(forecasts.dropna(subset="lat")["predictor"])
