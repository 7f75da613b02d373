//! A sealed HNSW graph. `hnsw_rs` builds it, and it is searched in flat arrays, which is several
//! times faster and a tenth of the memory.

use std::{cmp::Reverse, collections::BinaryHeap, iter::zip, mem::replace, slice};

use foldhash::HashMap;
use hnsw_rs::prelude::{Distance, Hnsw};
use serde::{Deserialize, Serialize};

use super::Vector;

/// HNSW's `M`: a point has twice as many neighbours in the bottom layer.
const CONNECTIONS: usize = 16;
const BUILD_BREADTH: usize = 100;
const MOST_LAYERS: usize = 16;

/// A cosine and a position, as one integer that orders by the cosine. Heaps of these are much quicker than of floats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    /// The bits of positive floats order as the floats do, and this makes every cosine positive.
    const SHIFT: f32 = 2.0;

    fn new(cosine: f32, position: u32) -> Self {
        Self(u64::from((cosine + Self::SHIFT).to_bits()) << 32 | u64::from(position))
    }

    fn score(self) -> u64 {
        self.0 >> 32
    }

    pub fn position(self) -> u32 {
        self.0 as u32
    }
}

/// The links between some vectors, which it refers to by their positions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Graph {
    /// The points of the upper layers. Scanning them all finds better ways in than a descent.
    entries: Vec<u16>,
    /// Where each point's neighbours start, and last, where they all end.
    starts: Vec<u32>,
    neighbours: Vec<u16>,
    /// `(point, a later position with an equal vector)`, sorted.
    twins: Vec<(u32, u32)>,
}

struct CosineDistance;

impl Distance<&Vector> for CosineDistance {
    fn eval(&self, a: &[&Vector], b: &[&Vector]) -> f32 {
        // Rounding can give a cosine above one, and `hnsw_rs` panics on a negative distance.
        (1.0 - a[0].cosine(b[0])).max(0.0)
    }
}

impl Graph {
    /// So many can be told apart in two bytes.
    pub const MOST_POINTS: usize = 1 << 16;

    /// Builds on the calling thread, and gives up with `None` once `keep_going` says so.
    pub fn build(vectors: &[Vector], keep_going: impl Fn() -> bool) -> Option<Self> {
        assert!(vectors.len() <= Self::MOST_POINTS, "a segment fits a graph");
        let hnsw = Hnsw::new(CONNECTIONS, vectors.len(), MOST_LAYERS, BUILD_BREADTH, CosineDistance);
        let mut first_with: HashMap<&[u8], u32> = HashMap::default();
        let mut twins = Vec::new();
        for (position, vector) in (0..).zip(vectors) {
            match *first_with.entry(vector.bytes()).or_insert(position) {
                // `hnsw_rs` loses points among many equal vectors.
                first if first != position => twins.push((first, position)),
                _ if keep_going() => hnsw.insert_slice((slice::from_ref(&vector), position as usize)),
                _ => return None,
            }
        }
        twins.sort_unstable();

        let mut entries = vec![0];
        let mut links = vec![Vec::new(); vectors.len()];
        for point in hnsw.get_point_indexation() {
            let position = point.get_origin_id();
            if point.get_point_id().0 >= 2 {
                entries.push(position as u16);
            }
            links[position] = point.get_neighborhood_id().iter().flatten().map(|next| next.d_id as u16).collect();
        }
        adopt_orphans(&entries, &mut links);
        let ends = links.iter().scan(0, |end, links: &Vec<u16>| {
            *end += links.len() as u32;
            Some(*end)
        });
        Some(Self { entries, starts: [0].into_iter().chain(ends).collect(), neighbours: links.concat(), twins })
    }

    /// Up to `breadth` positions near `query` that `accept` allows, in no order. Refused points
    /// still lead the way, so deleting many costs time but no recall.
    pub(super) fn search(
        &self,
        vectors: &[Vector],
        query: &Vector,
        breadth: usize,
        accept: impl Fn(u32) -> bool,
    ) -> Vec<Rank> {
        let mut seen = vec![false; vectors.len()];
        let (mut frontier, mut best) = (BinaryHeap::with_capacity(4 * breadth), BinaryHeap::with_capacity(breadth + 1));
        let (mut fresh, mut scores, mut floor) = (Vec::new(), Vec::new(), Rank(0));
        let mut next: &[u16] = &self.entries;
        loop {
            // With no branch, as whether a point was seen cannot be predicted.
            fresh.resize(next.len(), 0);
            let count = next.iter().fold(0, |count, &point| {
                fresh[count] = u32::from(point);
                count + usize::from(!replace(&mut seen[usize::from(point)], true))
            });
            query.cosines(fresh[..count].iter().map(|&point| &vectors[point as usize]), &mut scores);
            for (&point, &score) in zip(&fresh, &scores) {
                if Rank::new(score, point) > floor {
                    frontier.push(Rank::new(score, point));
                    for at in self.with_twins(point).filter(|&at| accept(at)).take(breadth) {
                        keep_best(&mut best, breadth, Rank::new(score, at));
                    }
                    floor = best.peek().filter(|_| best.len() == breadth).map_or(floor, |worst| worst.0);
                }
            }
            match frontier.pop() {
                Some(nearest) if nearest.score() >= floor.score() => next = self.neighbours_of(nearest.position()),
                _ => return best.into_iter().map(|Reverse(rank)| rank).collect(),
            }
        }
    }

    fn neighbours_of(&self, point: u32) -> &[u16] {
        &self.neighbours[self.starts[point as usize] as usize..self.starts[point as usize + 1] as usize]
    }

    fn with_twins(&self, point: u32) -> impl Iterator<Item = u32> {
        let from = self.twins.partition_point(|&(first, _)| first < point);
        let twins = self.twins[from..].iter().take_while(move |&&(first, _)| first == point);
        [point].into_iter().chain(twins.map(|&(_, twin)| twin))
    }
}

fn keep_best(best: &mut BinaryHeap<Reverse<Rank>>, most: usize, rank: Rank) {
    if best.len() < most {
        best.push(Reverse(rank));
    } else if let Some(mut worst) = best.peek_mut().filter(|worst| worst.0 < rank) {
        *worst = Reverse(rank);
    }
}

/// `hnsw_rs` can drop every link to a point, which no search then finds. This gives it one from a neighbour.
fn adopt_orphans(entries: &[u16], links: &mut [Vec<u16>]) {
    let mut reached = vec![false; links.len()];
    let mut frontier = entries.to_vec();
    for point in 0..links.len() {
        while let Some(next) = frontier.pop() {
            if !replace(&mut reached[usize::from(next)], true) {
                frontier.extend(&links[usize::from(next)]);
            }
        }
        // A twin has no links, and is found with its first.
        if !reached[point] && !links[point].is_empty() {
            let parent = links[point].iter().copied().find(|&near| reached[usize::from(near)]).unwrap_or(entries[0]);
            links[usize::from(parent)].push(point as u16);
            frontier.push(point as u16);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_point_leads_the_way_although_its_twin_fills_the_results() {
        let vectors = [[1.0, 1.0], [1.0, 1.0], [1.0, 0.0]].map(|pair| Vector::new(&pair.repeat(32)));
        let graph = Graph { entries: vec![0], starts: vec![0, 1, 1, 2], neighbours: vec![2, 0], twins: vec![(0, 1)] };
        let found = graph.search(&vectors, &vectors[2], 1, |position| position != 0);
        assert_eq!(found.into_iter().map(Rank::position).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_point_that_nothing_leads_to_is_linked_from_its_nearest_reached_neighbour() {
        let mut links = [vec![1], vec![0], vec![3, 1, 0], vec![2], vec![]];
        adopt_orphans(&[0], &mut links);
        assert_eq!(links, [vec![1], vec![0, 2], vec![3, 1, 0], vec![2], vec![]]);
    }
}
