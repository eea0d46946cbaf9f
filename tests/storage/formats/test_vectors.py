import io
import pickle

import numpy as np
import pytest

from storage.errors import InputError
from storage.formats.vectors.arrays import Array, read_ranked, read_vectors
from storage.formats.vectors.ids import read_ids
from storage.formats.vectors.settings import read_thresholds, read_tolerances

THREE_ROWS = Array(np.ones((3, 2)), "corpus.npy")


def saved(array, save=np.save):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


def spoilt(value, dtype):
    array = np.ones((5000, 300), dtype)
    array[4321, 7] = value
    return saved(array)


BAD_ARRAYS = {
    "row 4321 holds nan in column 7": lambda: spoilt(np.nan, "float16"),
    "row 4321 holds -inf": lambda: spoilt(-np.inf, "float32"),
    "row 4321 holds 1e.300": lambda: spoilt(1e300, "float64"),
    "the file is empty": lambda: b"",
    r"empty, with shape \(0, 8\)": lambda: saved(np.ones((0, 8))),
    r"shape is \(8,\)": lambda: saved(np.ones(8)),
    r"shape is \(2, 3, 4\)": lambda: saved(np.ones((2, 3, 4))),
    "Transpose it": lambda: saved(np.ones((2, 70_000), "float16")),
    "int64 values": lambda: saved(np.ones((2, 2), "int64")),
    "pickled Python objects": lambda: saved(np.array([[1.0], None], dtype=object)),
    "this is a pickle": lambda: pickle.dumps(np.ones((2, 2))),
    "this is an archive": lambda: saved(np.ones((2, 2)), np.savez),
    "not a whole": lambda: saved(np.ones((9, 9)))[:-8],
    r"more data follows its array of shape \(9, 9\)": lambda: 2 * saved(np.ones((9, 9))),
    "not a whole, uncompressed": lambda: saved(np.ones((9, 9))).replace(b"}", b"(", 1),
    "Save it again with numpy.save": lambda: b"0.1,0.2\n0.3,0.4\n",
}


@pytest.mark.parametrize("message", BAD_ARRAYS)
def test_a_bad_array_is_refused_by_name(tmp_path, message):
    (tmp_path / "corpus.npy").write_bytes(BAD_ARRAYS[message]())
    with pytest.raises(InputError, match=f"corpus.npy: .*{message}"):
        read_vectors(tmp_path / "corpus.npy", "the corpus")


def test_a_file_is_mapped_in_either_order(tmp_path):
    array = np.asfortranarray(np.arange(6.0).reshape(3, 2))
    np.save(tmp_path / "corpus.npy", array)
    values = read_vectors(tmp_path / "corpus.npy", "the corpus").values
    assert isinstance(values.base, np.memmap)
    assert np.array_equal(values, array)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "uint64"])
def test_padding_is_negative_in_unsigned_arrays_too(dtype):
    assert read_ranked(np.array([[2, -1]]).astype(dtype), 3).values.tolist() == [[2, -1]]


def test_distances_are_not_ranked_rows():
    with pytest.raises(InputError, match="not its distances"):
        read_ranked(np.ones((2, 2)), 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ids.txt", "007\nNA\na b"),
        ("ids.txt", "\ufeff007\r\nNA \r\n\r\na b\r\n\r\n"),
        ("ids.csv", 'Doc ID\n007\n"NA"\na b\n'),
        ("ids.csv", '007\nNA\n"a b"\n'),
        ("ids.csv", "Our documents\n\ntitle;id\nOne;007\nTwo;NA\nThree;a b\n"),
        ("ids.csv", ",doc_id\n0,007\n1,NA\n2,a b\n"),
        ("ids.csv", "doc_id,\n007,\nNA,\na b,\n"),
        ("corpus.jsonl", '{"_id": "007", "text": "One"}\n{"_id": "NA"}\n{"_id": "a b"}\n'),
        ("ids.JSON", '["007", " NA ", "a b"]'),
    ],
)
def test_ids_are_exact_text(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_ids(tmp_path / name, "doc_id", THREE_ROWS) == ["007", "NA", "a b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("a\nb\n", r"2 ids, but corpus.npy has shape \(3, 2\)"),
        ("doc_id\na\nb\n", "2 ids"),
        ("My ids\na\nb\nc\n", "4 ids"),
        ("a\nb\na\n", "line 3: the id 'a' stands twice"),
        ("a\ttext\nb\ttext\nc\ttext\n", "line 1: .*Give the ids alone"),
    ],
)
def test_bad_ids(tmp_path, text, message):
    (tmp_path / "ids.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_ids(tmp_path / "ids.txt", "doc_id", THREE_ROWS)


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.json", '{"format": 1, "norms": [0.001, 2]}'), ("t.yaml", "norms: {warn: 1e-3, fail: 2}")],
)
def test_thresholds(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_thresholds(tmp_path / name) == {"norms": (0.001, 2)}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_thresholds, '{"norms": 2}', r"Give \[warn, fail\]"),
        (read_thresholds, '{"norms": [NaN, 2]}', r"Give \[warn, fail\]"),
        (read_thresholds, '{"norms": [1, 2],\n}', "line .: this is not valid JSON"),
        (read_tolerances, '{"norms": 1, "norms": 2}', "stands twice"),
        (read_tolerances, '{"norms": true}', "Give one number"),
        (read_tolerances, '{"norms": NaN}', "Give one number"),
        (read_tolerances, "[1]", "no names with values"),
    ],
)
def test_bad_settings(tmp_path, read, text, message):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("norms: [1, 2]\nnorms: [3, 4]", "'norms' stands twice"),
        ("norms: {warn: 1, fail: 2, warn: 0}", "'warn' stands twice"),
        ("norms:\n\twarn: 1", r"line 2: this is not valid YAML \(found character"),
        ("[1]: 2", "not valid YAML"),
    ],
)
def test_bad_yaml(tmp_path, text, message):
    (tmp_path / "t.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_thresholds(tmp_path / "t.yaml")
