-- What a vote on two answers says besides which is better.
ALTER TABLE events ADD COLUMN marks VARCHAR DEFAULT '';
