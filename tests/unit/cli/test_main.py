import json
import subprocess
import sys

import pytest

COMMANDS = ["synth", "validate", "hazard", "run track", "train track", "convert", "plugins"]


def list_imported_modules(*args):
    program = "import sys; from tctoolkit.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", program, *args], capture_output=True, text=True, check=True
    )
    return set(process.stdout.splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    assert list_imported_modules("--help") & {"click", "numpy", "rich", "pluggy"} == {"click"}


def test_plugins_command_imports_no_model_library():
    assert list_imported_modules("plugins") & {"pluggy", "torch", "sklearn", "pmdarima", "cv2", "numba"} == {
        "pluggy"
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_for_every_command(tct, command):
    assert f"  tct {command}" in tct(*command.split(), "--help").out.partition("Example")[2]


def test_plugins_json_has_typed_settings(tct):
    (arima,) = json.loads(tct("plugins", "arima", "--json").out)
    assert (arima["role"], arima["origin"], arima["error"]) == ("frequency", "tctoolkit", None)
    assert "tuple[int, int, int]" in arima["settings"]["order"]["type"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("snyth", "Did you mean synth"),
        ("synth --region flordia", "Did you mean florida"),
        ("synth --region florida --years many", "--years"),
        ("synth --region florida --config missing.toml", "missing.toml: No such file"),
        ("synth --region florida --set arima.ordr=1", "Did you mean arima.order"),
        ("run track --predictor liner", "Did you mean linear"),
        ("convert missing.csv out.csv", "missing.csv"),
        ("convert bundled out.xyz", "pass --format cf|"),
    ],
)
def test_main_reports_an_error_on_one_line_and_leaves_no_files(tct, tmp_path, args, cause):
    result = tct(*args.split())
    assert (result.status != 0, result.out, result.err.count("\n")) == (True, "", 1)
    assert cause in result.err
    assert not [path for path in tmp_path.rglob("*") if path.name != "tct-output"]


def test_debug_option_raises_the_exception(tct):
    with pytest.raises(Exception, match="flordia"):
        tct("synth", "--region", "flordia", "--debug")


def test_main_exits_quietly_on_keyboard_interrupt(tct, tmp_path, registry):
    class InterruptedWriter:
        suffix = ".txt"

        def write(self, chunks, path):
            path.write_text("partial")
            raise KeyboardInterrupt

    registry.register("writer", "interrupted", InterruptedWriter)
    result = tct("convert", "bundled", "out.txt", "--format", "interrupted")
    assert (result.status, result.err.strip(), list(tmp_path.iterdir())) == (130, "Interrupted.", [])


def test_main_prints_nothing_at_exit_after_training_with_torch():
    """Torch's optimizers import triton, a nanobind extension that reports objects still alive at exit."""
    program = (
        "from tctoolkit.cli.main import main; main(['--version'])\n"
        "import torch; torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert process.stderr == ""


def test_main_spells_keyword_hint_as_option(tct, tmp_path):
    (tmp_path / "old.csv").write_text("earlier")
    assert tct("convert", "bundled", str(tmp_path / "old.csv")).err.endswith("pass --force\n")
