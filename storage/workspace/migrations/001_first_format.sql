-- No foreign keys: DuckDB's would block later renames and drops. `diffset check` verifies the references.

CREATE TABLE migrations (
    number INTEGER PRIMARY KEY,
    name VARCHAR NOT NULL,
    applied_at TIMESTAMP NOT NULL
);

-- Names for the immutable files in data/.
CREATE TABLE inputs (
    kind VARCHAR NOT NULL CHECK (kind IN ('run', 'queries', 'qrels')),
    name VARCHAR NOT NULL,
    hash VARCHAR NOT NULL,
    created_at DOUBLE NOT NULL,
    details VARCHAR NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE comparisons (
    uid VARCHAR PRIMARY KEY,
    name VARCHAR NOT NULL UNIQUE,
    version VARCHAR NOT NULL UNIQUE,
    created_at DOUBLE NOT NULL,
    archived BOOLEAN NOT NULL,
    baseline_name VARCHAR NOT NULL,
    candidate_name VARCHAR NOT NULL,
    base_name VARCHAR,
    baseline_hash VARCHAR NOT NULL,
    candidate_hash VARCHAR NOT NULL,
    queries_hash VARCHAR NOT NULL,
    base_hash VARCHAR,
    pool_hash VARCHAR NOT NULL,
    texts_hash VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,
    provenance VARCHAR NOT NULL
);

-- Append-only.
CREATE TABLE events (
    position BIGINT NOT NULL,
    comparison VARCHAR NOT NULL,
    request_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    labeller VARCHAR NOT NULL,
    recorded_at DOUBLE NOT NULL,
    query_id VARCHAR NOT NULL,
    doc_id VARCHAR NOT NULL,
    text_hash VARCHAR NOT NULL,
    grade DOUBLE,
    note VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    target VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,
    seconds DOUBLE,
    PRIMARY KEY (comparison, request_id)
);

CREATE TABLE claims (
    comparison VARCHAR NOT NULL,
    labeller VARCHAR NOT NULL,
    expires_at DOUBLE NOT NULL,
    pairs VARCHAR NOT NULL,
    PRIMARY KEY (comparison, labeller)
);
