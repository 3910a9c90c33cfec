"""What a real coordinator can't be made to do on cue. The rest is in use_client.py."""

import json
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer

from muster_bus import Client, MusterError


def answer(status: int, body: object) -> bytes:
    return f"HTTP/1.0 {status} -\r\n\r\n{body if isinstance(body, str) else json.dumps(body)}".encode()


OUTAGE = answer(503, {"code": "unavailable", "detail": "Redis is away."})
CUT_SHORT = b'HTTP/1.0 200 -\r\nContent-Length: 99\r\n\r\n{"id":'
OPEN, CLOSED = (answer(200, {"id": "r", "state": state}) for state in ("working", "completed"))


class Trouble(unittest.TestCase):
    def serving(self, *answers: bytes, retry_for: float = 30) -> Client:
        script, self.heard = list(answers), list[dict[str, str]]()
        heard = self.heard

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                heard.append({"path": self.path, **self.headers})
                self.wfile.write(script.pop(0))

            do_POST = do_GET  # noqa: N815

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return Client(f"http://127.0.0.1:{server.server_port}", "token", retry_for=retry_for)

    def test_repeats_a_start_under_one_key(self) -> None:
        self.assertEqual(self.serving(b"", CUT_SHORT, OUTAGE, OPEN).start(agent="a").id, "r")
        self.assertEqual((len(self.heard), len({one["Idempotency-Key"] for one in self.heard})), (4, 1))

    def test_repeats_no_call_that_could_act_twice(self) -> None:
        with self.assertRaisesRegex(MusterError, "Redis is away"):
            self.serving(OUTAGE, OPEN).decide("a/b", "approve")
        self.assertEqual([one["path"] for one in self.heard], ["/v1/reviews/a%2Fb/decision"])

    def test_gives_up_on_an_outage(self) -> None:
        with self.assertRaisesRegex(MusterError, "Redis is away"):
            self.serving(OUTAGE, OPEN, retry_for=0).run("r")

    def test_tells_an_answer_that_is_not_musters(self) -> None:
        with self.assertRaises(MusterError) as raised:
            self.serving(answer(302, "<html>")).run("r")
        self.assertEqual((raised.exception.code, raised.exception.status), ("bad-answer", 302))

    def test_resumes_a_stream_that_was_cut_within_an_event(self) -> None:
        first, second = (
            answer(200, 'data: {"seq":1}\n\n: ping\n\ndata: {"se'),
            answer(200, 'data: {"seq":2}\n\n'),
        )
        client = self.serving(first, OPEN, OUTAGE, CLOSED, second)
        self.assertEqual(list(client.follow_events("r")), [{"seq": 1}, {"seq": 2}])
        self.assertEqual(self.heard[-1]["Last-Event-ID"], "1")
