-- Clusters are a layer over untouched facts. Three sources say which phrases mean the same (found_links,
-- supplied_clusters and cluster_rules), and memberships holds what they come to together.

-- The facts that `canonicalize` last read.
CREATE TABLE cekfa_private.cluster_runs (
    graph_id integer PRIMARY KEY,
    revision bigint NOT NULL
);

-- The merges that `canonicalize` made: a spanning tree of each cluster.
CREATE TABLE cekfa_private.found_links (
    graph_id integer NOT NULL,
    phrase_id bigint NOT NULL,
    other_id bigint NOT NULL,
    strength real NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (graph_id, phrase_id, other_id)
);

-- Clusters from a benchmark folder (with its ingest) or from `clusters import` (with none).
CREATE TABLE cekfa_private.supplied_clusters (
    graph_id integer NOT NULL,
    ingest_id bigint,
    kind text NOT NULL CHECK (kind IN ('noun', 'relation')),
    label integer NOT NULL,
    place integer NOT NULL,
    phrase_id bigint NOT NULL,
    set_aside boolean NOT NULL DEFAULT false
);
CREATE INDEX supplied_clusters_graph ON cekfa_private.supplied_clusters (graph_id);

-- Corrections name phrases by key, so that they outlive them. A rule to separate a phrase from itself
-- keeps it apart from every other.
CREATE TABLE cekfa_private.cluster_rules (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    graph_id integer NOT NULL,
    kind text NOT NULL CHECK (kind IN ('noun', 'relation')),
    action text NOT NULL CHECK (action IN ('merge', 'separate')),
    phrase_key text NOT NULL,
    other_key text NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX cluster_rules_graph ON cekfa_private.cluster_rules (graph_id);

-- A phrase with no row is a cluster by itself, whose id is the phrase's own.
CREATE TABLE cekfa_private.memberships (
    phrase_id bigint PRIMARY KEY,
    graph_id integer NOT NULL,
    cluster_id bigint NOT NULL,
    canonical_id bigint NOT NULL,
    joined_id bigint,
    reason text
);
CREATE INDEX memberships_cluster ON cekfa_private.memberships (graph_id, cluster_id);

CREATE VIEW cekfa.clusters AS
SELECT graphs.name AS graph,
       coalesce(memberships.cluster_id, phrases.id) AS cluster_id,
       phrases.kind,
       phrases.text AS phrase,
       coalesce(canonical.text, phrases.text) AS canonical,
       phrases.id AS phrase_id,
       joined.text AS joined_to,
       memberships.reason
FROM cekfa_private.phrases
JOIN cekfa_private.graphs ON graphs.id = phrases.graph_id
LEFT JOIN cekfa_private.memberships ON memberships.phrase_id = phrases.id
LEFT JOIN cekfa_private.phrases AS canonical ON canonical.id = memberships.canonical_id
LEFT JOIN cekfa_private.phrases AS joined ON joined.id = memberships.joined_id
WHERE phrases.known;

COMMENT ON VIEW cekfa.clusters IS 'Every phrase of a fact, with its cluster of aliases. A phrase with no alias is a cluster by itself.';
COMMENT ON COLUMN cekfa.clusters.graph IS 'The name of the graph.';
COMMENT ON COLUMN cekfa.clusters.cluster_id IS 'Shared by phrases that mean the same. It stays put as phrases join or leave.';
COMMENT ON COLUMN cekfa.clusters.kind IS 'noun or relation.';
COMMENT ON COLUMN cekfa.clusters.phrase IS 'The phrase, as cekfa.facts spells it.';
COMMENT ON COLUMN cekfa.clusters.canonical IS 'The member that stands for the cluster.';
COMMENT ON COLUMN cekfa.clusters.phrase_id IS 'The phrase in cekfa.phrases.';
COMMENT ON COLUMN cekfa.clusters.joined_to IS 'The member that this phrase was merged with. Null for the canonical phrase.';
COMMENT ON COLUMN cekfa.clusters.reason IS 'Why it was merged with that member. Null for the canonical phrase.';
