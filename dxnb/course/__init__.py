"""What the course's lessons import. In a wheel, this folder holds the lessons too."""

from dxnb.course.checks import check

__all__ = ["check"]
