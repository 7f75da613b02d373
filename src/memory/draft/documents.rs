//! Puts and removes documents. A fact lasts no longer than the documents that are its only sources.

use std::sync::Arc;

use foldhash::HashSet;

use super::Draft;
use crate::store::{Change, Document, Provenance};

impl Draft {
    pub(super) fn put_document(&mut self, document: &Arc<Document>) {
        self.asserted_documents.push(Arc::clone(&document.id));
        self.change(Change::Document(Arc::clone(&document.id), Some(Arc::clone(document))));
    }

    /// Finding the facts that cite them takes a scan, so remove many at once.
    pub(in crate::memory) fn remove_documents<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>) {
        let ids: HashSet<&str> = ids.into_iter().filter(|id| self.state.documents.get(id).is_some()).collect();
        if ids.is_empty() {
            return;
        }
        ids.iter().for_each(|&id| self.change(Change::Document(id.into(), None)));
        let facts = self.state.facts.clone();
        let is_gone = |source: &Arc<str>| ids.contains(&**source);
        for (fact, provenance) in facts.iter().filter(|(_, provenance)| provenance.sources.iter().any(is_gone)) {
            let sources: Vec<_> = provenance.sources.iter().filter(|source| !is_gone(source)).cloned().collect();
            let left = (!sources.is_empty()).then(|| Arc::new(Provenance { sources, origin: provenance.origin }));
            self.change(Change::Fact(fact, left));
        }
    }
}
