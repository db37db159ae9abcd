"""Give things that share a name keys that differ."""

import collections


class UniqueKeys:
    """Hands out `name`, then `name#2`, and so on."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._uses: collections.Counter[str] = collections.Counter()

    def claim(self, name: str) -> str:
        key = name
        while key in self._taken:
            self._uses[name] += 1
            key = f"{name}#{self._uses[name] + 1}"
        self._taken.add(key)
        return key
