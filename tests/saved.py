"""A file of each kind in format 1, which every release must open."""

from pathlib import Path

FIXTURES = sorted((Path(__file__).parent / "data").glob("format1*.dxnb"))
