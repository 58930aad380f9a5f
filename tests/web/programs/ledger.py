"""Keeps 20,000 rows of one size, which a function of its own makes."""


def load(count: int) -> list[bytes]:
    return [bytes(300) for _ in range(count)]


rows = load(20000)
