import pytest

from earwitness.corpus.item import Item
from earwitness.corpus.survey import Survey
from earwitness.inspection.faults import find_faults

PLAIN = {"level_db": -20, "silent_share": 0, "clipped": 0, "near_full_scale": 0}


def item(name, label, seconds=5, **measures):
    return Item(name, name, label, seconds=seconds, codec="flac", measures=PLAIN | measures)


@pytest.mark.parametrize(
    ("kind", "trait", "share"),
    [
        ("silent", {"silent_share": 0.9, "level_db": -65}, 3),
        ("silent", {"level_db": -70}, 8),
        ("clipped", {"clipped": 0.02}, 4),
        ("cut-short", {"seconds": 1}, 4),
    ],
)
def test_what_is_ordinary_for_a_dog_is_a_fault_in_rain(kind, trait, share):
    dogs = [item(f"dog{n}", "dog", **(trait if n < share else {})) for n in range(10)]
    rain = [item(f"rain{n}", "rain", **(trait if n < 1 else {})) for n in range(40)]
    found = find_faults(Survey((*dogs, *rain), (), (), "inferred", "group", ()))
    assert [(fault.path, fault.kind) for fault in found] == [("rain0", kind)]
