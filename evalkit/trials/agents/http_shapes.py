"""Maps evalkit's request and reply to those of an endpoint that exists already."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import jsonpath

from evalkit.cases.case import Input
from evalkit.config import HttpEndpoint
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.trials.agents.base import AgentFailure, Request
from evalkit.trials.agents.chat import text_of
from evalkit.trials.agents.conversation import as_messages
from evalkit.trials.record import as_text

REQUEST_FIELDS = ("input", "message", "messages", "session", "case_id", "trial", "workdir", "env", "model", "budget")
LIST_FIELDS = ("tool_calls", "trace", "messages")
Query = jsonpath.JSONPath | jsonpath.CompoundJSONPath


class Shapes:
    def __init__(self, endpoint: HttpEndpoint, config_file: Path) -> None:
        self._config_file = config_file
        self._body = self._compile_body(endpoint.body)
        self._reply = {field: self._compile(path) for field, path in endpoint.reply.items()}

    def request(self, request: Request, input: Input) -> Any:
        if self._body is None:
            return request.as_json(input)
        messages = as_messages(input)
        # A stateful server needs a session for every trial, or one would hear another.
        session = request.session or str(uuid4())
        extra = {"message": text_of(messages[-1].get("content")), "messages": messages, "session": session}
        return _fill(self._body, request.as_json(input) | extra)

    def reply(self, data: Any) -> Any:
        if not self._reply:
            return data
        reply = {"output": data} if "output" not in self._reply else {}
        for field, query in self._reply.items():
            found = query.findall(data) if isinstance(data, dict | list) else [data] * (str(query) == "$")
            if field in LIST_FIELDS and (found or _has_container(query, data)):
                reply[field] = found[0] if len(found) == 1 and isinstance(found[0], list | None) else found
            elif found:
                reply[field] = _one(field, found)
        if reply.get("output") is not None:
            return reply
        if isinstance(data, dict) and data.get("error"):
            return {"error": data["error"]}
        raise AgentFailure(f"Nothing in the reply matches `{self._reply.get('output', '$')}`: {as_text(data)}")

    def _compile(self, path: str) -> Query:
        try:
            return jsonpath.compile(path)
        except jsonpath.JSONPathError as error:
            raise self._invalid(f"`{path}` is not a JSONPath: {error.message}.", "Write it as `$.field`.") from None

    def _compile_body(self, template: Any) -> Any:
        match template:
            case dict():
                return {key: self._compile_body(value) for key, value in template.items()}
            case list():
                return [self._compile_body(item) for item in template]
            case str() if template.startswith("$."):
                field = template[2:].partition(".")[0].partition("[")[0]
                if field not in REQUEST_FIELDS:
                    fix = did_you_mean(field, REQUEST_FIELDS) or f"Use one of {', '.join(REQUEST_FIELDS)}."
                    raise self._invalid(f"The request has no `{field}`.", fix)
                return self._compile(template)
        return template

    def _invalid(self, message: str, fix: str) -> InvalidInput:
        return InvalidInput(Problem(f"`agent.http`: {message}", fix, self._config_file))


def _singular(query: Query) -> bool:
    return isinstance(query, jsonpath.JSONPath) and query.singular_query()


def _has_container(query: Query, data: Any) -> bool:
    """Whether `$.actions[*].tool` matches nothing for want of actions. With no `$.actions`, nothing is known."""
    if _singular(query) or not isinstance(data, dict | list):
        return False
    if not isinstance(query, jsonpath.JSONPath):
        return True
    parents = (jsonpath.JSONPath(env=query.env, segments=query.segments[:end]) for end in range(len(query.segments)))
    return all(parent.findall(data) for parent in parents if parent.singular_query())


def _one(field: str, found: list[Any]) -> Any:
    if len(found) > 1 and field == "output":
        return "\n".join(found) if all(isinstance(part, str) for part in found) else found
    if field in ("steps", "usd") and all(type(part) in (int, float) for part in found):
        return sum(found)
    return found[-1]


def _fill(template: Any, fields: dict[str, Any]) -> Any:
    match template:
        case dict():
            return {key: _fill(value, fields) for key, value in template.items()}
        case list():
            return [_fill(item, fields) for item in template]
        case jsonpath.JSONPath() | jsonpath.CompoundJSONPath():
            found = template.findall(fields)
            return next(iter(found), None) if _singular(template) else found
    return template
