"""Gives evalkit and its peers the same work against one loopback agent, as whole processes.

    python -m benchmarks.peers FOLDER [--install] [--only WORK] [--tool NAME] [--repeats N]

FOLDER keeps the peers' environments; --install makes them, with uv, and npm on Node 22 or later.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from benchmarks.peers.tools import TOOLS, Work, install

WORKS = {
    "small": Work(cases=15, k=2, concurrency=4),
    "large": Work(cases=1000, k=5, concurrency=16),
    "slow-agent": Work(cases=60, k=5, concurrency=16, delay=0.2),
    "fixture": Work(cases=15, k=2, concurrency=4, files=2000),
}
LONG = 20  # seconds: a tool that takes this long is run once


def measure(argv, folder, env, work, port):
    """Seconds and peak megabytes of one run, after checking that it made every call."""
    before = calls_served(port)
    with (folder / "log").open("w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(argv, cwd=folder, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    made = calls_served(port) - before
    if status or made != work.cases * work.k:
        sys.exit(f"{argv} ended with {status} after {made} calls:\n{(folder / 'log').read_text()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def calls_served(port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /calls HTTP/1.0\r\n\r\n")
        return int(connection.makefile().read().rpartition("\n")[2])


def compare(work, tools, peers, port, repeats):
    """Runs the tools in turn, so that a busy moment falls on all of them."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as scratch:
        commands = {}
        for name in tools:
            folder = Path(scratch, name)
            folder.mkdir()
            if argv := TOOLS[name](work, folder, peers, f"http://127.0.0.1:{port}/{work.delay}"):
                commands[name] = (argv, folder, env | {"HOME": str(folder)}, work, port)
        results = {name: [measure(*command)] for name, command in commands.items()}  # warms the caches
        quick = [name for name in commands if results[name][0][0] < LONG]
        results |= {name: [] for name in quick}
        for name in quick * repeats:
            results[name].append(measure(*commands[name]))
    return {name: [statistics.median(column) for column in zip(*runs, strict=True)] for name, runs in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--install", action="store_true")
    parser.add_argument("--only", action="append", choices=WORKS)
    parser.add_argument("--tool", action="append", choices=TOOLS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the cases, or the fixture's files")
    options = parser.parse_args()
    if options.install:
        return install(options.folder.absolute())
    with subprocess.Popen([sys.executable, Path(__file__).with_name("agent.py")], stdout=subprocess.PIPE) as agent:
        try:
            port = int(agent.stdout.readline())
            for name in options.only or WORKS:
                work, tools = WORKS[name].times(options.scale), dict.fromkeys(["evalkit", *(options.tool or TOOLS)])
                results = compare(work, tools, options.folder.absolute(), port, options.repeats)
                rows = [(tool, *result, result[0] / results["evalkit"][0]) for tool, result in results.items()]
                headers = ("Tool", "Seconds", "Peak MB", "Times evalkit's")
                print(f"\n{work}\n{tabulate(rows, headers, 'github', floatfmt=('', '.2f', '.0f', '.2f'))}", flush=True)
        finally:
            agent.terminate()


main()
