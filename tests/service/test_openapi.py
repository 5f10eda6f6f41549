"""Generated requests against the API's own description."""

import re
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.specs.openapi import checks

from rewp.schema.events import TrialEvent
from rewp.schema.sessions import SessionRequest
from support.sender import INGEST, Experiment
from support.server import Server

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def waits_for_lsl(case):
    return case.path == "/v1/streams" or (isinstance(case.body, dict) and "'lsl'" in repr(case.body))


def test_no_request_gets_a_500_or_an_answer_outside_the_description(tmp_path):
    with Server(tmp_path / "data") as server:
        schema = schemathesis.openapi.from_dict(server.call("GET", "/openapi.json"))
        operations = [result.ok() for result in schema.get_all_operations()]
        assert len(operations) > 30
        for operation in operations:
            id = Experiment(2).play(server, server.open(**INGEST, task={"name": "words"}))
            valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

            @settings(max_examples=20, suppress_health_check=list(HealthCheck))
            @given(valid | invalid if operation.body else valid)
            def ask(case):
                if case.path.startswith("/v1/sessions/{id}"):
                    case.path_parameters = {"id": id}  # noqa: B023
                if not waits_for_lsl(case):
                    case.call_and_validate(base_url=server.url, checks=CHECKS)

            ask()
            for session in server.call("GET", "/v1/sessions"):
                if session["status"] in ("running", "paused"):
                    server.act(session["id"], "stop")


def test_the_manual_names_every_route_and_every_field_of_a_request_and_a_trial(server):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    routes = {
        re.sub(r"(/\{\w+\})+$", "", path).rpartition("/")[2] for path in server.call("GET", "/openapi.json")["paths"]
    }
    names = {*routes, *SessionRequest.model_fields, *TrialEvent.model_fields}
    assert [name for name in sorted(names) if not re.search(rf'[`/"]{re.escape(name)}\b', manual)] == []
