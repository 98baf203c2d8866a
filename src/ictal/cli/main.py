"""The `ictal` command: finds the subcommand, and turns failures into one line and an exit status."""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module

import click

from ictal import __version__
from ictal.allocator import keep_freed_memory
from ictal.cli.console import complain
from ictal.compiled import on_first_compile
from ictal.errors import FailedInputWarning, IctalError, OptionError, TrainedOnWarning, explain

COMMANDS = (
    "demo",
    "inspect",
    "detect",
    "adapt",
    "train",
    "evaluate",
    "score",
    "review",
    "diary",
    "agreement",
    "watch",
    "segments",
    "reproduce",
    "fetch",
)
_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 50_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"ictal.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            # click suggests only the commands that are loaded, and these load on first use.
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> None:
        failures = []

        def show(message: Warning | str, *_: object, **__: object) -> None:
            if isinstance(message, FailedInputWarning):
                failures.append(message)
            # A warning says that something was read or done differently, which these two do not.
            is_plain = isinstance(message, FailedInputWarning | TrainedOnWarning)
            complain(str(message) if is_plain else f"warning: {message}")

        try:
            with warnings.catch_warnings(action="always", category=FailedInputWarning):
                warnings.showwarning = show
                super().invoke(ctx)
            ctx.exit(1 if failures else 0)
        except BrokenPipeError:
            raise
        except (IctalError, OSError) as error:
            complain(explain(error))
            ctx.exit(2 if isinstance(error, OptionError) else 1)
        except (KeyboardInterrupt, SystemError) as error:
            # Numba wraps a Ctrl-C that arrives while a kernel hands back its result.
            if not _is_interrupt(error):
                raise
            complain("Interrupted.")
            ctx.exit(_INTERRUPTED)


def _is_interrupt(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="ictal")
def ictal() -> None:
    """Find seizures in EEG. Research software, not a medical device."""


def main() -> None:
    """Run the command line."""
    # Work is spread over threads by `--jobs`; a BLAS pool beneath each would only fight them for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # XGBoost's threads spin while they wait, which on a busy machine doubles the time of a fit.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    keep_freed_memory()
    on_first_compile(lambda: complain("Compiling for this computer. Later runs will start faster."))
    # Imports make objects that stay, and by default Python searches them for garbage again and again.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # A batch queue's `kill` must remove scratch files as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Given no arguments, click expands *.edf on Windows, whose shells do not.
        ictal(prog_name="ictal")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            # Scratch files are gone by now. A normal exit would wait for threads that are still fitting.
            os._exit(_INTERRUPTED)
        # Searching the libraries' objects for garbage on the way out would take a quarter of a short run.
        gc.freeze()
        raise
