"""Training, validation and test parts, for sets whose publishers do not mark all three."""

from collections.abc import Sequence

from daseg.datasets.records import Record, Split


def cut(records: list[Record], train: int, val: int, of: int) -> Split:
    """The first `train` of every `of` records, the next `val`, and the rest, so that a partial set still splits."""
    first = max(1, round(len(records) * train / of))
    second = max(first, round(len(records) * (train + val) / of))
    return Split(records[:first], records[first:second], records[second:])


def default_split(records: Sequence[Record]) -> Split:
    def marked(*names: str) -> list[Record]:
        return [record for record in records if record.split in names]

    if marked("train", "val", "test"):
        train, val, test = marked("train", ""), marked("val"), marked("test")
    else:
        train, test = _hold_out([record for record in records if record.labels], 0.5)
        val = []
    return Split(train, val, test) if val else Split(*_hold_out(train, 0.2), test)


def _hold_out(records: list[Record], share: float) -> tuple[list[Record], list[Record]]:
    from sklearn.model_selection import GroupShuffleSplit

    subjects = [record.subject or record.id for record in records]
    if len(set(subjects)) < 2:
        return records, []
    kept, held = next(GroupShuffleSplit(1, test_size=share, random_state=0).split(records, groups=subjects))
    return [records[index] for index in kept], [records[index] for index in held]
