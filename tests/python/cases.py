"""Python programs with known answers, under cairn.

Usage: cases.py --cairn CAIRN --python PYTHON [CLASS[.CASE]...]
"""

import argparse
import collections
import json
import os
import re
import shutil
import subprocess
import sys
import unittest

from recording import PROGRAMS, RecordingTest

SOURCES = PROGRAMS.parents[2] / "src"
# Keeps 1000 objects of 133 bytes on line 3, and 1000 of 1033 bytes on line 4.
KEEPER = """kept = [None] * 2000
def keep(n=100):
    for i in range(1000): kept[i] = b"x" * n
    for i in range(1000): kept[i + 1000] = b"x" * (n * 10)
"""


class PythonTest(RecordingTest):
    def assert_holds(self, sites, stack, blocks, size):
        """`stack` is a pattern for the start of the Python stack."""
        found = [site for site in sites if re.match(stack + "( |$)", site.stack)]
        typed = [site for site in found if site.type == "bytes"]
        self.assertEqual((sum(site.blocks for site in typed), sum(site.bytes for site in typed)),
                         (blocks, blocks * size), stack)
        self.assertLessEqual(sum(site.bytes for site in found), blocks * size + 200, stack)
        return typed

    def assert_keeper_holds(self, *options):
        sites = self.sites(*options)
        self.assert_holds(sites, "keep:3", 1000, 133)
        self.assert_holds(sites, "keep:4", 1000, 1033)


class Stacks(PythonTest):
    def test_layout_is_that_of_the_headers(self):
        self.must("gcc", "-c", self.include_flag(), PROGRAMS / "header_layout.c")
        self.must("g++", "-std=c++20", f"-I{SOURCES}", PROGRAMS / "compare_layout.cpp",
                  "header_layout.o")
        self.assertRegex(self.must("./a.out"), r"^\d\d numbers agree\n$")

    def test_known_lines(self):
        self.record(PROGRAMS / "known_lines.py")
        sites = self.sites()
        small = self.assert_holds(sites, "small:39 < main:88 < <module>:103$", 1000, 133)
        self.assertEqual([site.native for site in small], [[]])
        large = self.assert_holds(sites, "large:44 < main:89 < <module>:103$", 1000, 1033)
        for site in large:
            self.assertEqual(site.trace, site.native + site.python)
            self.assertIn(len(site.native), range(1, 12))
            self.assertNotIn("_PyEval_EvalFrameDefault", [frame["function"] for frame in site.native])
        self.assert_holds(sites, "produce:49 < main:90 < <module>:103$", 1000, 143)
        self.assert_holds(sites, "inner:54 < outer:59 < .* < main:91 < <module>:103$", 1000, 153)
        self.assert_holds(sites, r"work:64 < Thread.run:\d+( < Thread._boot\w+:\d+)+$", 2000, 163)
        self.assert_holds(sites, "Größe.__init__:69 < main:92 < <module>:103$", 1000, 173)
        for k in range(1, 51):
            made = [site for site in sites if site.python and site.python[0]["file"] == f"<made{k}>"]
            self.assert_holds(made, f"<module>:{k} < run_made:75 < main:93", 1, 333)
        unlocked = [site for site in sites if site.stack.startswith("without_gil:80 < Thread.run")]
        self.assertIn((1, 3000000), [(site.blocks, site.bytes) for site in unlocked])

    def test_lines_of_random_code_are_those_of_its_frames(self):
        expected = json.loads(self.record(PROGRAMS / "random_code.py", "1"))
        found = {site.bytes: [[frame["function"], frame["file"], frame["line"]]
                              for frame in site.python]
                 for site in self.sites("--at=exit") if site.type == "bytes"}
        self.assertGreater(len(expected), 200)
        for size, stack in expected:
            self.assertEqual(found.get(size), stack, size)

    def test_code_in_the_memory_of_dead_code_has_its_own_name(self):
        self.record("-S", self.write("""import os, random
dice = random.Random(1)
kept = []
for k in range(200):
    exec(compile("kept.append(b'x' * (k + 2));" * dice.randrange(20, 120), f"<{k + 35}>", "exec"))
os._exit(0)
"""))
        found = {(site.python[0]["file"], site.bytes / site.blocks) for site in self.sites("--at=exit")
                 if site.type == "bytes" and site.blocks and site.stack == "<module>:1 < <module>:5"}
        self.assertEqual(found, {(f"<{size}>", size) for size in range(35, 235)})

    def test_agrees_with_tracemalloc(self):
        program = PROGRAMS / "real_imports.py"
        expected = json.loads(self.must(self.python, "-X", "tracemalloc=200", program))
        self.record(program, options=["--depth=200"])
        found = collections.Counter()
        for site in self.sites("--at=exit"):
            found[" ".join(f"{frame['file']}:{frame['line'] or 0}" for frame in site.python)] += site.bytes
        share = sum(min(size, found[stack]) for stack, size in expected.items()) / sum(expected.values())
        print(f"{share:.2%} of {sum(expected.values())} bytes are on tracemalloc's stacks")
        self.assertGreaterEqual(share, 0.97)

    def test_a_site_has_a_type_only_if_all_its_objects_do(self):
        self.record(self.write("""import json, os
class Plain: pass
class Left: __slots__ = ["a"]
class Right: __slots__ = ["a"]
def plain(): return Plain()
def either(kind): return kind()
kept = [plain() for _ in range(5000)], [either(kind) for kind in [Left, Right] * 2500]
parsed = json.loads(json.dumps([{"key": [n + 0.5, f"text {n}"]} for n in range(5000)]))
os._exit(0)
"""))
        sites = self.sites("--at=exit")

        def types_in(stack):
            counts = collections.Counter()
            for site in sites:
                if re.match(stack, site.stack) and site.blocks > 1000:
                    counts[site.type] += site.blocks
            return counts

        self.assertEqual(types_in("plain:5")["Plain"], 5000)
        self.assertEqual(types_in("either:6"), {None: 5000})
        parsed = types_in("JSONDecoder.raw_decode")
        self.assertEqual(set(parsed), {"dict", "list", "float", "str", None})
        for name in "dict", "list", "float", "str":
            self.assertIn(parsed[name], range(4800, 5010), name)

    def test_depth_keeps_the_innermost_frames(self):
        self.record(self.write(KEEPER + "def down(n): down(n - 1) if n else keep()\ndown(700)"),
                    options=["--depth=5"])
        self.assert_holds(self.sites(), "keep:3( < down:5){4}$", 1000, 133)


class Life(PythonTest):
    def test_other_allocators_count_once(self):
        main = self.write(KEEPER + "keep()")
        for allocator in "malloc", "debug":
            with self.subTest(allocator):
                self.record("-S", main, PYTHONMALLOC=allocator)
                self.assert_keeper_holds()
                self.assertEqual(self.summary()["warnings"], [])

    def test_children_of_multiprocessing(self):
        self.record(self.write(KEEPER + """import multiprocessing, os
def child(): keep(); os._exit(0)
def inherited(n): return b"x" * n
if __name__ == "__main__":
    large = inherited(5_000_000)
    for method in "fork", "spawn":
        process = multiprocessing.get_context(method).Process(target=child)
        process.start(); process.join(); print(process.pid)
"""))
        children = 0
        for process in self.summary()["processes"]:
            sites = self.sites(f"--process=#{process['process']}", "--at=exit", "--cutoff=0.001")
            if any(site.stack.startswith("keep:") for site in sites):
                children += 1
                self.assert_holds(sites, "keep:3 < child:6", 1000, 133)
                if children == 1:
                    self.assert_holds(sites, "inherited:7", 1, 5_000_033)
        self.assertEqual(children, 2)

    def test_daemon_threads_and_forks(self):
        for mode in "exit", "fork":
            printed = self.record("-S", PROGRAMS / "busy_threads.py", mode, MALLOC_PERTURB_="165")
            self.assertEqual(printed, "done\n")
            self.assertTrue(self.summary()["complete"])

    def embed(self, *flags, library=""):
        self.must("gcc", "-g", PROGRAMS / "embed.c", *flags)
        code = KEEPER + "keep()\nprint('kept')"
        printed = self.record_program("./a.out", code, library, PYTHONHOME=self.config("prefix"))
        self.assertEqual(printed, "kept\nkept\n")
        # It has run twice.
        for line in 3, 4:
            typed = [site for site in self.sites("--cutoff=0.001", "--sort=allocated")
                     if site.stack.startswith(f"keep:{line}") and site.type == "bytes"]
            self.assertEqual(sum(site.allocated_blocks for site in typed), 2000)

    def test_embedded_as_a_shared_library(self):
        library = self.shared_library()
        self.embed(library, f"-Wl,-rpath,{library.parent}")

    def test_loaded_later_and_unloaded(self):
        self.embed("-DLOADS_LATER", library=self.shared_library())

    def test_attach_and_detach(self):
        self.write(KEEPER + """import ctypes, sys
def hooks():
    allocator = (ctypes.c_void_p * 5)()
    return [ctypes.pythonapi.PyMem_GetAllocator(domain, allocator) * 0 or allocator[:] for domain in range(3)]
before = hooks()
print("ready", flush=True)
for line in sys.stdin:
    if line == "keep\\n": keep()
    print(hooks() == before, flush=True)
""")
        with subprocess.Popen([self.python, "main.py"], cwd=self.folder, env=self.environment(),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
            def has_own_hooks(line="ask"):
                print(line, file=program.stdin, flush=True)
                return program.stdout.readline() == "True\n"

            self.assertEqual(program.stdout.readline(), "ready\n")
            for _ in range(2):
                with self.attached(program.pid):
                    self.assertFalse(has_own_hooks("keep"))
                self.assertTrue(has_own_hooks())
                self.assert_keeper_holds("--at=exit")
            program.stdin.close()
            self.assertEqual(program.wait(), 0)


class Reports(PythonTest):
    PARSER = """import json
text = "[" + '["text"],' * {} + "0]"
def load():
    return json.loads(text)
kept = load()
import decimal
"""

    def test_blame_falls_on_the_users_line(self):
        self.record(self.write(self.PARSER.format(30000)))
        summary = self.summary()
        first = summary["holders"][0]
        self.assertEqual((first["function"], first["file"], first["line"], first["via"][0]["function"]),
                         ("load", str(self.folder.resolve() / "main.py"), 4, "loads"))
        self.assertEqual((summary["warnings"], summary["hints"]), ([], []))
        imports = [holder for holder in summary["holders"] if holder["line"] == 1 and holder["function"] == "<module>" and holder["file"] == first["file"]]
        self.assertEqual([holder["via"][0]["function"] for holder in imports], ["<import>"])
        for site in self.sites():
            self.assertNotRegex(site.stack, "_find_and_load|<import>:None < <import>")

    def test_every_report_has_the_lines(self):
        self.record("-S", self.write(self.PARSER.format(10000)))
        os.rename(self.folder / "out.cairn", self.folder / "old.cairn")
        self.record("-S", self.write("\n" + self.PARSER.format(30000)))
        self.assertIn("load (main.py:5)", self.must(self.cairn, "print", "out.cairn"))
        self.assertRegex(self.must(self.cairn, "diff", "old.cairn", "out.cairn"), r"load +main.py:5")
        self.assertIn("<module>;load;loads;",
                      self.must(self.cairn, "export", "--format=folded", "-o", "-", "out.cairn"))
        self.assertEqual(self.summary("--alloc-fn=load")["holders"][0]["line"], 6)
        self.must(self.cairn, "export", "--format=digest", "-o", "old.json", "old.cairn")
        check = subprocess.run([self.cairn, "check", "--baseline=old.json", "--max-growth=10%", "out.cairn"],
                               cwd=self.folder, text=True, capture_output=True)
        self.assertEqual(check.returncode, 1, check.stderr)
        self.assertRegex(check.stdout, r"load +main.py:5")

    def test_exports_read_back_as_python(self):
        self.record("-S", self.write("kept = (lambda: [bytes(9 << 20)])()"))
        for format in "pprof", "digest":
            self.must(self.cairn, "export", "--format=" + format, "-o", format, "out.cairn")
            self.assertRegex(self.must(self.cairn, "summary", format), r"9.00 MiB .* <lambda>  main.py:1")

    def test_a_stack_that_is_cut_before_the_users_line_gets_a_hint(self):
        program = self.write("""import copy
nested = [0] * 500000
for _ in range(40): nested = {"key": nested}
copied = copy.deepcopy(nested)
""")
        self.record("-S", program)
        self.assertRegex(self.summary()["hints"][0], "64 frames end before your own code")
        self.record("-S", program, options=["--depth=1024"])
        self.assertEqual(self.summary()["hints"], [])

    def test_samples_have_lines_and_types(self):
        self.record("-S", self.write("n = 100\nkept = [b'x' * n for _ in range(200_000)]"),
                    options=["--sample=16K", "--seed=1"])
        held = sum(site.bytes for site in self.sites()
                   if site.type == "bytes" and site.stack.endswith("<module>:2"))
        self.assertAlmostEqual(held / (200_000 * 133), 1, delta=0.15)

    def test_free_memory_of_pymalloc_hides_no_leak(self):
        self.record("-S", self.write("""import ctypes, os, struct
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
# These use up the holes in the heap, into which the interpreter still has stale pointers.
for _ in range(500): libc.malloc(7777)
def leak(): return struct.pack("P400x", libc.malloc(7777))
pairs = [(leak(), b"x" * (n % 2 + 200)) for n in range(500)]
kept = [pair[1] for pair in pairs]
del pairs
os._exit(0)
"""), options=["--scan"])
        leaks = json.loads(self.must(self.cairn, "leaks", "--json", "--focus=leak", "out.cairn"))
        # A stale copy of the last pointer or two may be on the stack.
        self.assertIn(leaks["lost_bytes"] // 7777, range(495, 501))

    def test_no_python_and_massif_give_the_native_view(self):
        main = self.write(KEEPER + "keep()")
        self.record("-S", main, options=["--no-python"])
        self.assertEqual([site.stack for site in self.sites() if site.stack], [])
        self.must(self.cairn, "massif", "--massif-out-file=massif.out", self.python, "-S", main)
        self.assertNotIn("main.py:", (self.folder / "massif.out").read_text())

    def test_unknown_builds_get_native_stacks_and_a_warning(self):
        for flags, reason in [
            ([], "older than 3.11"),
            (["-DVERSION=0x030f00f0"], "does not know this Python 3.15"),
            (["-DVERSION=0x030e00a1"], "does not know this Python 3.14"),
            (["-DVERSION=0x030e00f0", "-DALSO=_Py_DecRefShared"], "3.14 is free-threaded"),
            (["-DVERSION=0x030d00f0"], "3.13 is a debug build, or has been changed"),
            (["-DPy_GetVersion=PyPy_GetVersion", "-DALSO=pypy_main_startup"], "runs PyPy"),
        ]:
            with self.subTest(reason):
                self.must("gcc", "-g", "-rdynamic", PROGRAMS / "unknown_build.c", *flags)
                self.record_program("./a.out")
                summary = self.summary()
                self.assertFalse(summary["complete"])
                self.assertRegex(summary["warnings"][0], f"lines and small objects are missing.*{reason}")
                self.assertEqual(summary["holders"][0]["function"], "main")

    def test_embedded_statically_without_exports(self):
        Life.embed(self, "-no-pie", *self.static_library())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--cairn", required=True)
    parser.add_argument("--python", required=True)
    options, cases = parser.parse_known_args()
    if not shutil.which(options.python):
        print(f"skipped: there is no {options.python}; see scripts/install-conda-packages")
        sys.exit(77)
    RecordingTest.cairn = os.path.abspath(shutil.which(options.cairn))
    RecordingTest.python = options.python
    unittest.main(argv=[sys.argv[0], "-v", *cases])


if __name__ == "__main__":
    main()
