//! The documents, by id, keyword and vector.

use std::{ops::Bound, sync::Arc};

use imbl::OrdMap;

use crate::{
    index::{KeywordIndex, Reach, Vector, VectorIndex},
    store::{Document, Metadata},
};

/// Each version of a document is a new point in both indexes. Only a snapshot that was published
/// may be searched: the others number their points differently.
#[derive(Clone, Default)]
pub struct Documents {
    points: OrdMap<Arc<str>, u32>,
    keywords: KeywordIndex<Document>,
    vectors: VectorIndex<u32>,
}

impl Documents {
    pub fn count(&self) -> usize {
        self.points.len()
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Document>> {
        self.keywords.get(*self.points.get(id)?)
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.after("")
    }

    /// Those whose ids come after this one, in order.
    pub fn after<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a Arc<Document>> + use<'a> {
        let later = self.points.range((Bound::Excluded(Arc::<str>::from(id)), Bound::Unbounded));
        later.filter_map(|(_, &point)| self.keywords.get(point))
    }

    /// The document at a point, if that is its present version and it has this metadata.
    pub fn at(&self, point: u32, wanted: &Metadata) -> Option<&Arc<Document>> {
        self.keywords.get(point).filter(|document| document.has(wanted))
    }

    /// The points of the `count` nearest documents that have this metadata, best first.
    pub fn nearest(&self, query: &Vector, count: usize, wanted: &Metadata) -> Vec<u32> {
        self.vectors.search(query, count, Reach::default(), |point, _| self.at(point, wanted).is_some())
    }

    pub fn keywords(&self) -> &KeywordIndex<Document> {
        &self.keywords
    }

    pub fn vectors(&self) -> &VectorIndex<u32> {
        &self.vectors
    }

    /// Returns what was there.
    pub(super) fn set(&mut self, id: Arc<str>, document: Option<Arc<Document>>) -> Option<Arc<Document>> {
        let before = self.get(&id).cloned();
        self.points.remove(&id).into_iter().for_each(|point| self.keywords.retire(point));
        if let Some(document) = document {
            let point = self.keywords.push(Arc::clone(&document));
            self.vectors.push(point, document.vector.clone());
            self.points.insert(id, point);
        }
        before
    }
}
