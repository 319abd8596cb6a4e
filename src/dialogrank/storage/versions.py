"""The format versions of what users store."""

from dialogrank.errors import DialogrankError

OUTPUT_FORMAT = 1
INDEX_FOLDER_FORMAT = 1
CHECKPOINT_FORMAT = 1


def check_format(found: object, known: int, what: object) -> None:
    if not isinstance(found, int):
        raise DialogrankError(f"{what} was not written by dialogrank")
    if found > known:
        raise DialogrankError(f"{what} has format {found}, and this release reads up to {known}: upgrade dialogrank")
