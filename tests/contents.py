"""What a dataset holds, in a form that lets two datasets be compared."""

from collections import defaultdict

from tests.support import rows


def contents(graph, dataset):
    """All that loads write of a dataset, by stay and without the dataset's name.

    A correction counts from the moment of its load, so a known time in the last day is given only by its rank.
    """
    found = {"patients": sorted(rows(graph, "MATCH (p:Patient {dataset: $d}) RETURN p.source_id", d=dataset))}
    stays = """
        MATCH (s:Stay {dataset: $d})
        RETURN s.source_id, s {.*, id: null, dataset: null, patient: split(s.patient, '/')[1], open: s:Open,
                               patients: [(p)-[:HAD_STAY]->(s) | p.source_id]},
            [(s)-[r:!(HAS_RECEIPT|MEASURED|HAS_VECTOR|IN_COHORT)]->(b)
             | [type(r), coalesce(b.name, b.id), properties(r)]],
            [(s)-[:MEASURED]->(x) | [x.feature, x.times, coalesce(x.known, x.times), x.values]], timestamp()
    """
    for stay, properties, links, chunks, now in rows(graph, stays, d=dataset):
        links = [(kind, target, _ranked_times(own, now)) for kind, target, own in links]
        found[stay] = {"stay": properties, "links": sorted(links, key=repr), "values": _values(chunks, now)}
    return found


def _is_recent(millis, now):
    return 0 <= now + 1_000 - millis < 86_400_000


def _ranked_times(properties, now):
    def plain(value):
        if not hasattr(value, "to_native"):
            return value
        millis = round(value.to_native().timestamp() * 1000)
        return "recent" if _is_recent(millis, now) else millis

    return sorted((name, plain(value)) for name, value in properties.items())


def _values(chunks, now):
    reports = defaultdict(lambda: defaultdict(list))
    for feature, *columns in chunks:
        for measured, known, value in zip(*columns, strict=True):
            reports[feature, measured][known].append(value)
    return {
        key: [("recent" if _is_recent(known, now) else known, sorted(values)) for known, values in sorted(own.items())]
        for key, own in reports.items()
    }


def forget_receipts(graph):
    """Leave the graph's loads as release 0.1.0 wrote them."""
    rows(graph, "MATCH (receipt:Receipt) DETACH DELETE receipt")
    rows(graph, "MATCH (run:Run) REMOVE run.files, run.joint_files, run.arrival")
