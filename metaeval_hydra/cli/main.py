"""Picks the command, and turns a user's mistake into one short message."""

import atexit
import gc
import importlib
import os
import signal
import sys

from metaeval_hydra.core.errors import InputError, Terminated, unknown

COMMANDS = ("optimise", "report", "recommend", "predict", "export", "ui")

_MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # we report its errors, without tracebacks
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # its own 7 take four minutes to say that a server is down
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.update(_MLFLOW_DEFAULTS | dict(os.environ))
    # The libraries and MLflow's rows are millions of objects. By default, collecting takes half of the time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, _terminate)
    sys.path.append(os.getcwd())  # noqa: PTH109 - a user's model may be in the working folder
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # not every terminal has Δ and ≤
    command = "run"
    try:
        if arguments and arguments[0].isalpha():
            command, *arguments = arguments
            if command not in COMMANDS:
                raise unknown("command", command, COMMANDS)
        return importlib.import_module(f"metaeval_hydra.cli.{command}").main(arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "\nStopped. Finished runs and calls are kept, and the same command goes on from them.",
            file=sys.stderr,
        )
        return 130
    except BrokenPipeError:  # as in `metaeval ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _terminate(*_: object) -> None:
    raise Terminated
