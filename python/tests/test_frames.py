import random
from itertools import count

from fanseal._frames import columns


def test_a_name_that_is_taken_gets_its_group():
    rows = [
        {"trial": 0, "params": {"trial": "p", "a": {"b": 1}, "a.b": 2, "x": 3}, "metrics": {"x": 4, "list": [1], "empty": {}}},
        {"trial": 1, "params": {"late": 5}, "metrics": None},
    ]
    assert columns(rows) == {
        "trial": [0, 1], "params.trial": ["p", None], "params.a.b": [1, None], "a.b": [2, None], "x": [3, None], "late": [None, 5],
        "metrics.x": [4, None], "list": [[1], None], "empty": [{}, None],
    }


def test_no_clash_loses_a_value():
    draw = random.Random(1)
    names = ["a", "b", "a.b", "trial", "params", "metrics", "params.a", "metrics.a", "params.trial", ""]

    def tree(depth, numbers):
        return {name: tree(depth - 1, numbers) if depth and draw.random() < 0.4 else next(numbers) for name in draw.sample(names, 4)}

    for _ in range(200):
        numbers = count()
        rows = [{"trial": next(numbers), **{group: tree(2, numbers) for group in ("params", "metrics", "labels")}} for _ in range(3)]
        table = columns(rows)
        assert {len(column) for column in table.values()} == {3}
        assert sorted(cell for column in table.values() for cell in column if cell is not None) == list(range(next(numbers)))
