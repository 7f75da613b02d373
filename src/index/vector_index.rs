//! Nearest-neighbour search: sealed graphs over the older points, and an exact scan of the rest.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    iter::{from_fn, zip},
    ops::Range,
    sync::Arc,
};

use arc_swap::ArcSwap;
use itertools::Itertools;
use ordered_float::OrderedFloat;
use xxhash_rust::xxh3::Xxh3;

use super::{Graph, Vector, graph::Rank};

/// A segment is a multiple of one of these, and is built again as it grows by it. Each graph costs a search about as
/// much whatever its size, so there are at most two that are not full.
const SEGMENT_STEPS: [usize; 3] = [Graph::MOST_POINTS, 16_384, 4_096];

/// How widely a search looks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// HNSW's `ef`: how many near points a search of one graph keeps.
    Breadth(usize),
    /// It scans every point, and uses no graph.
    Exhaustive,
}

impl Default for Reach {
    fn default() -> Self {
        Self::Breadth(256)
    }
}

/// Points are only ever appended: a search is told which of them still count.
#[derive(Clone)]
pub struct VectorIndex<K: Copy> {
    points: imbl::Vector<(K, Vector)>,
    /// Shared by all clones, so that a graph serves every snapshot as soon as it is built.
    /// Ordered, and without gaps.
    segments: Arc<ArcSwap<Vec<Arc<Segment<K>>>>>,
}

struct Segment<K> {
    range: Range<usize>,
    keys: Vec<K>,
    vectors: Vec<Vector>,
    graph: Graph,
    digest: u128,
}

impl<K: Copy> Segment<K> {
    /// Its `count` nearest live points.
    fn search(
        &self,
        query: &Vector,
        count: usize,
        breadth: usize,
        is_live: impl Fn(K, &Vector) -> bool,
    ) -> Vec<(Reverse<OrderedFloat<f32>>, K)> {
        let is_live = |at: u32| is_live(self.keys[at as usize], &self.vectors[at as usize]);
        let nearest = |accept: &dyn Fn(u32) -> bool| {
            let near = self.graph.search(&self.vectors, query, breadth, accept).into_iter().sorted_unstable().rev();
            let live = near.map(Rank::position).take(breadth / 2).filter(|&at| is_live(at)).take(count);
            live.map(|at| (Reverse(OrderedFloat(query.cosine(&self.vectors[at as usize]))), self.keys[at as usize]))
                .collect_vec()
        };
        // Asking of every point on the way doubles the time, and is needed only where many are dead.
        Some(nearest(&|_| true)).filter(|live| live.len() == count).unwrap_or_else(|| nearest(&is_live))
    }
}

impl<K: Copy> Default for VectorIndex<K> {
    fn default() -> Self {
        Self { points: imbl::Vector::new(), segments: Arc::default() }
    }
}

impl<K: Copy + Ord> VectorIndex<K> {
    pub fn push(&mut self, key: K, vector: Vector) {
        self.points.push_back((key, vector));
    }

    /// The `count` keys nearest to `query`, best first, among the points that `is_live` allows.
    pub fn search(&self, query: &Vector, count: usize, reach: Reach, is_live: impl Fn(K, &Vector) -> bool) -> Vec<K> {
        let segments = self.segments.load();
        let (segments, breadth) = match reach {
            Reach::Breadth(breadth) => (segments.as_slice(), breadth.max(2 * count)),
            Reach::Exhaustive => (&[][..], 0),
        };
        let sealed = segments.last().map_or(0, |segment| segment.range.end);
        let mut found =
            segments.iter().flat_map(|segment| segment.search(query, count, breadth, &is_live)).collect_vec();
        let fresh = self.points_in(sealed..self.points.len());
        let mut fresh: BinaryHeap<_> = zip(fresh, sealed..)
            .map(|((key, vector), at)| (OrderedFloat(query.cosine(vector)), Reverse(*key), at))
            .collect();
        // Liveness costs more than a cosine, so it is asked only of the nearest.
        let live = from_fn(|| fresh.pop())
            .filter_map(|(score, Reverse(key), at)| is_live(key, &self.points[at].1).then_some((Reverse(score), key)));
        found.extend(live.dedup().take(count));
        found.into_iter().sorted_unstable().dedup().take(count).map(|(_, key)| key).collect()
    }

    /// Seals the first segment that lacks a graph, with the one that `supply` gives for its
    /// vectors and their digest. Returns whether it did. For one thread at a time.
    pub fn seal_next(&self, supply: impl FnOnce(&[Vector], u128) -> Option<Graph>) -> bool {
        let segments = self.segments.load_full();
        let is_sealed = |range: &Range<usize>| segments.iter().any(|segment| segment.range == *range);
        let Some(range) = self.wanted_segments().find(|range| !is_sealed(range)) else { return false };
        let (keys, vectors): (Vec<K>, Vec<Vector>) = self.points_in(range.clone()).cloned().unzip();
        let mut hasher = Xxh3::new();
        vectors.iter().for_each(|vector| hasher.update(vector.bytes()));
        let digest = hasher.digest128();
        let Some(graph) = supply(&vectors, digest) else { return false };
        let earlier = segments.iter().filter(|segment| segment.range.end <= range.start).cloned().collect_vec();
        let sealed = Arc::new(Segment { range, keys, vectors, graph, digest });
        self.segments.store(Arc::new(earlier.into_iter().chain([sealed]).collect()));
        true
    }

    /// The digests of the segments in use.
    pub fn digests(&self) -> Vec<u128> {
        self.segments.load().iter().map(|segment| segment.digest).collect()
    }

    /// Whether a segment is waiting for its graph.
    pub fn is_building(&self) -> bool {
        let sealed = self.segments.load().last().map(|segment| segment.range.end);
        self.wanted_segments().last().map(|range| range.end) > sealed
    }

    fn wanted_segments(&self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = 0..self.points.len();
        from_fn(move || {
            let step = SEGMENT_STEPS.into_iter().find(|&step| step <= rest.len())?;
            let size = Graph::MOST_POINTS.min(rest.len() / step * step);
            rest.start += size;
            Some(rest.start - size..rest.start)
        })
    }

    fn points_in(&self, range: Range<usize>) -> impl Iterator<Item = &(K, Vector)> {
        (!range.is_empty()).then(|| self.points.focus().narrow(range)).into_iter().flatten()
    }
}
