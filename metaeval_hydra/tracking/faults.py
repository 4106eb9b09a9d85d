"""A store's failure as one message that names its cause."""

import contextlib
import errno
import re
import sqlite3
import textwrap
from collections.abc import Iterator

from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from metaeval_hydra.core.errors import InputError

# What an error's text holds, and what to do about it. The first that matches is given.
_REMEDIES = {
    "filesystem tracking backend": "That folder is MLflow's old file store. Move it away, or convert it with "
    "`mlflow migrate-filestore`, or set MLFLOW_TRACKING_URI=sqlite:///mlflow.db",
    f"disk is full|Errno {errno.ENOSPC}|Errno {errno.EDQUOT}": "Free some disk space",
    "readonly database|Read-only file|Permission denied": "Work in a folder that you may write to",
    "database is locked": "Close the program that holds it",
    "not a database|malformed": "Restore the file from a backup, or move it away",
    "Invalid Host header": "Add this host name to the server's --allowed-hosts",
    "error code 40[13]|UNAUTHENTICATED|PERMISSION_DENIED": "Check your login to the server",
    "Connection|timed out|too many 50": "Check that the server is running",
}


class StoreError(InputError):
    """The store cannot be reached or written."""


@contextlib.contextmanager
def explained(action: str, place: object) -> Iterator[None]:
    try:
        yield
    except (MlflowException, OSError, sqlite3.Error, SQLAlchemyError) as error:
        reason = " ".join(str(error).split())
        remedies = [remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, reason)]
        cause = re.sub(r"://\S*@", "://", f"{place}: {reason}")  # without a password
        cause = textwrap.shorten(cause, 350, placeholder=" ...")
        raise StoreError(
            f"Cannot {action} the MLflow store at {cause}\n"
            f"{remedies[0] if remedies else 'Mend that'}, then run the same command again. Finished runs are kept."
        ) from None
