"""Bytes that arrive in pieces, as lines of text."""

import codecs

from ilpboost.files import text_encoding
from ilpboost.io.cells import Flaws

MAX_LINE = 10_000_000  # bytes
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_WITHOUT_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


class LineCutter:
    """Gives each line as soon as it has ended. A byte order mark wins over `encoding`.

    Lines are cut before they are decoded, so that a lost byte spoils only its own line, even in UTF-16.
    """

    def __init__(self, encoding: str | None, longest: int = MAX_LINE) -> None:
        name = text_encoding(encoding or "utf-8").codec_info.name
        self.encoding, self.longest = _WITHOUT_MARK.get(name, name), longest
        self.n_lines, self.rest = 0, b""
        self.has_begun = self.after_return = self.is_overlong = False

    def cut(self, data: bytes, is_last: bool = False) -> tuple[list[str], Flaws]:
        """The lines that end in this piece, and by their numbers the flaws of those that are not text."""
        data, self.rest = self.rest + data, b""
        if not self.has_begun:
            if not is_last and any(mark.startswith(data) for mark in _MARKS):
                self.rest = data
                return [], {}
            self.encoding = next(
                (name for mark, name in _MARKS.items() if data.startswith(mark)), self.encoding
            )
            self.has_begun = True
        feed, back = "\n".encode(self.encoding), "\r".encode(self.encoding)
        if self.after_return and len(data) >= len(feed):
            data, self.after_return = data.removeprefix(feed), False
        self.after_return |= data.endswith(tuple(back + feed[:size] for size in range(len(feed))))
        data = data.replace(back + feed, feed).replace(back, feed) if back in data else data
        *pieces, self.rest = data.split(feed)
        if is_last and (self.rest or (self.is_overlong and not pieces)):
            pieces, self.rest = [*pieces, self.rest], b""
        lines, flaws = [], {}
        for line, piece in enumerate(pieces, self.n_lines + 1):
            if self.is_overlong or len(piece) > self.longest:
                piece, self.is_overlong = "\0".encode(self.encoding), False
                flaws[line] = f"it has over {self.longest:,} bytes, which is the limit"
            try:
                text = piece.decode(self.encoding)
            except UnicodeError:
                text = piece.decode(self.encoding, "replace")
                flaws[line] = f"it is not {self.encoding} text; `encoding=` names another, such as cp1252"
            if "\0" in text:
                text = text.replace("\0", "\ufffd")
                flaws.setdefault(line, "it holds a NUL character")
            lines.append(text.lstrip("\ufeff"))
        if len(self.rest) > self.longest + len(feed):
            self.rest, self.is_overlong = self.rest[-len(feed) :], True  # its end may have begun
        self.n_lines += len(lines)
        return lines, flaws
