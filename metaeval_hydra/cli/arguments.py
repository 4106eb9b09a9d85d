"""`key=value` arguments whose values are plain text, as file and column names need."""

from collections.abc import Iterable

from metaeval_hydra.errors import InputError, one_of


def key_values(arguments: Iterable[str], valid_keys: Iterable[str] | None = None) -> dict[str, str]:
    """With no `valid_keys`, any key is accepted."""
    found = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or not key:
            raise InputError(
                f"Expected key=value, but got '{argument}'. Put quotes round a value with spaces."
            )
        if valid_keys is not None:
            one_of("option", key, valid_keys)
        found[key] = value
    return found


def wants_help(arguments: list[str], text: str | None) -> bool:
    """Print the text if it was asked for."""
    if wanted := "--help" in arguments or "-h" in arguments:
        print(text)
    return wanted
