"""The checker of histories rejects each kind of fault."""

from dataclasses import replace

import pytest

from .history import Conflict, History, Notice, Read, Written

OLD, NEW = (frozenset({("Velmora", city, frozenset({source}))}) for city, source in [("Tarn", "a"), ("Halden", "b")])
SOUND = {
    "first": Written(0, 1, 1, {"Velmora": "Tarn"}, "a"),
    "second": Written(4, 7, 2, {"Velmora": "Halden"}, "b", expected=1),
    "loser": Conflict(4, 7, 1),
    "racing read": Read(5, 6, 1, OLD),
    "late read": Read(8, 9, 2, NEW, "Velmora"),
    "notice": Notice(2, 7, 2, previous=1, removed=OLD, added=NEW),
}


def test_a_sound_history_passes():
    History(0, list(SOUND.values())).check()


@pytest.mark.parametrize(
    ("event", "changes", "complaint"),
    [
        ("second", {"revision": 1}, "next revision"),
        ("second", {"expected": 0}, "expected another"),
        ("first", {"began": 8, "ended": 9}, "back in time"),
        ("late read", {"revision": 1, "facts": OLD}, "back in time"),
        ("racing read", {"began": 2, "ended": 3, "revision": 2, "facts": NEW}, "back in time"),
        ("notice", {"ended": 4.5}, "back in time"),
        ("loser", {"began": 2, "ended": 3}, "no rival"),
        ("late read", {"facts": OLD}, "differs"),
        ("racing read", {"facts": OLD | NEW}, "differs"),
        ("notice", {"previous": 0}, "gap"),
        ("notice", {"removed": frozenset()}, "misreports"),
    ],
)
def test_a_doctored_history_fails(event, changes, complaint):
    doctored = SOUND | {event: replace(SOUND[event], **changes)}
    with pytest.raises(AssertionError, match=complaint):
        History(0, list(doctored.values())).check()
