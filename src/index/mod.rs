//! Lookups over what the memory holds. Each can be rebuilt from the store, and each is cheap to
//! clone, because a snapshot holds its own.

mod graph;
mod keyword_index;
mod keyword_segment;
mod names;
mod small_set;
mod vector;
mod vector_index;

pub use graph::Graph;
pub use keyword_index::{KeywordError, KeywordIndex, KeywordScores, Worded};
pub use keyword_segment::SegmentFiles;
pub use names::NameIndex;
pub use small_set::SmallSet;
pub use vector::{Vector, VectorSum};
pub use vector_index::{Reach, VectorIndex};

/// A persistent hash map with a fast hasher.
pub type Map<K, V> = imbl::GenericHashMap<K, V, foldhash::fast::RandomState, imbl::shared_ptr::DefaultSharedPtr>;
