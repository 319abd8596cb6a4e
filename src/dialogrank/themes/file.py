"""Reads a user's file of themes."""

import os

from dialogrank.errors import DialogrankError
from dialogrank.formats.toml_file import TomlFile
from dialogrank.themes.settings import CustomTheme, slug

_LISTS = ("replaces", "examples")


def read_themes(path: str | os.PathLike[str]) -> tuple[CustomTheme, ...]:
    """Each table of the TOML file is a theme, with the found themes that it `replaces`, or `examples`, or both."""
    file, themes, owners = TomlFile.read(path), [], dict[str, str]()
    for name, table in file.tables.items():
        place = file.place(name)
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
