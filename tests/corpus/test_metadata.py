from earwitness.corpus.item import Item
from earwitness.corpus.metadata import metadata_columns


def chosen(**columns):
    rows = [{name: str(value(n)) for name, value in columns.items()} for n in range(60)]
    items = [Item("", "", f"label {n % 3}", columns=row) for n, row in enumerate(rows)]
    return metadata_columns(items)


def test_only_columns_with_few_values_are_taken():
    found = chosen(
        sex=lambda n: "fm "[n // 20], take=lambda n: n // 2, licence=lambda n: "free", x=str
    )
    assert {name: set(values) for name, values in found.items()} == {"sex": {"f", "m", ""}}


def test_a_code_for_the_label_is_left_out_and_a_perfect_confound_is_not():
    def code(n):
        return n % 3

    found = chosen(classID=code, label_image=code, Device=code, mic_id=code, kind=lambda n: n % 6)
    assert list(found) == ["Device", "mic_id", "kind"]
