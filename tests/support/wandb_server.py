"""A loopback stand-in for the W&B server, with just enough of its API for `wandb login`, a run and a grid sweep."""

import base64
import gzip
import itertools
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

KEY = "0123456789" * 4
ENTITY = "someone"
SWEEP = "sweep1"


@dataclass
class StoredRun:
    sweep: str | None = None
    name: str | None = None
    group: str | None = None
    tags: list | None = None
    config: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    exit_codes: list = field(default_factory=list)


class WandbServer(ThreadingHTTPServer):
    """Keeps the path of each request in `requests`, and each run in `runs` by its project and id."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.runs, self.uploads = [], {}, {}
        self.sweep, self.trials = None, iter(())
        self.refused = set()
        """The names of the operations that it denies."""

    def graphql(self, query, variables):
        """Answers by the operation's name. One that it does not know gets an empty answer."""
        name = re.search(r"(?:query|mutation)\s+(\w+)", query)[1]
        if name in self.refused:
            return {"errors": [{"message": "permission denied"}]}, 403
        return {"data": getattr(self, f"_{name}", lambda _: {})(variables)}, 200

    def stream(self, project, run_id, message):
        run, files = self.runs[project, run_id], message.get("files", {})
        if chunk := files.get("wandb-history.jsonl"):
            run.history[chunk["offset"] :] = map(json.loads, chunk["content"])
        if chunk := files.get("wandb-summary.json"):
            run.summary = json.loads(chunk["content"][-1])
        if message.get("complete"):
            run.exit_codes.append(message["exitcode"])

    def _Viewer(self, _):
        return {"viewer": {"id": "1", "entity": ENTITY, "username": ENTITY, "flags": "{}", "teams": {"edges": []}}}

    _GetViewer = _GetDefaultEntity = _Viewer

    def _RunResumeStatus(self, variables):
        run = self.runs.get((variables["project"], variables["name"]))
        bucket = run and {
            "id": f"{variables['project']}/{variables['name']}",
            "name": variables["name"],
            "config": json.dumps(run.config),
            "wandbConfig": json.dumps({"t": 1}),
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.history),
            "historyTail": json.dumps([json.dumps(row) for row in run.history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
        }
        return {"model": _project(variables["project"]) | {"bucket": bucket}}

    def _UpsertBucket(self, variables):
        project, name = variables["id"].split("/") if variables.get("id") else (variables["project"], variables["name"])
        run = self.runs.setdefault((project, name), StoredRun())
        for key, variable in {"sweep": "sweep", "name": "displayName", "group": "groupName", "tags": "tags"}.items():
            setattr(run, key, variables.get(variable) or getattr(run, key))
        run.config = json.loads(variables.get("config") or "{}") or run.config
        bucket = {"id": f"{project}/{name}", "name": name, "project": _project(project), "sweepName": run.sweep}
        return {"upsertBucket": {"bucket": bucket | {"historyLineCount": len(run.history)}}}

    def _CreateRunFiles(self, variables):
        files = [{"name": name, "uploadUrl": f"{self.url}/upload/{name}"} for name in variables["files"]]
        return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}

    def _ArtifactType(self, _):
        return {"project": None}

    def _CreateArtifact(self, _):
        """A table is an artifact too. Told that the server has it already, the client uploads only its plain file."""
        return {"createArtifact": {"artifact": {"id": "1", "state": "COMMITTED", "artifactSequence": {}}}}

    def _UpsertSweep(self, variables):
        self.sweep = yaml.safe_load(variables["config"])
        parameters = self.sweep["parameters"]
        grid = itertools.product(*(spec.get("values") or [spec["value"]] for spec in parameters.values()))
        self.trials = (
            {
                "type": "run",
                "run_id": f"trial{number}",
                "program": self.sweep["program"],
                "args": {name: {"value": value} for name, value in zip(parameters, values, strict=True)},
            }
            for number, values in enumerate(grid)
        )
        return {"upsertSweep": {"sweep": {"name": SWEEP, "project": _project(variables["projectName"])}}}

    def _SweepWithRuns(self, _):
        return {"project": {"sweep": {"config": yaml.safe_dump(self.sweep), "runs": {"edges": []}}}}

    def _CreateAgent(self, _):
        return {"createAgent": {"agent": {"id": "agent1"}}}

    def _Heartbeat(self, variables):
        commands = [] if json.loads(variables["runState"]) else [next(self.trials, {"type": "exit"})]
        return {"agentHeartbeat": {"agent": {"id": "agent1"}, "commands": json.dumps(commands)}}


def _project(name):
    return {"id": name, "name": name, "entity": {"id": "1", "name": ENTITY}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self._body()
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"api:{KEY}".encode()).decode():
            self._answer({"errors": [{"message": "user is not logged in"}]}, 401)
        elif self.path == "/graphql":
            request = json.loads(body)
            self._answer(*self.server.graphql(request["query"], request.get("variables") or {}))
        elif stream := re.fullmatch(rf"/files/{ENTITY}/(.+)/(.+)/file_stream", self.path):
            self.server.stream(*stream.groups(), json.loads(body))
            self._answer({})
        else:
            self._answer({}, 404)

    def do_PUT(self):
        self.server.uploads[self.path.removeprefix("/upload/")] = self._body()
        self._answer({})

    def do_GET(self):
        self._body()
        self._answer({}, 404)

    def _body(self):
        self.server.requests.append(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        return gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body

    def _answer(self, content, status=200):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def wandb_server():
    with WandbServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
