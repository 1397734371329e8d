"""Set our measures beside the fastest peer's, and print them."""

from typing import NamedTuple

from tests.benchmarks.speed.measuring import Measure, Settings, measure

_CLEAR_LEAD, _SHORTEST_CAP = 4, 1.0


class Result(NamedTuple):
    ours: Measure
    peer: str = ""
    theirs: Measure = Measure("none")

    def __str__(self):
        return "<br>".join(filter(None, [described(self.ours), self.lead]))

    @property
    def lead(self):
        """How many times as fast as the peer we are; in bold if not twice."""
        stopped = self.ours.outcome == "stopped", self.theirs.outcome == "stopped"
        if not (self.ours.seconds and self.theirs.seconds) or all(stopped):
            return ""
        ratio = self.theirs.seconds / self.ours.seconds
        text = f"{'< ' * stopped[0]}{'> ' * stopped[1]}{rounded(ratio)}x {self.peer}"
        return text if ratio >= 2 else f"**{text}**"


def race(ours, peers, n_jobs=1, patient=False, cap=None):
    """A result for each job. A peer is stopped once it trails another or, unless we are `patient`, us by far."""
    results = [Result(own) for own in measure(ours, [cap or Settings.cap] * n_jobs)]
    for name, peer in peers.items() if results[0].ours.seconds else ():
        for job, theirs in enumerate(measure(peer, [_cap(result, patient) for result in results])):
            if theirs.seconds and (not results[job].peer or theirs.seconds < results[job].theirs.seconds):
                results[job] = results[job]._replace(peer=name, theirs=theirs)
    return results


def _cap(result, patient):
    if result.theirs.outcome == "done":
        return max(_SHORTEST_CAP, result.theirs.seconds)
    if result.ours.outcome != "done":
        return result.ours.seconds or _SHORTEST_CAP
    return 2 * Settings.cap if patient else max(_SHORTEST_CAP, min(_CLEAR_LEAD * result.ours.seconds, 2 * Settings.cap))


def only(job):
    """The contender of one job."""
    return lambda: [job]


def rounded(number):
    return f"{float(f'{number:.2g}'):,g}"


def duration(seconds):
    return f"{rounded(seconds)} s" if seconds >= 0.995 else f"{rounded(seconds * 1e3)} ms"


def size(n_bytes):
    return f"{rounded(max(1, round(n_bytes / 1e6)))} MB"


def described(found):
    if found.outcome == "done":
        return f"{duration(found.seconds)}, {size(found.peak)}"
    return {"stopped": f"> {duration(found.seconds)}", "none": ""}.get(found.outcome, found.outcome)


def print_table(corner, cells):
    """`cells` has an entry for each row and column that was measured."""
    rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    lines = [[row, *(str(cells.get((row, column), "")) for column in columns)] for row in rows]
    if lines:
        header = f"| {' | '.join([corner, *columns])} |\n{'|---' * (len(columns) + 1)}|"
        print(header, *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
