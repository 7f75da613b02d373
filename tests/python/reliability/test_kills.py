"""SIGKILL at random moments loses nothing that was acknowledged, and leaves no call applied in part."""

import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

from harness import BINARY, Server, environment, messages

from .activities import NAMES, Bystander, Compactions, Graphs, Imports, Indexing, Keywords, Purges, Swaps, Syncs, Writes
from .calls import assert_no_panic, eventually
from .contents import export, load, relation
from .sizes import LONG, report, size

KINDS = [Writes, Imports, Syncs, Swaps, Graphs, Keywords, Compactions, Purges]
# A graph's fourth segment brings a merge, which even the quick run should reach.
TURNS = KINDS + size(quick=[Graphs] * 3, long=[])
QUERIES = [f"Who is the mentor of {NAMES[0]}?", f"home town of {NAMES[4]}", "who works for ostrava mils"]


def head_pairs(server, namespace):
    request = {"namespace": namespace, "limit": 20, "exhaustive": True}
    search = server.query.SearchHeadPairs
    return [list(search(messages.SearchHeadPairsRequest(query=query, **request)).head_pairs) for query in QUERIES]


class Killer:
    """Kills the server during one activity at a time, while a bystander writes."""

    def __init__(self, server, rng, bystander):
        self.server, self.rng, self.bystander = server, rng, bystander
        self.hits = Counter()
        # How long each kind of work took when it last ran to its end. Kills are spread over that time.
        self._durations = {}

    def strike(self, activity):
        self.bystander.prepare()
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(self._write_until_killed)
            try:
                strike = self._strike_indexing if isinstance(activity, Indexing) else self._strike_call
                recover = strike(activity)
            finally:
                self.server.kill()
            writing.result()
        assert_no_panic(self.server.log)
        self.server.restart()
        self.bystander.ledger.audit()
        self.hits[recover()] += 1

    def _write_until_killed(self):
        self.bystander.begin()
        while self.bystander.ledger.finish():
            time.sleep(0.005)
            self.bystander.begin()

    def _strike_call(self, activity):
        """Times one call, and kills the next. Returns what is to be done after the restart."""
        activity.prepare()
        activity.begin()
        duration = self._time(activity.ledger.finish)
        activity.prepare()
        activity.begin()
        self._kill_within(duration)
        was_acknowledged = activity.ledger.finish()

        def recover():
            outcome = "cut off, and found whole" if activity.ledger.audit() else "cut off, and found absent"
            return f"{activity.name}: {'just acknowledged' if was_acknowledged else outcome}"

        return recover

    def _strike_indexing(self, activity):
        """Kills while a segment is built, or as its file appears. Returns what is to be done after the restart."""
        activity.prepare()
        earlier = activity.files()
        activity.begin()
        assert activity.ledger.finish()
        work = f"{activity.name} {'merges' if activity.merges else 'builds'}"

        def await_file():
            return eventually(lambda: activity.files() - earlier, pause=0.001)

        if work in self._durations and self.rng.random() < 0.7:
            self._kill_within(self._durations[work])
        else:
            self._durations[work] = self._time(await_file)
            self.server.kill()
        moment = "as its file was saved, or just after" if activity.files() - earlier else "under way"

        def recover():
            activity.ledger.audit()
            await_file()
            return f"{work}: {moment}"

        return recover

    def _kill_within(self, duration):
        time.sleep(self.rng.uniform(0, duration))
        self.server.kill()

    @staticmethod
    def _time(work):
        start = time.monotonic()
        assert work()
        return time.monotonic() - start


def test_kills_lose_nothing_and_tear_nothing(data, tmp_path, rng):
    kills, kills_per_comparison = size(quick=(len(TURNS), len(TURNS)), long=(500, 100))
    samples = []
    with Server(data, http=False) as server:
        # The bystander draws as often as time allows, so it may not share its generator.
        bystander = Bystander(server, random.Random(rng.random()))
        activities = {kind: kind(server, rng) for kind in KINDS}
        ledgers = [activity.ledger for activity in [bystander, *activities.values()]]
        killer = Killer(server, rng, bystander)
        for number, kind in enumerate(islice(cycle(TURNS), kills), start=1):
            killer.strike(activities[kind])
            for ledger in ledgers:
                ledger.audit()
            if number % kills_per_comparison == 0:
                names = [ledger.namespace for ledger in ledgers if ledger.state.records]
                samples += [(export(server, name)[1], head_pairs(server, name)) for name in names]

    with Server(tmp_path / "afresh", http=False) as afresh:
        for number, (records, found) in enumerate(samples):
            load(afresh, str(number), records)
            assert export(afresh, str(number))[1] == records
            assert head_pairs(afresh, str(number)) == found
    assert any(any(found) for _, found in samples)

    report(f"{kills} kills, by what they hit", killer.hits)
    acknowledged = sum(ledger.acknowledged for ledger in ledgers)
    report("Checked", {"acknowledged calls": acknowledged, "memories built afresh": len(samples)})
    if LONG:
        interrupted = {hit.split(":")[0] for hit in killer.hits if "cut off" in hit or "under way" in hit}
        assert len(interrupted) == len(KINDS) + 2, "each activity must be hit, and both indexes' merges"


def test_a_kill_while_the_store_is_made_leaves_a_folder_that_starts(tmp_path, rng):
    kills = size(quick=3, long=40)
    for number in range(kills):
        data = tmp_path / str(number)
        command = [BINARY, "serve", "--data", data, "--device", "cpu", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as first:
            try:
                eventually(lambda data=data: data.exists() and any(data.iterdir()), pause=0.0001)
                time.sleep(rng.uniform(0, 0.005) if number else 0)
            finally:
                first.kill()
        with Server(data, http=False) as server:
            assert load(server, "first", [relation("capital")]) == 1
    report("First starts", {"kills": kills})
