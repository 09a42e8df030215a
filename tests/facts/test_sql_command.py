import pytest

import cekfa


def test_percent_signs_and_colons_are_plain_text(cli, graph):
    graph.ingest([("100% cotton", "is", ":soft")])
    query = "-- a comment\nSELECT head, '%s %(x)s :y'::text AS note FROM facts WHERE tail LIKE ':so%';"
    assert cli("sql", query, "--json").json == [{"head": "100% cotton", "note": "%s %(x)s :y"}]
    assert "100% cotton" in cli("sql", "-", stdin=query).stdout


def test_every_value_becomes_json_and_no_column_is_lost(cli):
    query = """
        SELECT 1.50 AS a, sum(2::bigint) AS a, 'NaN'::float8 AS b, 'Infinity'::numeric AS c,
               '\\x00ff'::bytea AS d,
               DATE '2020-01-02' AS e, ARRAY[0.5] AS f, '{"k": [1]}'::jsonb AS g, NULL AS h
    """
    expected = {"a": 1.5, "a_2": 2, "b": None, "c": None, "d": "\\x00ff", "e": "2020-01-02", "f": [0.5]}
    assert cli("sql", query, "--json").json == [expected | {"g": {"k": [1]}, "h": None}]


def test_the_table_shows_every_digit(cli):
    assert "0.000125" in cli("sql", "SELECT 0.000125::float8").stdout


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM cekfa_private.facts",
        "WITH gone AS (DELETE FROM cekfa_private.facts RETURNING 1) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM cekfa_private.facts",
        "EXPLAIN ANALYZE DELETE FROM cekfa_private.facts",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT 1 INTO made",
        "/* SELECT */ DO 'BEGIN END'",
        "/* /* */ SELECT */ DO 'BEGIN END'",
        "-- \rDO 'BEGIN END' /*\nSELECT */",
        "COPY cekfa_private.facts TO STDOUT",
    ],
)
def test_nothing_but_one_read_is_run(cli, graph, triples, query):
    graph.ingest([("ada", "wrote", "notes")])
    outcome = cli("sql", query)
    assert outcome.status == 1
    assert "Unexpected" not in outcome.stderr
    assert len(triples()) == 1


def test_a_query_leaves_nothing_behind_in_the_session(graph):
    graph.sql("SELECT pg_advisory_lock(1)")
    assert graph.sql("SELECT pg_advisory_unlock(1)").rows == ((False,),)
    assert graph.ingest([("ada", "wrote", "notes")]).added == 1


def test_a_mistake_is_explained(graph):
    with pytest.raises(cekfa.DatabaseError, match=r'(?s)"heed" does not exist.*facts\.head'):
        graph.sql("SELECT heed FROM cekfa.facts")
    with pytest.raises(cekfa.DatabaseError, match="one statement"):
        graph.sql("SELECT 1; SELECT 2")


def test_every_column_of_every_view_has_a_comment(graph):
    described = graph.sql("""
        SELECT table_name, column_name, col_description(('cekfa.' || table_name)::regclass, ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'cekfa'
    """).rows
    assert [row for row in described if not row[2]] == []
    assert (
        {row[0] for row in described if row[1] == "graph"}
        == {row[0] for row in described}
        >= {"facts", "sources"}
    )


def test_a_timestamp_is_shown_whole(cli):
    assert "2020-01-02 03:04:05.678" in cli("sql", "SELECT timestamp '2020-01-02 03:04:05.678'").stdout
