"""Text as LaTeX prints it."""

import re

_COMMANDS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "§": r"$^\S$",
    "×": r"$\times$",
    "→": r"$\rightarrow$",
    "↓": r"$\downarrow$",
    "−": "$-$",
    "–": "--",
    "‘": "`",
    "’": "'",
}


def escaped(text: str) -> str:
    """A hyphen that is a number's sign becomes a minus, and two hyphens do not become a dash."""
    signed = re.sub(r"(?<![\w)\]-])-(?=\d)", "−", text)
    return "{}".join("".join(_COMMANDS.get(each, each) for each in part) for part in re.split("(?<=-)(?=-)", signed))


def label_for(title: str) -> str:
    return "tab:" + "-".join(re.findall("[a-z0-9]+", title.lower()))
