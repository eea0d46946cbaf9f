-- What a vote on two answers says besides which is better.
ALTER TABLE events ADD COLUMN marks VARCHAR DEFAULT '';
ALTER TABLE model_replies ADD COLUMN marks VARCHAR DEFAULT '';
