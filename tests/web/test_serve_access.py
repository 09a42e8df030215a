"""Whom the server answers, and how the command starts and stops. Everything stays on loopback."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

TOKEN = "a-token-for-the-tests"
FACT = {"head": "a", "relation": "b", "tail": "c"}


@pytest.fixture
def taken_port():
    """With this port no command can start to listen, whatever its checks let through."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid:8000"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(client, library, headers):
    assert client.get("/api/status", headers=headers).status_code == 403
    response = client.post("/api/review/accept", json=FACT, headers=headers)
    assert (response.status_code, list(response.json())) == (403, ["error"])
    assert library.review.list() == []


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:9000", "[::1]:9000"])
def test_loopback_passes_under_any_name_and_port(client, host):
    assert client.get("/api/status", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_form_cannot_stand_in_for_json(client, library):
    body = '{"head": "a", "relation": "b", "tail": "c"}'
    assert client.post("/api/review/accept", content=body, headers={"Content-Type": "text/plain"}).is_error
    assert library.review.list() == []


def test_every_response_carries_the_policy_and_no_stock_page_is_served(client):
    for path, status in {"/": 200, "/main.js": 200, "/api/facts": 400, "/docs": 404, "/redoc": 404}.items():
        response = client.get(path)
        assert response.status_code == status
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in response.headers["Content-Security-Policy"]


def test_with_a_token_only_the_page_and_the_description_are_open(library, serving):
    with serving(library, token=TOKEN, allowed_hosts=("Graphs.invalid",)) as client:
        assert client.get("/").status_code == 200
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method in methods:
                assert client.request(method, path).status_code == 401
        for wrong in (TOKEN, f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()):
            assert client.get("/api/status", headers={"Authorization": wrong}).status_code == 401
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert client.get("/api/status", headers={"Host": "graphs.invalid:443"}).status_code == 200
        assert client.get("/api/status", headers={"Host": "other.invalid"}).status_code == 403


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--host", "0.0.0.0"), 2, "needs a token"),
        (("--host", ""), 2, "not a host name"),
        (("--allow-host", "graphs.invalid"), 2, "needs a token"),
        (("--token", "short"), 2, "16 or more"),
        ((), 1, "already in use"),
    ],
)
def test_the_command_refuses_to_start(run_cli, taken_port, options, status, cause):
    outcome = run_cli("serve", "--port", taken_port, *options)
    assert (outcome.status, outcome.stdout) == (status, "")
    assert cause in outcome.stderr


def test_without_the_extra_the_command_says_how_to_install_it(run_cli, taken_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    outcome = run_cli("serve", "--port", taken_port)
    assert outcome.status == 1
    assert "pip install '.[serve]'" in outcome.stderr


def test_the_command_trains_before_it_gives_its_address_and_stops_cleanly(graph, monkeypatch):
    example = Path(__file__).parents[2] / "examples" / "graph.tsv"
    graph.ingest([line.split("\t") for line in example.read_text().splitlines()[:20]])
    monkeypatch.setenv("CEKFA_TOKEN", TOKEN)
    command = [sys.executable, "-m", "cekfa", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert graph.models.get().active
            with httpx.Client(base_url=url, trust_env=False) as client:
                assert client.get("/api/status").status_code == 401
                status = client.get("/api/status", headers={"Authorization": f"Bearer {TOKEN}"}).json()
            assert (status["facts"], status["predictions"]) == (20, 0)
            server.send_signal(signal.SIGINT)
            _, notices = server.communicate(timeout=60)
        finally:
            server.kill()
    assert server.returncode == 0
    assert "Traceback" not in notices
    assert TOKEN not in notices
