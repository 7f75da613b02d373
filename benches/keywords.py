"""The peers' keyword search."""

import threading
from pathlib import Path
from typing import Any

import bm25s
import Stemmer


class Keywords:
    """BM25 over some texts, or as it was saved in a folder."""

    def __init__(self, source: list[str] | Path) -> None:
        self.stemmer = Stemmer.Stemmer("english")
        # Neither the stemmer nor numba's thread pool may be entered by two threads.
        self.lock = threading.Lock()
        if isinstance(source, Path):
            self.index = bm25s.BM25.load(source)
        else:
            self.index = bm25s.BM25(backend="numba")
            self.index.index(self.words(source), show_progress=False)

    def words(self, texts: list[str]) -> Any:
        return bm25s.tokenize(texts, stemmer=self.stemmer, return_ids=False, show_progress=False)

    def search(self, query: str, depth: int) -> Any:
        with self.lock:
            return self.index.retrieve(self.words([query]), k=depth, show_progress=False).documents[0]
