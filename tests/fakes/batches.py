"""Adds the Message Batches API to a FakeAnthropic, whose script answers each request of a batch."""

import json
import re
import threading
from datetime import UTC, datetime

from aiohttp import web

from tests.fakes.anthropic import Failure, message


class FakeBatches:
    def __init__(self, anthropic):
        self.anthropic = anthropic
        self.batches = {}  # the rows of results, by id
        self.created_at = {}
        self.expire = False
        self.hold_from = None  # from the batch of this number on, none ends
        self.held = threading.Event()  # set once such a batch has been asked about
        self.lose_answers = 0  # so many creations succeed and answer 502
        routes = anthropic.app.router
        routes.add_post("/v1/messages/batches", self.create)
        routes.add_get("/v1/messages/batches", self.list)
        routes.add_get("/v1/messages/batches/{id}", self.retrieve)
        routes.add_get("/v1/messages/batches/{id}/results", self.results)

    async def create(self, request):
        entries = (await request.json())["requests"]
        ids = [entry["custom_id"] for entry in entries]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", id) for id in ids):
            return web.json_response(Failure(400, "bad custom_id").body(), status=400)
        id = f"msgbatch_{len(self.batches) + 1}"
        self.batches[id] = [{"custom_id": e["custom_id"], "result": await self.result(e["params"])} for e in entries]
        self.created_at[id] = datetime.now(UTC).isoformat()
        if self.lose_answers:
            self.lose_answers -= 1
            return web.Response(status=502, text="Bad Gateway")
        return web.json_response(self.status(request, id))

    async def result(self, params):
        if self.expire:
            return {"type": "expired"}
        answer = await self.anthropic.answer(params)
        if isinstance(answer, Failure):
            return {"type": "errored", "error": answer.body()}
        return {"type": "succeeded", "message": message(params, answer)}

    def is_held(self, id):
        return self.hold_from is not None and int(id.rpartition("_")[2]) >= self.hold_from

    def status(self, request, id):
        ended = not self.is_held(id)
        counts = dict.fromkeys(["processing", "succeeded", "errored", "canceled", "expired"], 0)
        for row in self.batches[id]:
            counts[row["result"]["type"] if ended else "processing"] += 1
        return {
            "id": id,
            "type": "message_batch",
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "created_at": self.created_at[id],
            "results_url": f"{request.url.origin()}/v1/messages/batches/{id}/results" if ended else None,
        }

    async def list(self, request):
        newest_first = [self.status(request, id) for id in reversed(self.batches)]
        return web.json_response({"data": newest_first, "has_more": False, "first_id": None, "last_id": None})

    async def retrieve(self, request):
        id = request.match_info["id"]
        if id not in self.batches:
            return web.json_response(Failure(404).body(), status=404)
        if self.is_held(id):
            self.held.set()
        return web.json_response(self.status(request, id))

    async def results(self, request):
        unordered = reversed(self.batches[request.match_info["id"]])
        return web.Response(
            text="".join(json.dumps(row) + "\n" for row in unordered), content_type="application/binary"
        )
