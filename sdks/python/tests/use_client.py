"""Drives runs through the client, and prints what it saw as JSON. See test/python/worker.spec.ts."""

import json

from muster_bus import Client, MusterError

client = Client()
applied = client.apply("""
kind: Workflow
name: approval
steps:
  heard: { wait: { signal: go } }
  report: { agent: report, needs: [heard] }
  check: { review: { actual: "${{ steps.heard.output }}" }, needs: [report] }
output: ${{ steps.check.output }}
""")
run = client.start(workflow="approval", idempotency_key="clé 1")
again = client.start(workflow="approval", idempotency_key="clé 1")
waiting = client.wait(run.id, timeout=0)
client.signal(run.id, "go", {"é": "😀"})
paused = client.wait(run.id)
(review,) = client.reviews(run=run.id)
client.decide(review["id"], "approve")
events = list(client.follow_events(run.id))
canceled = client.cancel(client.start(workflow="approval").id, "No longer needed.")
file = client.blobs.write(b"quiet" * 20_000 for _ in range(30))
shouted = client.wait(client.start(agent="shout", input=file).id).output
try:
    damaged = str(list(client.blobs.read({**client.blobs.write(b"x"), "sha256": file["sha256"]})))
except MusterError as error:
    damaged = error.code
try:
    client.start(agent="ecoh")
except MusterError as error:
    refusal = [error.status, error.code, str(error)]

seen = {
    "applied": [item["name"] for item in applied["items"]],
    "isSameRun": again.id == run.id,
    "states": [waiting.is_closed, paused.state, client.run(run.id).state, canceled.state],
    "output": client.run(run.id).output,
    "events": [event["seq"] for event in events] == list(range(1, len(events) + 1)) and events[-1]["type"],
    "lastReport": list(client.follow_progress(run.id))[-1]["data"],
    "listed": len(list(client.items("/v1/runs", workflow="approval", limit=1))),
    "files": [b"".join(client.blobs.read(shouted)) == b"QUIET" * 600_000, damaged],
    "refusal": refusal,
}
print(json.dumps(seen))
