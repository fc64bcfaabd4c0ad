"""An agent that knows nothing of the meter gets its steps, tokens, cost and tool calls."""

import asyncio
import itertools
import json
import sys
from pathlib import Path

import pytest
from aiohttp import web

from tests.fakes.anthropic import Failure, say, server_sent, use
from tests.meter.plain import CALL_USD, LOOP, MODEL, case, looping

PRICES = {"messages": (1, 5), "chat": (2.5, 10), "responses": (2.5, 10)}


def test_every_call_of_the_real_sdks_is_billed_to_its_trial_at_concurrency_16(project, provider):
    prompts = [
        f"{api} {mode} {number}"
        for number, (api, mode, _) in enumerate(itertools.product(PRICES, ("whole", "streamed"), range(3)), 1)
    ]
    arrived, sixteen_at_once = set(), asyncio.Event()

    async def script(body):
        history = body.get("messages") or body["input"]
        prompt = history[0]["content"]
        number = int(prompt.split()[-1])
        arrived.add(prompt)
        if len(arrived) >= 16:
            sixteen_at_once.set()
        await sixteen_at_once.wait()
        fields = {"usage": {"input_tokens": 1000 * number, "output_tokens": number}}
        fields["model"] = body["model"] + ("-20251001" if prompt.startswith("messages") else "-2024-08-06")
        if len(history) // 2 < number % 3 + 1:
            return use("search", {"q": prompt}, **fields)
        return say(f"answer to {prompt}", **fields)

    fake = provider(script, compress=True)
    project.write("sdk_agents.py", Path(__file__).with_name("sdk_agents.py").read_text())
    cases = [
        case(text.replace(" ", "-"), input=text, checks=[{"type": "equals", "value": f"answer to {text}"}])
        for text in prompts
    ]
    project.suite({"python": "sdk_agents:run", "interpreter": sys.executable, "meter": True}, cases, concurrency=16)
    project.evalkit("run", "-k", 1, expect=0)

    trials = project.trials()
    assert len(trials) == 18
    for trial in trials:
        api, _, number = trial["case_id"].split("-")
        prompt, number, reply = trial["case_id"].replace("-", " "), int(number), trial["reply"]
        steps = number % 3 + 2
        assert (trial["outcome"], reply["steps"], reply["tokens"]) == ("pass", steps, steps * 1001 * number)
        assert reply["usd"] == pytest.approx(steps * number * (1000 * PRICES[api][0] + PRICES[api][1]) / 1e6)
        assert reply["model"] == ("claude-haiku-4-5-20251001" if api == "messages" else "gpt-4o-2024-08-06")
        tools = [(e["name"], e["input"], e["output"]) for e in reply["trace"] if e["kind"] == "tool"]
        assert tools == [("search", {"q": prompt}, f"found {prompt}")] * (steps - 1)
    assert sum(trial["reply"]["steps"] for trial in trials) == len(fake.requests)


def test_keys_pass_through_and_are_never_stored(project, provider):
    fake = provider()
    project.suite(looping(project), [case()])
    done = project.evalkit("run", "-k", 1, env={"ANTHROPIC_API_KEY": "sk-ant-not-to-be-kept"}, expect=0)
    assert fake.headers[0]["x-api-key"] == "sk-ant-not-to-be-kept"
    written = b"".join(file.read_bytes() for file in project.path.rglob("*") if file.is_file())
    assert b"not-to-be-kept" not in written + (done.stdout + done.stderr).encode()


@pytest.mark.parametrize("path", ["ANTHROPIC_BASE_URL}/v1/messages", "OPENAI_BASE_URL}/chat/completions"])
def test_a_stream_is_not_held_back(project, provider, path):
    seen = project.path / "seen"

    async def until_the_agent_has_the_start():
        while not seen.exists():
            await asyncio.sleep(0.01)

    provider(say("firstHALF2", pause=until_the_agent_has_the_start))
    body = f"""
for line in post("{{{path}".format(**os.environ), model="{MODEL}", messages=[], stream=True):
    if b"first" in line:
        open({str(seen)!r}, "w").close()
print("read it all")
"""
    project.suite(looping(project, body, timeout=30), [case()])
    project.evalkit("run", "-k", 1, expect=0)
    assert project.trials()[0]["reply"]["usd"] == pytest.approx(CALL_USD)


CHAT_STREAM = """
stream = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", model="gpt-4o", messages=[], stream=True)
print(next(iter(stream)) if request["input"] == "hangs-up" else stream.read())
"""


def test_a_stream_that_the_agent_hangs_up_on_is_still_billed(project, provider):
    provider(say("Done.", pause=lambda: asyncio.sleep(0.2)))
    project.suite(looping(project, CHAT_STREAM), [case("hangs-up")])
    project.evalkit("run", "-k", 1, expect=0)
    assert project.trials()[0]["reply"]["usd"] == pytest.approx(0.0042)


def test_a_stream_with_no_usage_has_an_unknown_cost_and_cannot_be_capped(project, provider):
    fake = provider(lambda body: Failure(400) if "stream_options" in body else "Done.", usage=False)
    project.suite(looping(project, CHAT_STREAM), [case("free"), case("capped", budget={"usd": 1})])
    project.evalkit("run", "-k", 1, expect=3)
    trials = {trial["case_id"]: trial for trial in project.trials()}
    free = trials["free"]["reply"]
    assert (trials["free"]["outcome"], free["steps"], free.get("usd"), free.get("tokens")) == ("pass", 1, None, None)
    assert trials["capped"]["outcome"] == "error"
    assert "no count of tokens" in trials["capped"]["reason"]
    assert len(fake.requests) == 4  # each was sent again as the agent wrote it


def test_embeddings_cost_money_but_no_step_and_other_requests_pass_through(project, provider):
    async def count(request):
        return web.json_response({"input_tokens": 7, "query": request.query_string})

    provider(routes=[web.post("/v1/messages/count_tokens", count)])
    body = f"""
post(os.environ["OPENAI_BASE_URL"] + "/embeddings", model="text-embedding-3-small", input="x").read()
loop("hello", "{MODEL}")
print(post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages/count_tokens?beta=true").read().decode())
"""
    project.suite(looping(project, body), [case()])
    project.evalkit("run", "-k", 1, expect=0)
    reply = project.trials()[0]["reply"]
    assert json.loads(reply["output"]) == {"input_tokens": 7, "query": "beta=true"}
    assert (reply["steps"], reply["usd"]) == (1, pytest.approx(CALL_USD + 0.00002))


def test_measured_figures_replace_those_that_the_agent_claims_over_all_turns(project, provider):
    provider([use("search", {}), "Hello.", "Goodbye."])
    body = f'print(json.dumps({{"output": loop(request["input"], "{MODEL}"), "steps": 1, "usd": 0}}))'
    project.suite(looping(project, body), [case(turns=["Bye"])])
    project.evalkit("run", "-k", 1, expect=0)
    reply = project.trials()[0]["reply"]
    assert (reply["steps"], reply["usd"]) == (3, pytest.approx(3 * CALL_USD))
    assert [event["kind"] for event in reply["trace"]] == ["model", "tool", "model", "user", "model"]


SWALLOWS = f"""
try:
    print(loop("hello", "{MODEL}"))
except OSError:
    print("Sorry, try again later.")
"""


@pytest.mark.parametrize(("status", "outcome"), [(529, "error"), (500, "error"), (401, "error"), (400, "fail")])
def test_an_outage_is_an_error_and_a_bad_request_is_the_agents_failure(project, provider, status, outcome):
    provider(Failure(status))
    project.suite(looping(project, f'sys.tracebacklimit = 0\nloop("hello", "{MODEL}")', retries=0), [case()])
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json")
    assert {trial["outcome"] for trial in project.trials()} == {outcome}


def test_an_outage_that_the_agent_swallows_is_tried_again_and_not_graded(project, provider):
    provider([Failure(503, headers={"retry-after": "0"}), "Done."])
    project.suite(looping(project, SWALLOWS), [case()])
    project.evalkit("run", "-k", 1, expect=0)
    (trial,) = project.trials()
    assert (trial["reply"]["output"], trial["retries"], trial["reply"]["steps"]) == ("Done.", 1, 1)


@pytest.mark.parametrize(("status", "message"), [(200, "Overloaded"), (400, "Your credit balance is too low.")])
def test_the_providers_trouble_is_an_error_under_any_status(project, provider, status, message):
    provider(Failure(status, message))
    project.suite(looping(project, SWALLOWS, retries=0), [case()])
    project.evalkit("run", "-k", 1, expect=3)


def test_a_call_that_was_out_already_does_not_hide_an_outage(project, provider):
    both_in = asyncio.Barrier(2)

    async def script(body):
        if await both_in.wait():
            return Failure(529)
        return await asyncio.sleep(0.1, "Done.")

    provider(script)
    fan_out = "from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor() as pool:\n"
    fan_out += f'    pool.map(loop, "ab", ["{MODEL}"] * 2)'
    project.suite(looping(project, fan_out, retries=0), [case()])
    project.evalkit("run", "-k", 1, expect=3)


def test_a_provider_that_cannot_be_reached_is_an_error(project):
    project.suite(looping(project, SWALLOWS, retries=0), [case()])
    project.evalkit("run", "-k", 1, expect=3)
    assert "connection to 127.0.0.1 failed" in project.trials()[0]["reason"]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"type": "error", "error": {"type": "overloaded_error"}}, "ended in an error"),
        ({"choices": [{"delta": {"content": "Half of"}}]}, "ended before the reply did"),
    ],
)
def test_a_stream_that_breaks_off_is_an_outage(project, provider, event, words):
    provider(lambda body: web.Response(body=server_sent(event), content_type="text/event-stream"))
    project.suite(looping(project, CHAT_STREAM, retries=0), [case()])
    project.evalkit("run", "-k", 1, expect=3)
    assert words in project.trials()[0]["reason"]


SERVER = f"""
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Agent(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = json.dumps({{"output": loop(request["input"], "{MODEL}")}}).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Agent).serve_forever()
"""


def served(project, cases, concurrency, **agent):
    project.write("server.py", LOOP + SERVER)
    http = {"url": "http://127.0.0.1:${PORT}/", "start": f"{sys.executable} -S server.py"}
    project.suite({"http": http, "meter": True, **agent}, cases, concurrency=concurrency)


def test_a_server_with_one_trial_at_a_time_gets_each_trials_figures(project, provider):
    provider([use("search", {}), "Done."])
    served(project, [case("first"), case("second")], 1)
    project.evalkit("run", "-k", 1, expect=0)
    assert [trial["reply"]["steps"] for trial in project.trials()] == [2, 1]


def test_a_server_that_carries_on_with_a_stopped_trial_is_not_billed_to_the_next(project, provider):
    fake = provider(lambda body: use("search", {}) if body["messages"][0]["content"] == "a-loop" else "Done.")
    served(project, [case("a-loop", budget={"tokens": 2000}), case("b-fine")], 1)
    project.evalkit("run", "-k", 1)
    trials = project.trials()
    assert {(t["case_id"], t["outcome"], t["reply"]["steps"]) for t in trials} == {
        ("a-loop", "fail", 2),
        ("b-fine", "pass", 1),
    }
    assert len(fake.requests) == sum(trial["reply"]["steps"] for trial in trials)


def test_an_outage_behind_a_shared_server_is_no_failure_of_any_trial(project, provider):
    both_in = asyncio.Barrier(2)

    async def script(body):
        await both_in.wait()
        return use("search", {}) if len(body["messages"]) == 1 else Failure(529)

    provider(script)
    served(project, [case("first"), case("second")], 2, retries=0)
    project.evalkit("run", "-k", 1, expect=3)
    assert all("HTTP 529" in trial["reason"] and trial["outcome"] == "error" for trial in project.trials())


def test_a_server_with_several_trials_at_once_gets_a_total_and_no_partial_figures(project, provider):
    all_in = asyncio.Barrier(3)

    async def script(body):
        if len(body["messages"]) > 1:
            await all_in.wait()
            return "Done."
        await all_in.wait()
        return use("search", {})

    provider(script)
    served(project, [case("first"), case("second"), case("capped", budget={"usd": 1})], 3)
    project.evalkit("run", "-k", 1, expect=3)
    run, trials = project.run_json(), {trial["case_id"]: trial for trial in project.trials()}
    assert (run["metrics"]["steps"], run["metrics"]["usd"]) == (None, None)
    assert run["agent_usd"] == pytest.approx(6 * CALL_USD)
    assert "could not tell their calls apart" in project.read("evalkit-out/report.md")
    assert [trials[name]["outcome"] for name in ("first", "second", "capped")] == ["pass", "pass", "error"]
