"""Bytes that arrive in pieces, as lines of text."""

import codecs

from ilpboost.files import text_encoding
from ilpboost.io.flaws import Flaw, Flaws

MAX_LINE = 10_000_000  # bytes, so that a stream with no line ends cannot fill the memory
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Each line is decoded alone, so it needs a codec that expects no byte order mark.
_WITHOUT_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


class LineCutter:
    """Gives each line as soon as it has ended. A byte order mark wins over `encoding`.

    Lines are cut before they are decoded, so that a lost byte spoils only its own line, even in UTF-16.

    Attributes:
        n_lines: How many lines it has given.
    """

    def __init__(self, encoding: str | None, longest: int = MAX_LINE) -> None:
        name = text_encoding(encoding or "utf-8").codec_info.name
        self.n_lines = 0
        self._encoding = _WITHOUT_MARK.get(name, name)
        self._longest = longest
        self._unfinished = b""  # the start of a line that has not ended
        self._knows_encoding = False
        self._ended_in_return = False  # so a line feed that comes next ends no further line
        self._is_overlong = False  # the unfinished line passed the limit, and its bytes were dropped

    def cut(self, data: bytes, is_last: bool = False) -> tuple[list[str], Flaws]:
        """The lines that end in this piece of input, and the flaws of those that are too long or not text.

        Flaws go by the number of the line in the whole input, from 1. The bytes after the last line end are
        kept for the next call, unless the piece `is_last`.
        """
        data, self._unfinished = self._unfinished + data, b""
        if not self._knows_encoding:
            # So few bytes may be the start of a byte order mark, so wait for more.
            if not is_last and any(mark.startswith(data) for mark in _BYTE_ORDER_MARKS):
                self._unfinished = data
                return [], {}
            marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark))
            self._encoding = next(marked, self._encoding)
            self._knows_encoding = True
        feed = "\n".encode(self._encoding)
        *pieces, self._unfinished = self._with_plain_line_ends(data, feed).split(feed)
        # The last line needs no line end, and an overlong one counts even if none of its bytes are left.
        has_open_line = self._unfinished or (self._is_overlong and not pieces)
        if is_last and has_open_line:
            pieces.append(self._unfinished)
            self._unfinished = b""
        clean = self._decoded_at_once(pieces, feed)  # the quick way, which gives None if it meets a fault
        lines, flaws = self._decoded(pieces) if clean is None else (clean, {})
        if len(self._unfinished) > self._longest + len(feed):
            self._unfinished = self._unfinished[-len(feed) :]  # its line end may have begun
            self._is_overlong = True
        self.n_lines += len(lines)
        return lines, flaws

    def _with_plain_line_ends(self, data: bytes, feed: bytes) -> bytes:
        """The bytes with each CR LF or lone CR turned into `feed`, which is the encoded line feed.

        A piece may end between CR and LF. The CR then ends the line at once, and the LF is dropped from the
        start of the next piece.
        """
        carriage_return = "\r".encode(self._encoding)
        if self._ended_in_return and len(data) >= len(feed):
            data = data.removeprefix(feed)
            self._ended_in_return = False
        # In UTF-16 a piece may also end after the first byte of the LF.
        unfinished_ends = tuple(carriage_return + feed[:size] for size in range(len(feed)))
        self._ended_in_return |= data.endswith(unfinished_ends)
        if carriage_return not in data:
            return data
        return data.replace(carriage_return + feed, feed).replace(carriage_return, feed)

    def _decoded_at_once(self, pieces: list[bytes], feed: bytes) -> list[str] | None:
        """The text of all lines by one call of the codec, or None if `_decoded` must look at each.

        That is so if a line may be too long, is not valid text, or holds a NUL or a byte order mark.
        """
        data = feed.join(pieces)
        if self._is_overlong or len(data) > self._longest:
            return None
        try:
            text = data.decode(self._encoding)
        except UnicodeError:
            return None
        lines = text.split("\n")
        return lines if len(lines) == len(pieces) and "\0" not in text and "\ufeff" not in text else None

    def _decoded(self, pieces: list[bytes]) -> tuple[list[str], Flaws]:
        """The text of each line, with a replacement character for what is not text, and the flaws.

        A line that is too long becomes one such character. A byte order mark is dropped from the start of any
        line, since each of several files that were joined may have one.
        """
        lines, flaws = [], Flaws()
        for line, piece in enumerate(pieces, self.n_lines + 1):
            if self._is_overlong or len(piece) > self._longest:
                self._is_overlong = False
                flaws[line] = Flaw(f"it has over {self._longest:,} bytes, which is the limit")
                lines.append("\ufffd")
                continue
            try:
                text = piece.decode(self._encoding)
            except UnicodeError:
                text = piece.decode(self._encoding, "replace")
                hint = "`encoding=` names another, such as cp1252"
                flaws[line] = Flaw(f"it is not {self._encoding} text", hint)
            if "\0" in text:
                text = text.replace("\0", "\ufffd")
                flaws.setdefault(line, Flaw("it holds a NUL character"))
            lines.append(text.lstrip("\ufeff"))
        return lines, flaws
