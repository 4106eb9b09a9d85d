"""`key=value` arguments whose values are plain text, as file and column names need."""

from collections.abc import Iterable, Sequence

from metaeval_hydra.core.errors import InputError, one_of

CONFIG_DIR = ("--config-dir", "-cd")


def key_values(arguments: Iterable[str], valid_keys: Sequence[str] | None = None) -> dict[str, str]:
    """With no `valid_keys`, any key is accepted. The first is the one most often left out."""
    found = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals or not key:
            example = f", such as {valid_keys[0]}='{argument}'" if valid_keys else ""
            raise InputError(
                f"'{argument}' has no key. Write key=value{example}, with quotes round a value that has spaces."
            )
        if valid_keys is not None:
            one_of("option", key, valid_keys)
        found[key] = value
    return found


def without_config_dir(arguments: Iterable[str]) -> tuple[list[str], str | None]:
    """The other arguments, and the folder if one is given."""
    others, config_dir, words = [], None, iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if flag in CONFIG_DIR:
            config_dir = value or next(words, "")
            if not config_dir.strip():
                raise InputError(f"{flag} needs a folder, such as: {flag} my_conf")
        else:
            others.append(word)
    return others, config_dir


def wants_help(arguments: list[str], text: str | None) -> bool:
    """Print the text if it was asked for."""
    if wanted := "--help" in arguments or "-h" in arguments:
        print(text)
    return wanted
