"""Single-file plugins that a test writes, edits and imports again."""

import importlib
import sys

SHIFT = """
from daseg import Method
{top}

class Shift(Method):
    def adapt(self, model, context):
        model.network.refine.head.bias.data += {amount}
        return model
"""
NAME = "shifting:Shift"


class Desk:
    """A folder on the import path."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        monkeypatch.syspath_prepend(folder)
        # Python would take an edit within the same second, to the same length, for no edit.
        monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        importlib.invalidate_caches()

    def write_plugin(self, amount, top=""):
        self.write("shifting.py", SHIFT.format(amount=amount, top=top))

    def restart(self):
        for path in self.folder.glob("*.py"):
            sys.modules.pop(path.stem, None)
