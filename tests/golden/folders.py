"""Copies of the golden files, as if their release had written them in a temporary folder."""

import shutil
from pathlib import Path

VERSIONS = sorted(folder.name for folder in Path(__file__).parent.glob("v*"))


def restore(version, target):
    shutil.copytree(Path(__file__).with_name(version), target, dirs_exist_ok=True)
    for file in target.rglob("*.json"):
        file.write_text(file.read_text().replace('"/golden', f'"{target}'))
    return target
