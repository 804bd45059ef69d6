import threading

import pytest

from daseg.core.parallel import in_threads


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(60)
        second_done.set()
        return item

    assert [*in_threads(work, range(9), threads=2)] == [*range(9)]


def test_it_reads_only_a_few_items_ahead():
    items = iter(range(100))
    assert next(in_threads(str, items, threads=2)) == "0" and next(items) == 4


def test_a_fault_reaches_the_reader_in_its_turn():
    results = in_threads(lambda item: 1 / item, [1, 0, 2], threads=2)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
