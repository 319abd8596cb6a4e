"""The format versions of what users store."""

from dialogrank.errors import DialogrankError

OUTPUT_FORMAT = 2
INDEX_FOLDER_FORMAT = 2
CHECKPOINT_FORMAT = 2


def check_format(found: object, known: int, what: object) -> None:
    if not isinstance(found, int):
        raise DialogrankError(f"{what} was not written by dialogrank")
    if found > known:
        raise DialogrankError(f"{what} has format {found}, and this release reads up to {known}: upgrade dialogrank")
