"""The largest inputs that are read. Each lies well above real use, and what exceeds it is refused at once."""

MB = 1024 * 1024

MAX_LINE_BYTES = 32 * MB
MAX_DOCUMENT_CHARACTERS = 10_000_000
# Some tools use a query's whole text as its id.
MAX_ID_CHARACTERS = 10_000
# Of a generated answer, which a person has to read, and of the passages that it was given.
MAX_ANSWER_CHARACTERS = 100_000
MAX_PASSAGES = 1_000
MAX_JSON_NESTING = 64
MAX_DEPTH = 100_000
MAX_GRADE = 1_000
MAX_WEIGHT = 1e18
MAX_UPLOAD_MB = 2_000

# A JSON document or a workbook cannot be streamed, unlike lines and Parquet.
MAX_WHOLE_FILE_BYTES = 1_024 * MB

# Real runs and corpora shrink 3 to 20 times. The ratio counts only past the grace size.
MAX_COMPRESSION_RATIO = 200
COMPRESSION_GRACE_BYTES = 4 * MB


def is_bomb(packed_bytes: int, unpacked_bytes: int) -> bool:
    return unpacked_bytes > max(COMPRESSION_GRACE_BYTES, MAX_COMPRESSION_RATIO * packed_bytes)
