//! Puts and removes documents. A fact lasts no longer than the documents and sentences that are its only sources.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::Draft;
use crate::{
    memory::quotes::{cited, quotes},
    store::{Change, Document, Origin, Provenance, Triple},
};

impl Draft {
    pub(super) fn put_document(&mut self, document: &Arc<Document>) {
        let quoting = self.state.facts.quoting(&document.id).collect_vec();
        let before = self.state.documents.get(&document.id);
        if let Some(before) = before.filter(|before| !quoting.is_empty() && before.text != document.text) {
            let kept: HashSet<_> = quotes(document).collect();
            let lost: HashSet<_> = quotes(before).filter(|quote| !kept.contains(quote)).collect();
            self.drop_sources(quoting, |source| lost.contains(source));
        }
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
        let is_gone = |source: &str| cited(source).any(|id| ids.contains(id));
        let citing = self.state.facts.iter().filter(|(_, known)| known.sources.iter().any(|source| is_gone(source)));
        self.drop_sources(citing.map(|(fact, _)| fact).collect(), is_gone);
    }

    /// Takes sources from facts, and removes those that are left with nothing to stand on.
    fn drop_sources(&mut self, facts: Vec<Triple>, is_gone: impl Fn(&str) -> bool) {
        for fact in facts {
            let Some(known) = self.state.facts.get(fact) else { continue };
            let sources = known.sources.iter().filter(|source| !is_gone(source)).cloned().collect_vec();
            let stands = !sources.is_empty() || known.origin == Origin::Vouched;
            self.change(Change::Fact(fact, stands.then(|| Arc::new(Provenance { sources, origin: known.origin }))));
        }
    }
}
