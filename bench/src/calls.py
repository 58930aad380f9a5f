"""Parses and evaluates expressions by recursive descent: many calls, and a few objects in each.

Usage: calls.py COUNT
"""

import random
import sys
from collections.abc import Iterator


class Node:
    def __init__(self, operator: str, operands: "list[Node]", value: int = 0) -> None:
        self.operator, self.operands, self.value = operator, operands, value

    def evaluate(self) -> int:
        if not self.operands:
            return self.value
        left, right = (operand.evaluate() for operand in self.operands)
        return (left + right if self.operator == "+" else left * right) % 1_000_003


def tokens_of(dice: random.Random, depth: int) -> list[str]:
    if depth == 0 or dice.random() < 0.15:
        return [str(dice.randrange(10_000))]
    return [dice.choice("+*"), *tokens_of(dice, depth - 1), *tokens_of(dice, depth - 1)]


def parse(tokens: Iterator[str]) -> Node:
    token = next(tokens)
    return Node(token, [parse(tokens), parse(tokens)]) if token in "+*" else Node("", [], int(token))


def main() -> None:
    dice = random.Random(1)
    print(sum(parse(iter(tokens_of(dice, 10))).evaluate() for _ in range(int(sys.argv[1]))))


if __name__ == "__main__":
    main()
