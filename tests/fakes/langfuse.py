"""Langfuse's `GET /api/public/v2/observations` and `v3/scores`, as its client library and docs describe them."""

from base64 import b64encode

from aiohttp import web

KEYS = {"LANGFUSE_PUBLIC_KEY": "pk-lf-test", "LANGFUSE_SECRET_KEY": "sk-lf-test"}
PAGE = 2
LIMITS = {"/api/public/v2/observations": 1000, "/api/public/v3/scores": 100}


class FakeLangfuse:
    def __init__(self):
        self.rows = []
        self.scores = []
        self.queries = []
        self.status_for = lambda query: None

    def add(self, trace_id, **row):
        number = len(self.rows)
        defaults = {"type": "SPAN", "level": "DEFAULT", "isRootObservation": False, "parentObservationId": "above"}
        started = f"2026-03-01T10:{number // 60:02}:{number % 60:02}.000Z"
        self.rows.insert(0, {"id": f"o{number}", "traceId": trace_id, "startTime": started, **defaults, **row})

    async def handle(self, request):
        query = dict(request.query)
        self.queries.append(query)
        if request.path not in LIMITS:
            return web.Response(status=404)
        if request.headers.get("Authorization") != "Basic " + b64encode(":".join(KEYS.values()).encode()).decode():
            return web.json_response({"message": "Invalid credentials"}, status=401)
        if query.get("parseIoAsJson") == "true" or int(query.get("limit", 50)) > LIMITS[request.path]:
            return web.Response(status=400)
        if status := self.status_for(query):
            return web.Response(status=status, headers={"Retry-After": "0"})
        if "cursor" not in query:
            return web.json_response({"data": [], "meta": {"cursor": "0"}})
        groups = query.get("fields", "").split(",")
        if request.path.endswith("scores"):
            rows = [score for score in self.scores if score["name"] == query["name"]]
            hidden = [key for key, group in (("subject", "subject"), ("comment", "details")) if group not in groups]
        else:
            keys = query.keys() & {"traceId", "level", "isRootObservation", "environment"}
            rows = [row for row in self.rows if all(str(row.get(key)).lower() == query[key].lower() for key in keys)]
            rows = [row for row in rows if row["startTime"] >= query.get("fromStartTime", "")]
            hidden = () if "io" in groups else ("input", "output")
        start = int(query["cursor"])
        data = [{key: row[key] for key in row if key not in hidden} for row in rows[start : start + PAGE]]
        meta = {"cursor": str(start + PAGE)} if start + PAGE < len(rows) else {}
        return web.json_response({"data": data, "meta": meta})
