"""A user's project in a temporary folder, driven through the real command line."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import yaml

ROOT = Path(__file__).parent.parent
# The public data sets are not part of the project: a test that reads one skips when it is absent.
DATA = Path(os.environ.get("PUBLIC_DATA", ROOT.parent / "shared" / "data"))
EVALKIT = [sys.executable, "-P", "-m", "evalkit"]


class Project:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Text is dedented; anything else is written as JSON or YAML, by the file's ending."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            content = json.dumps(content) if name.endswith(".json") else yaml.safe_dump(content, sort_keys=False)
        file.write_text(dedent(content), encoding="utf-8")
        return file

    def suite(self, agent, cases, **config):
        self.write("evalkit.yaml", {"agent": agent, **config})
        self.write("cases/cases.json", cases)

    def script(self, body, **agent):
        """A command agent whose Python `body` sees `request`, `json`, `os` and `sys`. Returns its config."""
        self.write("agent.py", "import json, os, sys\nrequest = json.load(sys.stdin)\n" + dedent(body))
        return {"command": [sys.executable, "-S", "agent.py"], **agent}

    def evalkit(self, *arguments, expect=None, env=None, input=None, timeout=120):
        done = subprocess.run(
            [*EVALKIT, *map(str, arguments)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            input=input,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def run_json(self, out="evalkit-out"):
        return json.loads(self.read(f"{out}/run.json"))

    def trials(self, out="evalkit-out"):
        return [json.loads(line) for line in (self.path / out / "trials.jsonl").read_bytes().splitlines()]
