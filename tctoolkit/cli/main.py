"""The `tct` group, and the conversion of exceptions to one-line messages."""

import atexit
import gc
import os
import re
import signal
import sys
from importlib import import_module

import click

from tctoolkit.runtime.errors import TctError, create_unknown_name_error

COMMANDS = ("synth", "validate", "hazard", "loss", "detect", "run", "train", "convert", "plugins")
_KEYWORD_HINT_PATTERN = re.compile(r"\bpass ([a-z_]+)=(True\b)?")
_INTERRUPTED_EXIT_STATUS = 130


class _LazyGroup(click.Group):
    """A group that imports each command's module on first use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            raise click.UsageError(str(create_unknown_name_error("command", cmd_name, COMMANDS)))
        command: click.Command = getattr(import_module(f"tctoolkit.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tctoolkit")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
def tct() -> None:
    """Tropical cyclone tracking, outlooks, synthetic catalogues, wind hazard and losses.

    \b
    Examples:
      tct synth --region florida
      tct run track --predictor gan
    """


def main(args: list[str] | None = None) -> int:
    """Run the command line with `args` (by default the process's), and return its exit status."""
    args = sys.argv[1:] if args is None else args
    # Idle BLAS threads spin, and parallel work uses its own thread pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing the libraries creates many long-lived objects. Repeated garbage collection over them
    # takes a tenth of a short run.
    gc.set_threshold(20_000, 3, 3)
    atexit.register(_skip_final_collection)
    # SIGTERM from a scheduler or a shell gets the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(tct.main([arg for arg in args if arg != "--debug"], "tct", standalone_mode=False) or 0)
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return _INTERRUPTED_EXIT_STATUS
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except Exception as error:
        if "--debug" in args:
            raise
        click.echo(f"Error: {' '.join(_format_error(error).split())}", err=True)
        return error.exit_code if isinstance(error, click.ClickException) else 1


def _skip_final_collection() -> None:
    """Save 0.5 s at exit, unless torch has loaded triton, whose nanobind reports frozen objects as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _format_flag_hint(match: re.Match[str]) -> str:
    """Spell the library's advice `pass force=True` or `pass format=csv` as a command-line option."""
    return f"pass --{match[1].replace('_', '-')}{'' if match[2] else ' '}"


def _format_error(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, TctError):
        return _KEYWORD_HINT_PATTERN.sub(_format_flag_hint, str(error))
    if isinstance(error, OSError):
        return str(error)
    return f"{type(error).__name__}: {error} (--debug shows the traceback)"
