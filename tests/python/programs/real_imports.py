"""Imports and uses a part of the standard library, and ends with all of it live.

Under -X tracemalloc, prints the live bytes by stack, with imports folded as cairn folds them.
"""

import _tracemalloc
import argparse
import collections
import csv
import dataclasses
import decimal
import email.message
import io
import itertools
import json
import logging
import os
import xml.dom.minidom


@dataclasses.dataclass
class Row:
    name: str
    price: decimal.Decimal


text = "\n".join(f"item {n},{n}.50" for n in range(3000))
rows = [Row(name, decimal.Decimal(price)) for name, price in csv.reader(io.StringIO(text))]
parsed = json.loads(json.dumps([{"name": row.name, "tags": [row.name[:6]]} for row in rows]))
document = xml.dom.minidom.parseString("<a>" + "<b c='d'>text</b>" * 500 + "</a>")
kept = argparse.ArgumentParser(), email.message.EmailMessage(), logging.getLogger("a")

if _tracemalloc.is_tracing():
    traces = _tracemalloc._get_traces()
    _tracemalloc.stop()
    IMPORT = ("<frozen importlib._bootstrap>", 0)
    by_frames, by_stack = collections.Counter(), collections.Counter()
    for _, size, frames, _ in traces:
        by_frames[frames] += size
    for frames, size in by_frames.items():
        stack = []
        for is_import, run in itertools.groupby(
                frames, lambda frame: frame[0].startswith(("<frozen importlib._b", "<frozen zipi"))):
            stack += [IMPORT] if is_import else run
        # A block from outside any Python code has a frame in <unknown>.
        by_stack[" ".join(f"{file}:{line}" for file, line in stack if file != "<unknown>")] += size
    print(json.dumps(by_stack), flush=True)
os._exit(0)
