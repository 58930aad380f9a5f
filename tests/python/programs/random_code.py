"""Runs random code, in which each bytes object has a size of its own. Usage: random_code.py SEED

Prints [[size, stack], ...], where the stacks are those of sys._getframe.
"""

import json
import os
import random
import sys

dice = random.Random(int(sys.argv[1]))
kept, expected = [], []
sizes = iter(range(40, 100_000))


def next_size():
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append([frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    size = next(sizes)
    expected.append([size + 33, stack])
    return size


def statements(indent, depth):
    for _ in range(dice.randint(1, 3)):
        yield from [""] * dice.choice([0, 0, 1, 2, 3, 40, 5000])
        name = dice.choice(["plain", "größe", "ένα", "𠀀"]) + str(depth)
        keep = "kept.append(b'x' * next_size())"
        opening, closing = dice.choice([
            (f"def {name}():", f"{name}()"),
            (f"def {name}():", f"list(map(lambda call: call(), [{name}]))"),
            (f"class {name}:", "pass"),
            ("try:", f"finally: {keep}"),
            ("for _ in [0]:", f"else: [{keep} for _ in [0]]"),
            ("if kept is not None:", f"list({keep} for _ in [0])"),
        ])
        if depth == 0 or dice.random() < 0.3:
            yield indent + "pass;" * dice.choice([0, 0, 30]) + keep
        else:
            yield indent + opening
            yield from statements(indent + " ", depth - 1)
            yield indent + closing


while len(kept) < 300:
    file = dice.choice(["a", "é", "ж", "🐍"]) + f"{len(kept)}.py"
    exec(compile("\n".join(statements("", 4)), file, "exec"), {"kept": kept, "next_size": next_size})
print(json.dumps(expected), flush=True)
os._exit(0)
