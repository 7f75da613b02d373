"""Invents names, and writes them as carelessly as people do."""

import re
import string
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from random import Random

from synthetic.words import WORDS

_SEPARATORS = re.compile(r"[ _-]+")


def person(rng: Random) -> str:
    name = f"{rng.choice(WORDS['first_names'])} {rng.choice(WORDS['surnames'])}"
    return f"{rng.choice(WORDS['titles'])} {name}" if rng.random() < 0.04 else name


def with_other_surname(rng: Random, name: str) -> str:
    first = next(word for word in name.split() if word not in WORDS["titles"])
    return f"{first} {rng.choice(WORDS['surnames'])}"


def with_other_digit(rng: Random, name: str) -> str:
    """Changes the last digit of one number; a name without digits comes back as it is."""
    ends = [number.end() for number in re.finditer(r"\d+", name)]
    if not ends:
        return name
    end = rng.choice(ends)
    return name[: end - 1] + rng.choice("123456789".replace(name[end - 1], "")) + name[end:]


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _unaccented(text).casefold())


def squashed(text: str) -> str:
    """What is left of a name when case, accents and separators are ignored."""
    return "".join(words(text))


class Directory:
    """The names in a memory: tells which of them a careless writer could mean."""

    def __init__(self, names: Collection[str], common_words: Collection[str]) -> None:
        self._entries = [(name, squashed(name), set(words(name))) for name in names]
        self._common_words = common_words

    def matches(self, text: str) -> list[str]:
        """Names that equal the text, hold all its words, or are spelt nearly like it."""
        key, parts = squashed(text), set(words(text))
        if same := [name for name, other, _ in self._entries if other == key]:
            return same
        # Another number makes another thing, however alike the rest is.
        numbers = re.findall(r"\d+", key)
        rivals = [other for _, other, _ in self._entries if re.findall(r"\d+", other) == numbers]
        close = get_close_matches(key, rivals, cutoff=0.8)
        return [name for name, other, held in self._entries if other in close or parts <= held]

    def is_unknown(self, text: str) -> bool:
        parts = set(words(text))
        return not self.matches(text) and not any(held <= parts for _, _, held in self._entries)

    def inexact(self, rng: Random, name: str) -> str:
        """Another spelling that still means only this name; failing that, the name itself."""
        spellings = [
            name.lower(),
            _with_typo(rng, name),
            _unaccented(name),
            self._shortened(rng, name),
            _SEPARATORS.sub(rng.choice([" ", "_", "-", ""]), name),
        ]
        rng.shuffle(spellings)
        chosen = next((s for s in spellings if s != name and self.matches(s) == [name]), name)
        return chosen.lower() if rng.random() < 0.2 else chosen

    def _shortened(self, rng: Random, name: str) -> str:
        parts = _SEPARATORS.split(name)
        runs = [parts[i : i + n] for n in (1, 2) if n < len(parts) for i in range(len(parts) - n + 1)]
        # Without its number, a code or an address is no longer a name.
        numbers = re.findall(r"\d+", name)
        options = [
            " ".join(run)
            for run in runs
            if all(word.isalnum() for word in run)
            and any(map(self._is_distinctive, run))
            and re.findall(r"\d+", " ".join(run)) == numbers
        ]
        return rng.choice(options) if options else name

    def _is_distinctive(self, word: str) -> bool:
        return len(word) >= 4 and word.isalpha() and squashed(word) not in self._common_words


def _unaccented(text: str) -> str:
    # These letters are not a base and a mark, so normalising leaves them alone.
    text = text.translate(str.maketrans("øØłŁ", "oOlL"))
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def _with_typo(rng: Random, name: str) -> str:
    # Only inside real words: in a short code, another letter makes another code.
    long_words = list(re.finditer(r"[^\W\d_]{4,}", name))
    if not long_words or sum(map(str.isalpha, name)) < 5:
        return name
    word = rng.choice(long_words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    a, b = name[at], name[at + 1]
    other = rng.choice(string.ascii_uppercase if a.isupper() else string.ascii_lowercase)
    return name[:at] + rng.choice([b + a, b, a + a + b, other + b]) + name[at + 2 :]
