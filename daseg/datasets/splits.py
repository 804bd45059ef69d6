"""Splits for sets whose publishers give none, or no validation part."""

from collections.abc import Sequence

from daseg.datasets.base import Record, Split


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
