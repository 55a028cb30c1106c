"""A stand-in for a model: a chat endpoint on loopback, whose replies come from a function."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


def call(number: int, tool: str, arguments: object) -> dict[str, Any]:
    function = {"name": tool, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": f"call-{number}", "type": "function", "function": function}]}


@contextmanager
def serving(reply: Callable[[dict[str, Any]], dict[str, Any]]) -> Iterator[str]:
    """Yields the endpoint's URL. `reply` turns a request into the assistant's message."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            choice = {"index": 0, "delta": {"role": "assistant", **message}, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
            usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
            chunk = {"id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [choice], "usage": usage}
            self.answer("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

        def do_GET(self) -> None:
            self.answer("application/json", json.dumps({"object": "list", "data": []}))

        def answer(self, kind: str, body: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
