"""Records as bytes, in the form that an export gives them, so that a memory's contents are a set."""

from harness import PATIENCE, messages

RECORDS_PER_MESSAGE = 1024
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def word(rng, syllables=4):
    return "".join(rng.choices(SYLLABLES, k=syllables))


def entity(id, name):
    return _encoded(entity={"id": id, "name": name})


def relation(id):
    return _encoded(relation={"id": id, "name": id, "single_valued": False, "literal": False})


def fact(subject, relation, object, sources=()):
    return _encoded(fact={"subject": subject, "relation": relation, "object": object, "sources": sources})


def document(id, text):
    return _encoded(document={"id": id, "text": text})


def decoded(record):
    return messages.Record.FromString(record)


def import_messages(namespace, records, **options):
    records = [decoded(record) for record in records]
    return iter(
        [
            messages.ImportRequest(namespace=namespace, records=records[start : start + RECORDS_PER_MESSAGE], **options)
            for start in range(0, len(records), RECORDS_PER_MESSAGE)
        ]
    )


def load(client, namespace, records, **options):
    """Imports the records, and returns the new revision."""
    return client.memory.Import(import_messages(namespace, records, **options), timeout=PATIENCE).revision


def export(client, namespace):
    """The revision, and its records in order."""
    parts = list(client.memory.Export(messages.ExportRequest(namespace=namespace), timeout=PATIENCE))
    return parts[0].revision, [record.SerializeToString() for part in parts for record in part.records]


def export_all(client):
    """Each namespace's entry in the listing, and its export."""
    listed = client.memory.ListNamespaces(messages.ListNamespacesRequest(), timeout=PATIENCE).namespaces
    return {entry.name: (entry, export(client, entry.name)) for entry in listed}


def _encoded(**kind):
    return messages.Record(**kind).SerializeToString()
