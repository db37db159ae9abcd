"""Recognise what people often have in place of the file that they meant."""

_STARTS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the file itself. Run `git lfs pull`",
    b"\x1f\x8b": "is packed with gzip. Unpack it first",
    b"<!doctype html": "is a web page, not the file itself. Download the raw file",
    b"<html": "is a web page, not the file itself. Download the raw file",
}
START_LENGTH = 64


def diagnosis(start: bytes) -> str | None:
    """From a file's first bytes: what it is and what to do, to follow its name in a message."""
    if not start:
        return "is empty. Copy or save it again"
    return next((text for mark, text in _STARTS.items() if start.lstrip().lower().startswith(mark)), None)
