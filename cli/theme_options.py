"""The options for themes, which `analyze`, `index` and `stream` share."""

import argparse

from dialogrank.themes.settings import ThemeSettings


def add_theme_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("themes", "An index remembers these.").add_argument
    add("--themes", metavar="FILE", help="a TOML file that renames and merges themes, or gives your own by example")
    about = "a Sentence Transformers model to use in place of the shipped encoder, such as a multilingual one"
    add("--encoder", metavar="NAME_OR_FOLDER", help=about)


def theme_settings(arguments: argparse.Namespace) -> ThemeSettings:
    from dialogrank.themes.file import read_themes

    return ThemeSettings(arguments.encoder, read_themes(arguments.themes) if arguments.themes else None)
