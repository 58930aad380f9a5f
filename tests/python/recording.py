"""Runs a Python under cairn in a scratch folder, and reads the profile back."""

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"


class Site:
    def __init__(self, row):
        self.type = row["type"]
        self.bytes, self.blocks = row["live_bytes"], row["live_objects"]
        self.allocated_blocks = row["allocated_objects"]
        self.trace = row["trace"]
        is_python = [(frame["file"] or "").endswith((".py", ">")) for frame in self.trace]
        self.python = [frame for frame, flag in zip(self.trace, is_python) if flag]
        self.native = [frame for frame, flag in zip(self.trace, is_python) if not flag]
        self.stack = " < ".join(f"{frame['function']}:{frame['line']}" for frame in self.python)


class RecordingTest(unittest.TestCase):
    cairn = "cairn"
    python = "python3"
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def environment(self, **added):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        usual = {"DEBUGINFOD_URLS": "", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        return kept | usual | added

    def must(self, *command, **variables):
        done = subprocess.run([str(word) for word in command], cwd=self.folder, text=True,
                              capture_output=True, env=self.environment(**variables), timeout=250)
        self.assertEqual(done.returncode, 0, f"{command}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def write(self, text, name="main.py"):
        (self.folder / name).write_text(text)
        return name

    def record(self, *arguments, options=(), **variables):
        """Returns what the program printed."""
        return self.record_program(self.python, *arguments, options=options, **variables)

    def record_program(self, *command, options=(), **variables):
        return self.must(self.cairn, "run", "-o", "out.cairn", *options, *command, **variables)

    @contextlib.contextmanager
    def attached(self, pid):
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        if os.getuid() != 0 and yama.exists() and yama.read_text() != "0\n":
            self.skipTest("Yama forbids attaching")
        with subprocess.Popen([self.cairn, "attach", "-o", "out.cairn", str(pid)], cwd=self.folder,
                              env=self.environment(), stderr=subprocess.PIPE, text=True) as cairn:
            try:
                self.assertIn("recording process", cairn.stderr.readline())
                yield
            finally:
                cairn.terminate()
                said = cairn.stderr.read()
            self.assertEqual(cairn.wait(), 0, said)

    def summary(self, *options):
        return json.loads(self.must(self.cairn, "summary", "--json", "out.cairn", *options))

    def sites(self, *options):
        table = json.loads(self.must(self.cairn, "sites", "--json", "out.cairn", *options))
        self.assertTrue(table["complete"], table["warnings"])
        return [Site(row) for row in table["sites"]]

    def config(self, name):
        code = f"import sysconfig; print(sysconfig.get_config_var({name!r}))"
        return self.must(self.python, "-c", code).strip()

    def include_flag(self):
        folder = self.config("INCLUDEPY")
        if not Path(folder, "Python.h").exists():
            self.skipTest(f"{folder} has no Python.h")
        return f"-I{folder}"

    def shared_library(self):
        path = Path(self.config("LIBDIR"), f"libpython{self.config('LDVERSION')}.so.1.0")
        if not path.exists():
            self.skipTest(f"there is no {path}")
        return path

    def static_library(self):
        path = Path(self.config("LIBPL"), f"libpython{self.config('LDVERSION')}.a")
        if not path.exists():
            self.skipTest(f"there is no {path}")
        return [path, *shlex.split(self.config("LOCALMODLIBS")), "-lm"]
