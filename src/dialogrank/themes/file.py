"""Reads a user's file of themes."""

import os
import re
import tomllib

from dialogrank.errors import DialogrankError
from dialogrank.formats.settings_file import read_settings_file
from dialogrank.themes.settings import CustomTheme, slug

_LISTS = ("replaces", "examples")
_BARE_HEADING = re.compile(r"""(?m)^[ \t]*\[[ \t]*([^\[\]"'\n][^\[\]"\n]*?)[ \t]*\][ \t]*(#.*)?$""")


def read_themes(path: str | os.PathLike[str]) -> tuple[CustomTheme, ...]:
    """Each table of the TOML file is a theme, with the found themes that it `replaces`, or `examples`, or both."""
    text = read_settings_file(path)
    try:
        tables = tomllib.loads(_BARE_HEADING.sub(r'["\1"]', text))  # TOML wants quotes round a name with a space.
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DialogrankError(f"{path}: {error}") from None
    themes, owners = [], dict[str, str]()
    for name, table in tables.items():
        line = next((number for number, line in enumerate(text.split("\n"), 1) if name in line), 1)
        place = f"{path}, line {line}: {name!r}"
        if not isinstance(table, dict) or not slug(name):
            raise DialogrankError(f"{place} is not a theme; start each with its name in brackets, as in [Refunds]")
        lists = {key.lower(): [value] if isinstance(value, str) else value for key, value in table.items()}
        for key, values in lists.items():
            if key not in _LISTS:
                raise DialogrankError(f"{place} has {key!r}; a theme has only `replaces` and `examples`")
            if not isinstance(values, list) or not all(isinstance(each, str) and each.strip() for each in values):
                raise DialogrankError(f'{place} needs texts in quotes for `{key}`, such as ["one", "another"]')
        theme = CustomTheme(name.strip(), *(tuple(each.strip() for each in lists.get(key, ())) for key in _LISTS))
        if not theme.replaces and not theme.examples:
            raise DialogrankError(f"{place} needs `replaces` or `examples`")
        for replaced in theme.replaces:
            if owners.setdefault(slug(replaced), name) != name:
                raise DialogrankError(f"{place} replaces {replaced!r}, and so does {owners[slug(replaced)]!r}")
        themes.append(theme)
    return tuple(themes)
