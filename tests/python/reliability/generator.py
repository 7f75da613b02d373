"""Builds requests from their descriptors. Values that fit a small memory get deep, and odd ones are mixed in."""

from google.protobuf.descriptor import FieldDescriptor
from harness import messages

from .contents import document, entity, fact, relation

NAMESPACE = "generated"
TEXTS = [
    "Tarn is the capital of Velmora. Heavy rain caused a flood there, and the flood led to a famine.",
    "Ines Okafor governs Tarn. Velmora borders Ostrava.",
    "Zoë’s café in 東京 closed because the rent rose.",
]
PLACES = ["Velmora", "Tarn", "Ostrava", "Ines Okafor", "Zoë", "rain", "flood"]
RELATIONS = ["capital", "governor", "borders", "causes"]
DOCUMENTS = [f"doc-{number}" for number in range(len(TEXTS))]
RECORDS = [
    *map(relation, RELATIONS),
    *(entity(place, place) for place in PLACES),
    *map(document, DOCUMENTS, TEXTS),
    fact("Velmora", "capital", "Tarn", ["doc-0"]),
    fact("Tarn", "governor", "Ines Okafor", ["doc-1"]),
    fact("Velmora", "borders", "Ostrava"),
    fact("Ostrava", "borders", "Velmora"),
    fact("rain", "causes", "flood"),
]
QUESTIONS = ["Who governs the capital of Velmora?", "[MASK] borders Ostrava.", "Tarn is the capital of Velmora."]

FITTING_TEXTS = {
    name: values
    for names, values in [
        ("namespace", [NAMESPACE]),
        ("subject object objects entity entities into delete_entity name aliases", PLACES),
        ("relation", RELATIONS),
        ("id", PLACES + RELATIONS + DOCUMENTS),
        ("document delete_document sources sync_source", DOCUMENTS),
        ("question query claim", QUESTIONS),
        ("page_token id_prefix", [""]),
    ]
    for name in names.split()
}
# Most calls go further without these.
SELDOM_SET = {"at_revision", "expected_revision", "metadata", "events", "document", "sync_source", "replace_all"}

ODD_PIECES = [
    *"\0\t\n\r \x7f\x85\xa0\xad\u0301\u200b\u200d\u202e\u2028\u3000\ufeff\ufffd\uffff\U0010ffff",
    *"İıßẞǅΣςﬃ\ufdfa東京שלום٣²½😀𝔘\"'\\%#?.,;:!-_/*()<>",
    *["[MASK]", "[CLS]", "[SEP]", "[PAD]", "##", "../", "{}", "%s", "NaN", "-0", "1e999", "9" * 40, "\r\n", ". "],
    *["'s", " not ", " because ", " AND ", "👩‍👩‍👧", "doc-0#"],
]
ODD_NUMBERS = [0, 1, 255, 999, 1000, 1001, 10_001, 65_536, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 1]
LARGEST_NUMBERS = {
    FieldDescriptor.TYPE_ENUM: 2**31 - 1,
    FieldDescriptor.TYPE_UINT32: 2**32 - 1,
    FieldDescriptor.TYPE_UINT64: 2**64 - 1,
}


class Generator:
    """Each value is odd with the chance `oddness`. Fitting revisions are those around `revision`."""

    def __init__(self, rng, oddness, revision):
        self.rng, self.oddness, self.revision = rng, oddness, revision

    def message(self, descriptor):
        chosen = [field for field in descriptor.fields if not field.containing_oneof]
        chosen += [self.rng.choice(oneof.fields) for oneof in descriptor.oneofs]
        fields = {field.name: self._field(field) for field in chosen if self._is_set(field)}
        return getattr(messages, descriptor.name)(**fields)

    def _is_odd(self):
        return self.rng.random() < self.oddness

    def _is_set(self, field):
        is_alternative = field.containing_oneof and len(field.containing_oneof.fields) > 1
        if field.name in SELDOM_SET and not is_alternative:
            return self.rng.random() < 0.15
        is_optional = field.containing_oneof and not is_alternative
        return self.rng.random() >= (0.3 if is_optional else self.oddness / 4)

    def _field(self, field):
        if not field.is_repeated:
            return self._value(field)
        count = self.rng.choice([0, 1, 2, 30]) if self._is_odd() else self.rng.randint(1, 3)
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = field.message_type.fields
            return {self._value(key): self._value(value) for _ in range(count)}
        return [self._value(field) for _ in range(count)]

    def _value(self, field):
        match field.type:
            case FieldDescriptor.TYPE_MESSAGE:
                return self.message(field.message_type)
            case FieldDescriptor.TYPE_BOOL:
                return self.rng.random() < 0.3
            case FieldDescriptor.TYPE_BYTES:
                return self.rng.randbytes(self.rng.choice([0, 7, 8, 1000]))
            case FieldDescriptor.TYPE_STRING if field.name == "page_token" and self._is_odd():
                return self._forged_page_token()
            case FieldDescriptor.TYPE_STRING:
                fitting = self.rng.choice(FITTING_TEXTS.get(field.name, TEXTS))
                # An odd namespace is empty, which would keep all other odd values shallow.
                is_odd = self._is_odd() and (field.name != "namespace" or self.rng.random() < 0.2)
                return self._odd_text(fitting) if is_odd else fitting
        # Few of these are in any enum. A type that is not known here fails the test, so that it gets added.
        return min(self._number(field.name), LARGEST_NUMBERS[field.type])

    def _number(self, name):
        if self._is_odd():
            return self.rng.choice(ODD_NUMBERS)
        if "revision" in name:
            return max(0, self.revision + self.rng.randint(-4, 1))
        return self.rng.randrange(40)

    def _forged_page_token(self):
        positions = [self._number("position") for _ in range(self.rng.choice([0, 1, 1, 3, 3, 4]))]
        tail = self.rng.choice(["", "", "", ".", self._odd_text("")])
        return ".".join(map(str, [self._number("revision"), *positions])) + tail

    def _odd_text(self, fitting):
        rng = self.rng
        match rng.randrange(6):
            case 0:
                return "".join(rng.choices(ODD_PIECES, k=rng.randrange(6)))
            case 1:
                return rng.choice([*ODD_PIECES, f"{fitting} "]) * rng.choices([2, 20, 130, 600], [8, 8, 3, 1])[0]
            case 2:
                return rng.choice([str.upper, str.title, lambda text: text[::-1], lambda text: text[:-1]])(fitting)
        letters = list(fitting)
        for _ in range(rng.randint(1, 4)):
            letters.insert(rng.randint(0, len(letters)), rng.choice(ODD_PIECES))
        return "".join(letters)
