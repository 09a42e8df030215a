"""The JSON endpoints, over a real socket."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cekfa
from cekfa.core.serialize import to_json

QUERY = {"head": "bill gates", "relation": "is the founder of"}
TRIPLE = ("head", "relation", "tail")


def post(client, path, **body):
    response = client.post(f"/api/{path}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def get(client, path, **parameters):
    response = client.get(f"/api/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def tails(client):
    return [found["tail"] for found in post(client, "predict", **QUERY, save=False)["predictions"]]


@pytest.mark.parametrize("query", [QUERY, {"tail": "a firm nobody knows", "relation": "started", "top": 3}])
def test_predict_gives_the_librarys_answer(client, library, query):
    assert post(client, "predict", **query, save=False) == to_json(library.predict(**query, save=False))


def test_predict_stores_its_answers_unless_told_not_to(client, library):
    stored = "SELECT tail FROM cekfa.predicted_facts WHERE relation = 'was raised near' ORDER BY rank"
    query = {"head": "paul allen", "relation": "was raised near", "top": 3}
    post(client, "predict", **query, save=False)
    assert not library.sql(stored).rows
    answer = post(client, "predict", **query)
    assert [row["tail"] for row in library.sql(stored)] == [found["tail"] for found in answer["predictions"]]


def test_phrases_facts_and_sources(client):
    assert post(client, "similar", phrase="harvard", top=1)[0]["phrase"] == "harvard university"
    assert len(post(client, "similar", phrase="set up", relations=True, top=4)) == 4
    assert len(get(client, "facts", phrase="Bill Gates", limit=2)) == 2
    assert get(client, "facts", phrase="nobody\0") == []
    ids = [fact["fact_id"] for fact in get(client, "facts", phrase="<script>alert(1)</script>")]
    sources = get(client, "sources", fact_id=[*ids, 10**30])
    assert {source["sentence"] for source in sources} == {"It said <b>so</b> & left.", None}


@pytest.mark.parametrize("action", ["accept", "reject"])
def test_a_reviewed_answer_is_not_offered_until_its_verdict_is_cleared(client, action):
    before = tails(client)
    fact = QUERY | {"tail": before[0]}
    post(client, f"review/{action}", **fact)
    assert before[0] not in tails(client)
    assert (before[0] in post(client, "predict", **QUERY)["known"]) == (action == "accept")
    assert [{side: row[side] for side in TRIPLE} for row in get(client, "review")] == [fact]
    assert post(client, "review/clear", **fact)["previous"] == f"{action}ed"
    assert tails(client) == before


def test_corrections_are_listed_newest_first_and_taken_back(client):
    def aliases():
        return {member["phrase"] for member in get(client, "clusters", phrase="seattle")[0]["members"]}

    post(client, "clusters/merge", phrases=["seattle", "redmond"])
    assert aliases() == {"seattle", "redmond"}
    post(client, "clusters/separate", phrases=["redmond"])
    assert aliases() == {"seattle"}
    assert [made["action"] for made in get(client, "clusters/corrections")] == ["separate", "merge"]
    assert [made["action"] for made in get(client, "clusters/corrections", offset=1)] == ["merge"]
    post(client, "clusters/separate", phrases=["redmond"], undo=True)
    assert aliases() == {"seattle", "redmond"}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("predict", '{"relation": "makes"}', 400, "either a head"),
        ("predict", '{"head": "intel"}', 400, "relation"),
        ("predict", '{"head": " ", "relation": "makes"}', 400, "empty"),
        ("predict", '{"head": "\\ud800", "relation": "makes"}', 400, "head"),
        ("predict", '{"head": "intel", "relation": "makes", "top": 1001}', 400, "1000"),
        ("predict", '{"head": "intel", "relation": "makes", "sav": false}', 400, "sav"),
        ("predict", '{"head": ', 400, "JSON object"),
        ("similar", f'{{"phrase": "{"a" * 2001}"}}', 400, "2000"),
        ("review/accept", '{"head": "a\\u0000", "relation": "b", "tail": "c"}', 400, "NUL"),
        ("clusters/merge", '{"phrases": ["intel"]}', 400, "at least 2"),
        ("clusters/merge", '{"phrases": ["intel", "nobody"]}', 404, "nobody"),
        ("nothing", "{}", 404, "openapi.json"),
        ("facts", "{}", 405, "Not Allowed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_gets_json_that_names_the_cause(client, path, body, status, cause):
    response = client.post(f"/api/{path}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize("announced", [True, False])
def test_a_large_body_is_refused(client, announced):
    body = b" " * 1_000_001
    content = body if announced else iter([body])
    response = client.post("/api/predict", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == 413
    assert response.json()["error"]


def test_a_database_that_cannot_be_reached_is_503(serving, served_url):
    with cekfa.open(served_url.replace("?", "_missing?")) as graph, serving(graph) as client:
        response = client.get("/api/status")
    assert response.status_code == 503
    assert "does not exist" in response.json()["error"]


def test_no_get_writes_or_trains(graph, serving):
    graph.ingest([("ann", "knows", "bob"), ("bob", "knows", "cy")])
    with serving(graph) as client:
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            response = client.get(path, params={"phrase": "ann", "fact_id": 1, **QUERY})
            assert response.status_code == (200 if "get" in methods else 405), path
    assert not graph.sql("SELECT 1 FROM cekfa.phrases WHERE embedding IS NOT NULL").rows
    assert not graph.models.list()


def test_every_endpoint_is_described_and_documented(client):
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text()
    paths = client.get("/openapi.json").json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method, operation in methods.items():
            assert f"`{method.upper()} {path}`" in manual
            assert operation["description"]
            assert operation["responses"]["200"]["content"]["application/json"]["schema"]


def test_eight_clients_get_no_errors_while_a_model_is_switched_and_a_file_is_ingested(
    client, library, tmp_path
):
    first = library.models.get().model_id
    (tmp_path / "new.tsv").write_text("ada lovelace\tis the founder of\tanalytical engines\n")
    library.train(reranker="none", config={"encoder": {"dimensions": 16, "schedule": {"min_steps": 5}}})
    before = post(client, "predict", **QUERY)["predictions"]
    changed = threading.Event()

    def ask(number):
        while True:
            is_last = changed.is_set()
            query = {"head": "ada lovelace", "relation": "is the founder of", "save": bool(number % 2)}
            answer = post(client, "predict", **query)
            get(client, "facts", phrase="bill gates")
            if is_last:
                return answer
            changed.wait(0.05)

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(ask, range(8))
        try:
            library.models.use(first)
            library.ingest(tmp_path / "new.tsv")
        finally:
            changed.set()
        assert [answer["known"] for answer in answers] == [["analytical engines"]] * 8
    served = post(client, "predict", **QUERY, save=False)
    assert served == to_json(library.predict(**QUERY, save=False))
    assert served["predictions"] != before
