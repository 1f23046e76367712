"""Reading bytes in order, so that no length is trusted before its bytes are seen to be there."""

from .failure import Failure


class Reader:
    """Running short has a different name in a proof, in its members and in a claim, so the caller gives the failure."""

    def __init__(self, data: bytes, short: Failure) -> None:
        self.data = data
        self.short = short
        self.position = 0

    def left(self) -> int:
        return len(self.data) - self.position

    def take(self, length: int) -> bytes:
        if length > self.left():
            raise self.short
        self.position += length
        return self.data[self.position - length : self.position]

    def le(self, bits: int) -> int:
        return int.from_bytes(self.take(bits // 8), "little")

    def rest(self) -> bytes:
        """What is left, which stays unread."""
        return self.data[self.position :]


def le(bits: int, value: int) -> bytes:
    return value.to_bytes(bits // 8, "little")


def be(bits: int, value: int) -> bytes:
    return value.to_bytes(bits // 8, "big")


def words_of(data: bytes) -> list[int]:
    return [int.from_bytes(data[i : i + 8], "little") for i in range(0, len(data), 8)]


def elements_of(data: bytes) -> list[int]:
    return [int.from_bytes(data[i : i + 24], "little") for i in range(0, len(data), 24)]
