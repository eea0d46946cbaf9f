-- What a vote on two answers says besides which is better.
ALTER TABLE events ADD COLUMN marks VARCHAR DEFAULT '';
ALTER TABLE model_replies ADD COLUMN marks VARCHAR DEFAULT '';

-- What each tuning has done so far. It holds no user's text, and outlasts its comparison.
CREATE TABLE tunings (
    name VARCHAR PRIMARY KEY,
    saved_at DOUBLE NOT NULL,
    study VARCHAR NOT NULL
);

-- A tuning's errors and warnings, which may quote any query or document. Any row may be deleted.
CREATE TABLE tuning_remarks (
    name VARCHAR PRIMARY KEY,
    comparison VARCHAR,
    remarks VARCHAR NOT NULL
);
