import hashlib
import json
import os
import zlib

import numpy as np
import pytest

from earwitness.runtime import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def counting(calls):
    return lambda: calls.append(1) or {"values": np.arange(1000.0)}


def flipped(data):
    return data[:4000] + bytes([data[4000] ^ 1]) + data[4001:]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:999], flipped])
def test_a_damaged_entry_is_computed_again(damage):
    key, calls = cache.cache_key("one"), []
    cache.cached(key, counting(calls))
    cache.cached(key, counting(calls))
    assert len(calls) == 1
    [(_, _, path)] = cache.entries()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.cached(key, counting(calls))["values"].sum() == 499500
    assert len(calls) == 2


def test_a_pickled_entry_is_not_read():
    key = cache.cache_key("one")
    cache.store(key, {"values": np.zeros(1)})
    [(_, _, path)] = cache.entries()
    with path.open("wb") as file:
        np.savez(file, values=np.array([{}], object))
    assert cache.fetch(key) is None


def test_an_entry_that_claims_to_hold_objects_is_not_read():
    key = cache.cache_key("one")
    cache.store(key, {"values": np.zeros(1)})
    [(_, _, path)] = cache.entries()
    content = path.read_bytes()[:-4].replace(b'"<f8"', b'"|O8"')
    path.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
    assert cache.fetch(key) is None


def test_work_goes_on_where_the_cache_cannot_be_written(folder):
    folder.write_text("a file where the folder should be")
    assert len(cache.cached(cache.cache_key("one"), counting([]))["values"]) == 1000


def test_the_cache_keeps_to_its_limit_and_keeps_what_is_in_use(monkeypatch):
    monkeypatch.setenv("EARWITNESS_CACHE_GB", "0.001")
    kept = cache.cache_key("kept")
    cache.store(kept, {"values": np.zeros(10)})
    for number in range(60):
        cache.store(cache.cache_key(number), {"values": np.zeros(10_000)})
        assert cache.fetch(kept) is not None
    assert 500_000 < sum(size for _, size, _ in cache.entries()) <= 1_000_000


def test_a_file_rewritten_with_its_old_size_and_time_gets_a_new_hash(tmp_path):
    path = tmp_path / "song.wav"
    path.write_bytes(b"old")
    before = path.stat()
    assert cache.content_hash(path) == hashlib.sha256(b"old").hexdigest()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the file system's clock is coarse
        path.write_bytes(b"new")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.content_hash(path) == hashlib.sha256(b"new").hexdigest()


def test_the_command_clears_entries_and_nothing_else(cli, folder):
    cache.store(cache.cache_key("one"), {"values": np.zeros(10)})
    (folder / "thesis.txt").write_text("mine")
    assert json.loads(cli("cache", "--json").stdout)["entries"] == 1
    assert "0 entries" in cli("cache", "clear").stdout
    assert (folder / "thesis.txt").read_text() == "mine"


def test_arrays_of_every_kind_come_back_as_they_were():
    table = np.arange(12, dtype=np.float32).reshape(3, 4)
    stored = {
        "columns first": table.T,
        "strided": table[::2, 1::2],
        "text": np.array("Dvořák"),
        "no text": np.array(""),
        "nothing": np.zeros((0, 3)),
        "number": np.array(7),
        "truth": table > 4,
        "records": np.array([(1, 2.5)], [("count", "i2"), ("value", ">f8")]),
    }
    cache.store("ab" * 20, stored)
    found = cache.fetch("ab" * 20)
    assert list(found) == list(stored)
    for name, array in found.items():
        np.testing.assert_array_equal(array, stored[name], strict=True)
        assert array.flags.writeable and array.flags.aligned
    assert np.isfortran(found["columns first"])
    cache.store("cd" * 20, {})
    assert cache.fetch("cd" * 20) == {}


def test_arrays_in_a_key_count_by_their_values_type_and_shape():
    table = np.arange(6).reshape(2, 3)
    others = table + np.eye(2, 3, dtype=int), table.T, table.reshape(3, 2), table.view(float)
    assert len({cache.cache_key(each) for each in (table, *others)}) == 5
    assert cache.cache_key(np.asfortranarray(table)) == cache.cache_key(table)


def test_objects_are_given_back_but_not_stored():
    odd = {"values": np.array([{}], object)}
    assert cache.cached("ab" * 20, lambda: odd) is odd
    assert not cache.entries()
