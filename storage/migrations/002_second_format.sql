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
