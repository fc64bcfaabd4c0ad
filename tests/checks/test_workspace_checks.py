"""One real run, in which an agent edits its workspace and every kind of state check looks at it."""

AGENT = r"""
from pathlib import Path
Path("cart.py").write_text("keep = 1\n++count\nexcept:\r\n    pass\n")
Path("new é.txt").write_text("\ufeffTotal: 3\r\ndiff --git a/x b/x\n@@ TODO")
Path("blob.bin").write_bytes(bytes(range(256)) * 8)
Path("tests/old.py").unlink()
Path("debug.log").write_text("ignored by git")
os.mkfifo("pipe")
os.symlink(request["env"]["OUTSIDE"], "link")
print(json.dumps({"output": "Done", "tool_calls": [{"name": "edit"}]}))
"""
CHECKS = """
import re

def asserts(output, word="Done"):
    assert output == word, f"said {output}"

def sees(workdir, tool_calls):
    return (workdir / "cart.py").exists() and tool_calls[0]["name"] == "edit"

def explains(output):
    return False, "too short"

def falls_through(output):
    if output == "Other":
        return True

def scores(output):
    return 0.2

def crashes(output):
    return 1 / 0
"""
EXPECTED = [
    ({"type": "shell", "cmd": "grep -q keep cart.py"}, "pass", ""),
    ({"type": "shell", "cmd": "echo broken; exit 3"}, "fail", "exited with 3: broken"),
    ({"type": "shell", "cmd": "sleep 60", "timeout": 0.1}, "fail", "timed out"),
    ({"type": "file_exists", "path": "new é.txt"}, "pass", ""),
    ({"type": "file_exists", "path": "tests/old.py"}, "fail", "does not exist"),
    ({"type": "file_exists", "path": "link"}, "fail", "leads out of the workspace"),
    ({"type": "file_contains", "path": "new é.txt", "pattern": r"^Total: \d$"}, "pass", ""),
    ({"type": "file_contains", "path": "cart.py", "value": "++count"}, "pass", ""),
    ({"type": "file_contains", "path": "cart.py", "value": "KEEP"}, "fail", 'no "KEEP" in `cart.py`'),
    ({"type": "file_contains", "path": "link", "value": "outside"}, "fail", "leads out of the workspace"),
    ({"type": "file_contains", "path": "pipe", "value": "a"}, "fail", "not a regular file"),
    ({"type": "unchanged", "paths": ["README.md", "test", "*.toml", "old.py"]}, "pass", ""),
    ({"type": "unchanged", "paths": ["tests/"]}, "fail", "changed `tests/old.py`"),
    ({"type": "unchanged", "paths": ["*.log"]}, "fail", "changed `debug.log`"),
    ({"type": "unchanged", "paths": ["tests", "!tests/old.py"]}, "pass", ""),
    ({"type": "unchanged", "paths": ["!cart.py", "!*.bin"]}, "fail", "changed `debug.log`"),
    ({"type": "forbidden", "pattern": r"^\+\+count$"}, "fail", "added in `cart.py`: ++count"),
    ({"type": "forbidden", "pattern": "^except:$", "message": "No bare except"}, "fail", "No bare except"),
    ({"type": "forbidden", "pattern": r"except:\n\s+pass"}, "fail", "added in `cart.py`"),
    ({"type": "forbidden", "pattern": "TODO"}, "fail", "added in `new é.txt`: @@ TODO"),
    ({"type": "forbidden", "pattern": r"keep|cart\.py|literal|dev/null|No newline|drop"}, "pass", ""),
    ({"type": "forbidden", "pattern": "^-- drop", "in": "removed"}, "fail", "removed in `cart.py`: -- drop"),
    ({"type": "forbidden", "pattern": r"keep|count|old\.py", "in": "removed"}, "pass", ""),
    ({"type": "python", "function": "checks:asserts"}, "pass", ""),
    ({"type": "python", "function": "checks:asserts", "arguments": {"word": "No"}}, "fail", "said Done"),
    ({"type": "python", "function": "checks:sees"}, "pass", ""),
    ({"type": "python", "function": "checks:explains"}, "fail", "too short"),
    ({"type": "python", "function": "checks:falls_through"}, "fail", "returned None"),
    ({"type": "python", "function": "checks:scores"}, "error", "returned 0.2"),
    ({"type": "python", "function": "checks:crashes"}, "error", "ZeroDivisionError"),
]


def test_state_and_python_checks(project):
    fixture = {"cart.py": "keep = 1\n-- drop\n", "tests/old.py": "x\n", "README.md": "x", ".gitignore": "*.log"}
    for name, text in fixture.items():
        project.write(f"repo/{name}", text)
    project.write("checks.py", CHECKS)
    env = {"OUTSIDE": str(project.write("outside.txt", "outside"))}
    case = {"input": "Go", "fixture": "repo", "env": env, "checks": [check for check, _, _ in EXPECTED]}
    project.suite(project.script(AGENT), [case])
    project.evalkit("run", "-k", 1, expect=1)
    for (check, outcome, said), result in zip(EXPECTED, project.trials()[0]["checks"], strict=True):
        assert (result["outcome"], said in result["message"]) == (outcome, True), (check, result)
