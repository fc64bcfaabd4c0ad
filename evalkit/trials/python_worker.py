"""Runs under the project's interpreter: imports its code once, then forks for each session.

It uses only the standard library of Python 3.9, and never imports evalkit.
"""

from __future__ import annotations

import importlib
import inspect
import json
import os
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

PROJECT = os.getcwd()  # an agent may move into its workspace, and even delete it


def resolve(target: str) -> Any:
    module, _, name = target.partition(":")
    if module.endswith(".py"):
        folder, module = os.path.split(module[:-3])
        sys.path.insert(0, os.path.normpath(os.path.join(PROJECT, folder)))
    found = importlib.import_module(module)
    for part in filter(None, name.split(".")):
        found = getattr(found, part)
    return found


def call(function: Any, arguments: dict[str, Any], keywords: dict[str, Any] | None) -> Any:
    """Passes the arguments that it names. A first parameter under another name gets the first argument."""
    if "workdir" in arguments:
        arguments["workdir"] = Path(arguments["workdir"])
    if keywords is not None:  # a tool: nothing is guessed, so that the model hears of a wrong argument
        wanted = inspect.signature(function).parameters
        return function(**{**keywords, **{name: value for name, value in arguments.items() if name in wanted}})
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            named = {**dict(list(arguments.items())[len(positional) :]), **named}
        elif parameter.name in arguments and parameter.kind is not parameter.POSITIONAL_ONLY:
            named[parameter.name] = arguments[parameter.name]
        elif parameter.name in arguments:
            positional.append(arguments[parameter.name])
        elif place == 0 and arguments and parameter.kind is not parameter.KEYWORD_ONLY:
            positional.append(next(iter(arguments.values())))
    return function(*positional, **named)


def describe(error: BaseException) -> dict[str, Any]:
    causes: list[dict[str, Any]] = []
    cause: BaseException | None = error
    while cause is not None and len(causes) < 10:
        response = getattr(cause, "response", None)
        statuses = [getattr(holder, key, None) for holder in (cause, response) for key in ("status_code", "status")]
        if isinstance(response, dict):  # botocore's
            statuses.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
        headers = getattr(response, "headers", None) or getattr(cause, "headers", None)
        causes.append(
            {
                "classes": [f"{kind.__module__}.{kind.__name__}" for kind in type(cause).__mro__],
                "status": next((status for status in statuses if isinstance(status, int)), None),
                "retry_after": headers.get("retry-after") if headers and hasattr(headers, "get") else None,
            }
        )
        # A task group wraps what its first task raised.
        grouped = getattr(cause, "exceptions", ()) if type(cause).__name__.endswith("ExceptionGroup") else ()
        cause = grouped[0] if grouped else cause.__cause__ or cause.__context__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    own = [frame for frame in frames if frame.filename.startswith(PROJECT) and "-packages" not in frame.filename]
    place = f" ({os.path.relpath(own[-1].filename, PROJECT)}, line {own[-1].lineno})" if own else ""
    return {"name": type(error).__name__, "message": str(error), "place": place, "causes": causes}


def plain(value: Any) -> Any:
    """JSON for what agents commonly return: pydantic models, SDK objects, dataclasses, paths."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        raise TypeError("a generator is not a reply: return the whole answer")
    return float(value) if type(value).__name__ == "Decimal" else str(value)


def swap_ports(swaps: dict[int, int]) -> None:
    """A client made at import knows only the meter's shared port; this sends it to the trial's own."""

    def swapping(connect: Any) -> Any:
        def swapped(self: socket.socket, address: Any) -> Any:
            if isinstance(address, tuple) and address[0] == "127.0.0.1":
                address = (address[0], swaps.get(address[1], address[1]))
            return connect(self, address)

        return swapped

    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, swapping(getattr(socket.socket, name)))


def serve(connection: socket.socket) -> None:
    """One session, in its own process."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if "numpy.random" in sys.modules:  # or every trial would draw the same numbers
        sys.modules["numpy.random"].seed()
    connection.sendall(b"%d\n" % os.getpid())
    lines = connection.makefile("rb")
    opening = json.loads(lines.readline())
    os.environ.update(opening["env"])
    if opening["port_swaps"]:
        swap_ports(dict(opening["port_swaps"]))
    loop = None
    for line in lines:
        request = json.loads(line)
        try:
            value = call(resolve(request["target"]), request["arguments"], request["keywords"])
            if inspect.isawaitable(value):
                loop = loop or importlib.import_module("asyncio").new_event_loop()
                value = loop.run_until_complete(value)
            answer = json.dumps({"value": value, "is_tuple": isinstance(value, tuple)}, default=plain)
        except BaseException as error:
            answer = json.dumps({"raised": describe(error)}, default=str)
        connection.sendall(answer.encode() + b"\n")


def preload(targets: list[str]) -> dict[str, Any]:
    try:
        for target in targets:
            resolve(target)
    except BaseException as error:
        return {"raised": describe(error)}
    return {"value": threading.active_count(), "is_tuple": False}


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    control.set_inheritable(False)
    sys.path[0] = PROJECT
    os.dup2(2, 1)  # evalkit keeps only the end of stderr, so no amount of printing can hurt
    targets, sys.argv[1:] = sys.argv[2:], []
    control.sendall(json.dumps(preload(targets), default=str).encode() + b"\n")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection:
            connection.setblocking(True)
            connection.set_inheritable(False)
            if os.fork() == 0:
                try:
                    control.close()
                    serve(connection)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    main()
