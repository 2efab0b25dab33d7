#!/usr/bin/env python3
"""Times numfuse against NumPy, numexpr, Numba and JAX, and inside Dask and pandas.

Builds numfuse and installs the peers in a virtual environment of its own, under target/.

    python3 benches/compare.py                                # everything
    python3 benches/compare.py -w axpy gelu -s 127 -t 1       # a few cells
    python3 benches/compare.py --peers-from target/peers.json # numfuse alone, for tuning
"""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SIDES = [31, 127, 1001, 4001]
SECTIONS = ["cells", "math", "first-call", "latency", "memory", "dask", "pandas"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--here", action="store_true", help="use this interpreter's packages and install nothing"
    )
    parser.add_argument(
        "--smoke", action="store_true", help="the smallest size on one thread, timed once"
    )

    add = parser.add_argument_group("what to time (default: everything)").add_argument
    add("-w", "--workloads", nargs="+", metavar="NAME", help="names, or fields for that file")
    add("-s", "--sides", nargs="+", type=int, metavar="SIDE", help=f"default: {SIDES}")
    add("-t", "--threads", nargs="+", type=int, metavar="COUNT", help="default: one, and all")
    add("-m", "--modes", nargs="+", choices=["new", "out"], default=["new", "out"])
    add("-c", "--contestants", nargs="+", metavar="PREFIX", help="such as auto, cranelift or numba")
    add("--sections", nargs="+", choices=SECTIONS, help="default: cells alone if any is filtered")
    add("--rounds", type=int, default=7, help="samples behind each median (default: 7)")
    add("--peers-from", type=Path, metavar="JSON", help="take the peers' cells from an earlier run")

    add = parser.add_argument_group("output").add_argument
    add("--load", type=Path, metavar="JSON", help="time nothing, and report an earlier run")
    add("--json", type=Path, help="default: target/peers.json, or peers-partial.json if filtered")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--chart", type=Path, metavar="FILE", help="draw a chart, as .svg or .png")

    options = parser.parse_args()
    if options.rounds < 1 or min((options.sides or [3]), default=3) < 3:
        parser.error("--rounds must be at least 1, and --sides at least 3")
    filters = (options.workloads, options.sides, options.threads, options.contestants)
    filtered = any(filters) or options.peers_from or len(options.modes) == 1
    partial = filtered or options.sections or options.smoke
    options.json = options.json or ROOT / "target" / f"peers{'-partial' if partial else ''}.json"
    options.sections = options.sections or (["cells"] if filtered else SECTIONS)
    options.sides = options.sides or (SIDES[:1] if options.smoke else SIDES)
    if options.smoke:
        options.threads, options.rounds = options.threads or [1], 1
    return options


def run_in_own_environment() -> int:
    home = ROOT / "target" / "peers-venv"
    python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not home.exists():
        venv.create(home, with_pip=True)
    print(f"building numfuse and installing the peers in {home}", file=sys.stderr)
    install = [str(python), "-m", "pip", "install", "--quiet", f"{ROOT}[benchmark]"]
    benchmark = [str(python), __file__, "--here", *sys.argv[1:]]
    return subprocess.call(install) or subprocess.call(benchmark)


if __name__ == "__main__":
    arguments = parse_arguments()
    if not arguments.here:
        sys.exit(run_in_own_environment())

    from peers.driver import main

    main(arguments)
