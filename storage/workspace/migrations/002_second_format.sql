-- A model's expected grade, or its raw score.
ALTER TABLE events ADD COLUMN score DOUBLE;
ALTER TABLE events ADD COLUMN batch VARCHAR DEFAULT '';
ALTER TABLE events ADD COLUMN blanks VARCHAR DEFAULT '';

-- What models have answered, for every comparison to share. It holds no prompt, but a reason may quote one.
CREATE TABLE model_replies (
    key VARCHAR NOT NULL,
    query_id VARCHAR NOT NULL,
    doc_id VARCHAR NOT NULL,
    query_hash VARCHAR NOT NULL,
    text_hash VARCHAR NOT NULL,
    grade DOUBLE,
    score DOUBLE,
    reason VARCHAR NOT NULL,
    model VARCHAR NOT NULL
);

-- The index of the pool: what each event judged. It is filled in again wherever it is NULL.
ALTER TABLE events ADD COLUMN query_key VARCHAR;
ALTER TABLE events ADD COLUMN text_key VARCHAR;
ALTER TABLE events ADD COLUMN guidelines_key VARCHAR;
ALTER TABLE events ADD COLUMN indexed_on VARCHAR;
ALTER TABLE events ADD COLUMN likeness VARCHAR;

-- The pooled grades that a comparison's bundles have carried, as a JSON list of events without their notes.
CREATE TABLE snapshots (
    comparison VARCHAR PRIMARY KEY,
    events VARCHAR NOT NULL
);

-- Results kept for lists. Any row may be deleted.
CREATE TABLE summaries (
    comparison VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    revision UBIGINT NOT NULL,
    pool_keys UBIGINT[] NOT NULL,
    content VARCHAR NOT NULL,
    PRIMARY KEY (comparison, kind)
);

-- The latest listings of each queue, as JSON lists of [query, document]. Any row may be deleted.
CREATE TABLE listings (
    comparison VARCHAR NOT NULL,
    number BIGINT NOT NULL,
    pairs VARCHAR NOT NULL
);
