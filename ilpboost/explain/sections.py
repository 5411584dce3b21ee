"""The form that descriptions and explanations share: sections of tagged entries, wrapped to a width."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from ilpboost.logic.findings import Finding
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.rules import Alarm
from ilpboost.prose import class_name, counted

# An entry spells out this many findings. An example with many gaps visits most of a tree, and has far more.
_MOST_FINDINGS = 12
# However deep its indent, a line keeps this many columns for its words.
_NARROWEST_TEXT = 30


class Entry(NamedTuple):
    """One item of a section, such as a sign of a class or the facts that one rule found.

    Attributes:
        tag: What stands in the margin before it, such as a weight.
        remark: Its whole text if it has no findings, and else an aside in brackets after them.
        findings: The facts that it states, each on a line of its own.
        is_drawn: Whether a picture has room for the marks of its findings.
    """

    tag: str
    remark: str
    findings: Sequence[Finding] = ()
    is_drawn: bool = True

    def lines(self, most: int = _MOST_FINDINGS) -> list[str]:
        """A line for each of the first `most` findings, and one that counts the rest. The remark is last."""
        if not self.findings:
            return [self.remark]
        first, *others = (finding.sentence for finding in self.findings[:most])
        lines = [first, *(f"and {sentence}" for sentence in others)]
        if len(self.findings) > most:
            lines.append(f"and {counted(len(self.findings) - most, 'more test')}")
        lines[-1] = with_aside(lines[-1], self.remark)
        return lines


class Section(NamedTuple):
    heading: str
    entries: Sequence[Entry]


def alarm_name(head: Alarm) -> str:
    """An alarm as a sentence names it: by its class alone, or if it has a name, as in abnormal(flow)."""
    return class_name(head.label) if head.name is None else str(head)


def with_aside(words: str, aside: str) -> str:
    """Some words, and after them in square brackets the aside if there is one."""
    return f"{words} [{aside}]" if aside else words


def glossary(signals: Iterable[Signal], timeline: Timeline) -> list[str]:
    """The sentences that say what the words for these signals mean, with no sentence twice."""
    meanings = (sentence for signal in dict.fromkeys(signals) for sentence in signal.glossary(timeline))
    return list(dict.fromkeys(meanings))


def laid_out(opening: Sequence[str], sections: Sequence[Section], closing: Sequence[str], width: int) -> str:
    """The opening sentences, each section and the closing sentences as paragraphs, in lines of about `width`.

    The tags of all the sections are aligned to the right in one column.
    """
    tag_width = max((cell_len(entry.tag) for section in sections for entry in section.entries), default=0)
    paragraphs = [[_wrapped(sentence, width) for sentence in opening]]
    for heading, entries in sections:
        lines = [line for entry in entries for line in _entry_lines(entry, tag_width, width)]
        paragraphs.append([f"{heading}:", *lines])
    paragraphs.append([_wrapped(sentence, width) for sentence in closing])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _entry_lines(entry: Entry, tag_width: int, width: int) -> list[str]:
    """The wrapped lines of an entry. The first has the tag in its margin, and the others a blank margin."""
    if tag_width:
        padding = " " * (tag_width - cell_len(entry.tag))
        tagged_margin = f"  {padding}{entry.tag}  "
        blank_margin = " " * (tag_width + 4)
    else:
        tagged_margin = blank_margin = "  "
    hanging_indent = f"{blank_margin}  "
    first, *others = entry.lines()
    return [
        _wrapped(first, width, tagged_margin, hanging_indent),
        *(_wrapped(line, width, blank_margin, hanging_indent) for line in others),
    ]


def _wrapped(text: str, width: int, first_indent: str = "", later_indent: str = "") -> str:
    """Text that is broken into lines only at spaces, so that names and numbers stay whole."""
    return textwrap.fill(
        text,
        max(width, len(later_indent) + _NARROWEST_TEXT),
        initial_indent=first_indent,
        subsequent_indent=later_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
