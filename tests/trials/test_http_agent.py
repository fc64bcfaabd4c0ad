import asyncio
import re
import sys

import pytest
from aiohttp import web

from tests.fakes.loopback import serve
from tests.processes import alive

NEVER_SORRY = [{"type": "not_contains", "value": "sorry"}]


def cases(*names, **fields):
    return [{"id": name, "input": name, "checks": NEVER_SORRY, **fields} for name in names]


def test_how_each_response_is_counted(project):
    responses = {
        "good": (200, '{"output": "fine"}', "pass"),
        "cut-off": (200, '{"output": "fi', "fail"),
        "prose": (200, "fine", "fail"),
        "no-output": (200, '{"answer": "fine"}', "fail"),
        "crash": (500, '{"output": "fine"}', "fail"),
        "redirect": (307, "", "fail"),
        "hangs": (200, "", "fail"),
        "reports-error": (200, '{"error": "busy"}', "error"),
        **{str(status): (status, "", "error") for status in (429, 502, 503, 529)},
    }

    async def agent(request):
        name = (await request.json())["input"]
        await asyncio.sleep(60 * (name == "hangs"))
        return web.Response(status=responses[name][0], text=responses[name][1], headers={"Location": "/elsewhere"})

    with serve(agent) as url:
        project.suite(
            {"http": url, "retries": 0}, [*cases(*responses.keys() - {"hangs"}), *cases("hangs", timeout=0.3)]
        )
        project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=3)
    outcomes = {trial["case_id"]: trial["outcome"] for trial in project.trials()}
    assert outcomes == {name: outcome for name, (*_, outcome) in responses.items()}


def test_no_connection_is_incomplete(project):
    with serve(web.Application()) as url:
        project.suite({"http": url, "retries": 1}, cases("a"))
    assert "No connection" in project.evalkit("run", expect=3).stdout


def test_configured_headers_are_sent_and_redacted(project):
    async def agent(request):
        return web.json_response({"output": f"sorry, {request.headers['X-Team'].split()[1]} is refused"})

    with serve(agent) as url:
        project.suite({"http": {"url": "${URL}/chat", "headers": {"X-Team": "Bearer ${WORD}"}}}, cases("a"))
        project.evalkit("run", env={"URL": url, "WORD": "open-sesame"}, expect=1)
    assert project.trials()[0]["reply"]["output"] == "sorry, [redacted] is refused"


def test_cookies_last_for_a_conversation_only(project):
    async def agent(request):
        turn = int(request.cookies.get("turn", 0)) + 1
        response = web.json_response({"output": turn})
        response.set_cookie("turn", str(turn))
        return response

    with serve(agent) as url:
        project.suite({"http": url}, cases("a", turns=["b", "c"]))
        project.evalkit("run", "-k", 3, "--concurrency", 1, expect=0)
    assert [trial["reply"]["output"] for trial in project.trials()] == [3, 3, 3]


SERVER = """
    import json, os
    from http.server import BaseHTTPRequestHandler, HTTPServer
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200); self.end_headers()
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.do_GET()
            said = {"text": f"{asked['q']['text']} in {asked['lang']}", "actions": [{"tool": "search"}], "n": 2}
            self.wfile.write(json.dumps({"data": said}).encode())
    open("pid", "w").write(str(os.getpid()))
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    """


def endpoint(**changes):
    return {
        "url": "http://127.0.0.1:${PORT}/chat",
        "start": f"{sys.executable} server.py",
        "ready": "/health",
        "body": {"q": {"text": "$.message"}, "lang": "en"},
        "reply": {"output": "$.data.text", "tool_calls": "$.data.actions[*].tool", "steps": "$.data.n"},
        **changes,
    }


def test_an_endpoint_with_its_own_shapes_is_started_and_stopped(project):
    project.write("server.py", SERVER)
    checks = [{"type": "equals", "value": "$.trial in en"}, {"type": "tool_called", "name": "search"}]
    project.suite({"http": endpoint()}, [{"id": "a", "input": "$.trial", "checks": checks}])
    project.evalkit("run", "-k", 2, expect=0)
    assert project.run_json()["metrics"]["steps"] == 2
    assert not alive(project.read("pid"))


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"start": "echo cannot bind; exit 1"}, 3, "cannot bind"),
        ({"body": {"q": "$.mesage"}}, 2, "Did you mean `message`?"),
        ({"headers": {"X-Key": "two\nlines"}}, 2, "`X-Key` holds a line break"),
        ({"url": "http://me:pw@127.0.0.1:${PORT}", "headers": {"authorization": "x"}}, 2, "Keep one"),
        ({"reply": {"output": "$.["}}, 2, "JSONPath"),
        ({"reply": {"output": "$.answer"}}, 3, "Nothing in the reply matches"),
    ],
)
def test_an_endpoint_that_is_described_wrongly(project, changes, code, words):
    project.write("server.py", SERVER)
    project.suite({"http": endpoint(**changes)}, cases("a"))
    done = project.evalkit("run", "-k", 1, expect=code)
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize(("path", "code"), [("$.actions[*].tool", 0), ("$.action[*].tool", 3)])
def test_a_path_to_a_list_that_is_not_there_is_no_record_of_tools(project, path, code):
    async def agent(request):
        return web.json_response({"text": "ok", "actions": []})

    with serve(agent) as url:
        http = {"url": url, "reply": {"output": "$.text", "tool_calls": path}}
        project.suite({"http": http}, cases("a", must_not_call="pay"))
        project.evalkit("run", "-k", 1, expect=code)


def test_a_server_that_holds_the_port_already_is_not_mistaken_for_the_agent(project):
    with serve(web.Application()) as url:
        project.suite({"http": endpoint(url=url)}, cases("a"))
        assert "in use" in project.evalkit("run", expect=3).stdout


def test_a_server_that_dies_is_reported_with_its_last_words(project):
    project.write("server.py", SERVER.replace("asked = ", "os.write(2, b'out of memory'); os._exit(7); asked = "))
    project.suite({"http": endpoint()}, cases("a"))
    assert re.search("server exited with 7: .*out of memory", project.evalkit("run", expect=3).stdout)
