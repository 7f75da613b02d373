"""What concurrent clients saw, and the check that one order of the writes explains it all.

The memory holds one single-valued relation. A fact is a (subject, object, sources) tuple.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate


@dataclass(frozen=True)
class Event:
    began: float
    ended: float
    revision: int


@dataclass(frozen=True)
class Written(Event):
    """It gave each subject an object. No other write has its source."""

    objects: dict
    source: str
    expected: int | None = None


@dataclass(frozen=True)
class Conflict(Event):
    """A write that was refused, for expecting `revision`, which its client had seen."""


@dataclass(frozen=True)
class Read(Event):
    """It saw all the facts of one subject, or with `None` of every subject."""

    facts: frozenset
    subject: str | None = None


@dataclass(frozen=True)
class Notice(Event):
    """A watch's message, which came after that of revision `previous`."""

    previous: int
    removed: frozenset
    added: frozenset


@dataclass
class History:
    """The memory has no facts at `first_revision`."""

    first_revision: int
    events: list = field(default_factory=list)

    def check(self):
        writes = sorted(self._of(Written), key=lambda write: write.revision)
        revisions = range(self.first_revision, self.first_revision + len(writes) + 1)
        assert [write.revision for write in writes] == list(revisions[1:]), "each write has the next revision"
        states = dict(zip(revisions, accumulate(writes, _after, initial=frozenset()), strict=True))
        self._check_real_time()

        for write in writes:
            assert write.expected in (None, write.revision - 1), f"it expected another revision: {write}"
        began = {write.revision: write.began for write in writes}
        for conflict in self._of(Conflict):
            assert began.get(conflict.revision + 1, float("inf")) < conflict.ended, f"it had no rival: {conflict}"
        for read in self._of(Read):
            held = {fact for fact in states[read.revision] if read.subject in (None, fact[0])}
            assert read.facts == held, f"it differs from its revision: {read}"
        for notice in self._of(Notice):
            assert notice.revision == notice.previous + 1, f"a watch has a gap or a repeat: {notice}"
            before, after = states[notice.previous], states[notice.revision]
            assert (notice.removed, notice.added) == (before - after, after - before), f"it misreports: {notice}"

    def _check_real_time(self):
        """A call sees all that had been acknowledged, read or announced before it began."""
        by_end = sorted(self.events, key=lambda event: event.ended)
        ends = [event.ended for event in by_end]
        newest = list(accumulate((event.revision for event in by_end), max, initial=self.first_revision))
        for event in [*self._of(Written), *self._of(Read)]:
            known = newest[bisect_left(ends, event.began)]
            assert event.revision >= known + isinstance(event, Written), f"it went back in time: {event}"

    def _of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def _after(facts, write):
    """A put overwrites another object, and adds its source to the same one."""
    sources = {(subject, object): sources for subject, object, sources in facts}
    put = {(*pair, sources.get(pair, frozenset()) | {write.source}) for pair in write.objects.items()}
    return frozenset(put | {fact for fact in facts if fact[0] not in write.objects})
