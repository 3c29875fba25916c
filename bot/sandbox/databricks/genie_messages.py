"""Genie's routes for one message: its rows, charts, downloads, feedback and comments."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator

from aiohttp import web

from .accounts import TOKEN
from .genie import CONVERSATION, SPACE, Genie
from .records import Feedback
from .results import Statement
from .wire import Refusal, hex_id, read_object

MESSAGE = SPACE + CONVERSATION + "/messages/{message}"
ATTACHMENT = MESSAGE + "/attachments/{attachment}"


class Messages:
    def __init__(self, genie: Genie) -> None:
        self.genie, self.workspace = genie, genie.workspace
        self.storage_url = ""
        self._signatures: dict[str, str] = {}
        self._chart_refusals: Counter[str] = Counter()

    def routes(self) -> Iterator[web.RouteDef]:
        for method, path, handler in [
            ("GET", MESSAGE, self._get),
            ("POST", MESSAGE + "/feedback", self._feedback),
            ("POST", MESSAGE + "/comments", self._comment),
            ("GET", MESSAGE + "/comments", self._comments),
            ("GET", ATTACHMENT + "/query-result", self._result),
            ("POST", ATTACHMENT + "/execute-query", self._execute),
            ("GET", ATTACHMENT + "/download-visualization", self._chart),
            ("POST", ATTACHMENT + "/downloads", self._start_download),
            ("GET", ATTACHMENT + "/downloads/{download}", self._download),
        ]:
            yield web.route(method, path, self.workspace.guard(handler, "genie"))
        chunk = r"/api/2.0/sql/statements/{statement}/result/chunks/{index:\d+}"
        yield web.get(chunk, self.workspace.guard(self._chunk, "sql"))

    def storage_routes(self) -> Iterator[web.RouteDef]:
        yield web.get(r"/{statement}/{index:\d+}", self.workspace.guard(self._file, None, "text"))

    def _statement(self, request: web.Request) -> Statement:
        statement = self.genie.turn(request).results.get(request.match_info["attachment"])
        if statement is None:
            raise Refusal(400, "The attachment is not a query.")
        return statement

    async def _get(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(self.genie.turn(request).message())

    async def _feedback(self, request: web.Request) -> web.StreamResponse:
        turn, body = self.genie.turn(request), await read_object(request)
        if body.get("rating") not in ("POSITIVE", "NEGATIVE", "NONE"):
            raise Refusal(400, "rating must be POSITIVE, NEGATIVE or NONE.")
        turn.extras["feedback"] = body
        self.workspace.feedback.append(Feedback(turn.asked, body["rating"], body.get("comment")))
        return web.Response()

    async def _comment(self, request: web.Request) -> web.StreamResponse:
        turn, body = self.genie.turn(request), await read_object(request)
        if not body.get("content"):
            raise Refusal(400, "Field 'content' is required.")
        message = turn.message()
        comment = {key: message[key] for key in ("space_id", "conversation_id", "message_id", "user_id")}
        comment |= {"message_comment_id": hex_id(), "content": body["content"]}
        turn.comments.append(comment | {"created_timestamp": int(time.time() * 1000)})
        return web.json_response(turn.comments[-1])

    async def _comments(self, request: web.Request) -> web.StreamResponse:
        return web.json_response({"comments": self.genie.turn(request).comments})

    async def _result(self, request: web.Request) -> web.StreamResponse:
        if self.genie.turn(request).message()["status"] not in ("EXECUTING_QUERY", "COMPLETED"):
            raise Refusal(400, "The message has no query result in its present state.")
        return web.json_response({"statement_response": self._statement(request).response()})

    async def _execute(self, request: web.Request) -> web.StreamResponse:
        stored, turn = self._statement(request), self.genie.turn(request)
        reply = self.genie.warehouse.execute_query(request, turn.results, stored)
        return web.json_response({"statement_response": reply})

    async def _chunk(self, request: web.Request) -> web.StreamResponse:
        statement = self.genie.statements.get(request.match_info["statement"])
        if statement is None or statement.owner is not request[TOKEN].account or statement.expired:
            raise Refusal(404, "The statement was not found.")
        if (index := int(request.match_info["index"])) >= statement.chunk_count:
            raise Refusal(400, "The statement has no such chunk.")
        return web.json_response(statement.chunk(index))

    async def _start_download(self, request: web.Request) -> web.StreamResponse:
        source = self._statement(request)
        download = Statement(source.query, source.owner, self.storage_url, running=True)
        self.genie.statements[download.id] = download
        self._signatures[download.id] = signature = hex_id()
        return web.json_response({"download_id": download.id, "download_id_signature": signature})

    async def _download(self, request: web.Request) -> web.StreamResponse:
        self._statement(request)
        download_id = request.match_info["download"]
        if request.query.get("download_id_signature", "") != self._signatures.get(download_id):
            raise Refusal(400, "download_id_signature is missing or wrong.")
        download = self.genie.statements[download_id]
        reply = web.json_response({"statement_response": download.response()})
        download.running = False
        return reply

    async def _file(self, request: web.Request) -> web.StreamResponse:
        if "Authorization" in request.headers:
            raise Refusal(400, "Only one way of authenticating is allowed.")
        download_id = request.match_info["statement"]
        if download_id not in self._signatures or request.headers.get("x-key") != download_id:
            raise Refusal(403, "The link is not valid without its headers.")
        text = self.genie.statements[download_id].csv(int(request.match_info["index"]))
        return web.Response(text=text, content_type="text/csv")

    async def _chart(self, request: web.Request) -> web.StreamResponse:
        from .charts import draw  # Pillow is slow to import.

        turn, attachment_id = self.genie.turn(request), request.match_info["attachment"]
        chart = turn.charts.get(attachment_id)
        if chart is None or turn.asked.status != "completed":
            raise Refusal(400, "The attachment is not a visualization of a completed message.")
        if self._chart_refusals[attachment_id] < chart.unavailable:
            self._chart_refusals[attachment_id] += 1
            raise Refusal(404, "The visualization is not available.")
        if chart.hold:
            await chart.hold.hold()
        content = await asyncio.to_thread(draw, chart) if chart.content is None else chart.content
        return web.Response(body=content, content_type="application/octet-stream")
