"""What the printers of C and SQL share: their templates, the model's text that heads a file, and its seal.

The *seal* is a comment on a file's last line, with a checksum of all that is above it.
"""

import hashlib
from functools import cache
from typing import Any

from ilpboost.model.model import Model
from ilpboost.spelling import printable
from ilpboost.syntax.table_text import table_text

_SEAL = "Written by ilpboost, which will not overwrite this file once it is edited. Checksum: "


def rendered(template: str, **parts: Any) -> str:
    """Return a file of the folder `templates`, filled in. The parts must be escaped already."""
    return str(_templates().get_template(template).render(parts))


@cache
def _templates() -> Any:
    """Return Jinja's environment, in which a line that holds only a tag leaves nothing in the output."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Loading a model need not wait for it.

    return Environment(
        loader=PackageLoader("ilpboost.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def model_lines(model: Model) -> list[str]:
    """Return the lines of a model's text, with no character that could end a line or hide in one."""
    return [printable(line).rstrip() for line in table_text(model).rstrip("\n").split("\n")]


def sealed(text: str, comment_mark: str) -> str:
    """Return the text of a file with its seal, after the language's mark for a comment, such as //."""
    return f"{text}{comment_mark} {_SEAL}{_checksum(text)}\n"


def is_unedited(text: str) -> bool:
    """Return whether a file's seal still fits, so that it is as this or any other release wrote it."""
    body, _, last_line = text.rstrip("\n").rpartition("\n")
    return last_line.endswith(_SEAL + _checksum(body + "\n"))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
