"""How each tool is installed and given the work. Each returns its command, or None for work that it cannot do."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

HERE = Path(__file__).parent
PYTHON_PEERS = {"pydantic-evals": "pydantic-evals==2.85.0", "inspect": "inspect-ai==0.3.299"}
PROMPTFOO = "promptfoo@0.126.0"


@dataclass(frozen=True)
class Work:
    cases: int
    k: int
    concurrency: int
    delay: float = 0
    files: int = 0

    def times(self, scale):
        return replace(self, files=self.files * scale) if self.files else replace(self, cases=self.cases * scale)

    @property
    def prompts(self):
        return [f"Please refund order {number}." for number in range(self.cases)]


def install(peers):
    for name, requirement in PYTHON_PEERS.items():
        subprocess.run(["uv", "venv", "--clear", "--python", sys.executable, peers / name], check=True)
        subprocess.run(
            ["uv", "pip", "install", "--compile-bytecode", "-p", peers / name, requirement, "aiohttp"], check=True
        )
    subprocess.run(["npm", "install", "--prefix", peers / "promptfoo", PROMPTFOO], check=True)


def write_fixture(work, folder):
    for number in range(work.files):
        file = folder / "fixture" / f"package{number // 50}" / f"module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE = {number}\n" * 100)


def evalkit(work, folder, peers, url):
    write_fixture(work, folder)
    checks, fixture = [{"type": "contains", "value": "refund"}], {"fixture": "fixture"} if work.files else {}
    cases = [{"id": f"c{n}", "input": prompt, "checks": checks, **fixture} for n, prompt in enumerate(work.prompts)]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    (folder / "evalkit.yaml").write_text(
        f"agent:\n  http: {url}\ncases: cases.jsonl\nconcurrency: {work.concurrency}\n"
    )
    return [Path(sys.executable).with_name("evalkit"), "run", "-k", str(work.k)]


def script(python, name, work, folder, url):
    (folder / "work.json").write_text(json.dumps(asdict(work) | {"prompts": work.prompts, "url": url}))
    return [python, "-P", HERE / name]


def bare(work, folder, peers, url):
    return None if work.files else script(sys.executable, "with_aiohttp.py", work, folder, url)


def pydantic_evals(work, folder, peers, url):
    python = peers / "pydantic-evals/bin/python"
    return None if work.files else script(python, "with_pydantic_evals.py", work, folder, url)


def inspect(work, folder, peers, url):
    write_fixture(work, folder)
    return script(peers / "inspect/bin/python", "with_inspect.py", work, folder, url)


def promptfoo(work, folder, peers, url):
    provider = {"method": "POST", "body": {"input": "{{prompt}}"}, "transformResponse": "json.output"}
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": url, "config": provider | {"headers": {"Content-Type": "application/json"}}}],
        "defaultTest": {"assert": [{"type": "icontains", "value": "refund"}]},
        "tests": [{"vars": {"question": prompt}} for prompt in work.prompts],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    offline = [f"PROMPTFOO_DISABLE_{part}=1" for part in ("TELEMETRY", "UPDATE", "SHARING")]
    flags = (
        f"eval --no-cache --no-table --no-progress-bar --no-write -o out.json --repeat {work.k} -j {work.concurrency}"
    )
    return None if work.files else ["env", *offline, peers / "promptfoo/node_modules/.bin/promptfoo", *flags.split()]


TOOLS = {"evalkit": evalkit, "bare": bare, "pydantic-evals": pydantic_evals, "promptfoo": promptfoo, "inspect": inspect}
