"""The ways in which a bundle can fail to be valid."""


class Failure(Exception):
    """`name` is the specification's. The reason is only for people."""

    def __init__(self, name: str, reason: str = "") -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})" if self.reason else self.name


class Invalid(Failure):
    """`name` is the first check that the proof fails."""


class Refused(Failure):
    """There is no verdict. `name` is "malformed" or "unsupported"."""


def check(name: str, holds: bool, reason: str = "") -> None:
    if not holds:
        raise Invalid(name, reason)


def malformed(reason: str) -> Refused:
    return Refused("malformed", reason)
