//! BM25 over a list of texts that only grows.
//!
//! A background thread seals runs of the list into segments. A search seals what that thread has
//! not reached, so it sees every text, and no write waits for either.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use imbl::OrdSet;
use itertools::Itertools;
use parking_lot::Mutex;
use tantivy::{fieldnorm::FieldNormReader, query::Bm25Weight};
use xxhash_rust::xxh3::Xxh3;

use super::keyword_segment::{KeywordSegment, SegmentFiles};
use crate::text::terms;

/// Largest first. Eight of one size give way to one of the next.
const SEGMENT_SIZES: [usize; 5] = [4096, 512, 64, 8, 1];
/// Smaller segments are built again in a moment.
const SMALLEST_SAVED: usize = 512;
/// Seeds the digests. Change it with the way that text is split into terms.
const TERMS_VERSION: u64 = 1;

pub type KeywordError = tantivy::TantivyError;

/// Something that keywords find.
pub trait Worded {
    fn wording(&self) -> String;
}

/// Clones share their segments, so only a list's own ancestors and descendants may be searched.
pub struct KeywordIndex<T> {
    points: imbl::Vector<Arc<T>>,
    retired: OrdSet<u32>,
    slots: Arc<Mutex<Slots>>,
}

/// By start and end.
type Slots = BTreeMap<(usize, usize), Arc<Slot>>;

#[derive(Default)]
struct Slot {
    segment: OnceLock<Result<KeywordSegment, KeywordError>>,
    /// Set once the background thread is done with it. `None` if it is too small to save.
    digest: OnceLock<Option<u128>>,
}

/// How a query's terms occur in the live texts.
pub struct KeywordScores {
    /// BM25, for each point.
    pub by_point: Vec<f32>,
    /// Each term, with the most that it could add to a score.
    pub terms: Vec<(String, f32)>,
}

impl<T> Default for KeywordIndex<T> {
    fn default() -> Self {
        Self { points: imbl::Vector::new(), retired: OrdSet::new(), slots: Arc::default() }
    }
}

impl<T> Clone for KeywordIndex<T> {
    fn clone(&self) -> Self {
        Self { points: self.points.clone(), retired: self.retired.clone(), slots: Arc::clone(&self.slots) }
    }
}

impl<T: Worded> KeywordIndex<T> {
    /// Returns its point.
    pub fn push(&mut self, item: Arc<T>) -> u32 {
        self.points.push_back(item);
        self.points.len() as u32 - 1
    }

    /// From now on the point is not found, and counts in no statistic.
    pub fn retire(&mut self, point: u32) {
        self.retired.insert(point);
    }

    /// `None` unless the point is live.
    pub fn get(&self, point: u32) -> Option<&Arc<T>> {
        self.points.get(point as usize).filter(|_| !self.retired.contains(&point))
    }

    /// Scores depend on the live texts alone, however those are cut into segments.
    pub fn score(&self, query: &str) -> Result<KeywordScores, KeywordError> {
        let slots = self.covering();
        let segments: Vec<_> = slots.iter().map(|(range, slot)| self.segment(range, slot)).try_collect()?;
        let mut lengths = segments.iter().flat_map(|segment| segment.lengths()).map(Some).collect_vec();
        lengths.truncate(self.points.len());
        self.retired.iter().for_each(|&point| lengths[point as usize] = None);
        let live = (self.points.len() - self.retired.len()) as u64;
        let total: u64 = lengths.iter().flatten().map(|&code| u64::from(FieldNormReader::id_to_fieldnorm(code))).sum();

        let mut scores = KeywordScores { by_point: vec![0.0; lengths.len()], terms: Vec::new() };
        let mut holders = Vec::new();
        for term in terms(query).into_iter().unique() {
            for ((range, _), segment) in slots.iter().zip(&segments) {
                holders.extend(segment.holding(&term)?.filter_map(|(position, count)| {
                    let point = range.start + position as usize;
                    Some((point, (*lengths.get(point)?)?, count))
                }));
            }
            let weight = Bm25Weight::for_one_term(holders.len() as u64, live, total.max(1) as f32 / live.max(1) as f32);
            holders.drain(..).for_each(|(point, length, count)| scores.by_point[point] += weight.score(length, count));
            scores.terms.push((term, weight.max_score()));
        }
        Ok(scores)
    }

    /// Takes up the saved segments, before anybody searches.
    pub fn load_saved(&self, load: impl Fn(u128) -> Option<SegmentFiles>) {
        for range in self.wanted(0) {
            let digest = self.digest(&range);
            if let Some(Ok(segment)) = digest.and_then(&load).map(KeywordSegment::load) {
                let slot = Slot { segment: Ok(segment).into(), digest: digest.into() };
                self.slots.lock().insert((range.start, range.end), Arc::new(slot));
            }
        }
    }

    /// Seals and saves the next segment, and returns whether there was one. For one thread at a time.
    pub fn seal_next(&self, save: impl FnOnce(u128, &SegmentFiles)) -> bool {
        let mut wanted = self.wanted(0).map(|range| (self.slot(&range), range));
        let Some((slot, range)) = wanted.find(|(slot, _)| slot.digest.get().is_none()) else { return false };
        let digest = self.digest(&range);
        if let (Ok(segment), Some(digest)) = (self.segment(&range, &slot), digest) {
            save(digest, &segment.files());
        }
        slot.digest.get_or_init(|| digest);
        self.slots.lock().retain(|&(start, end), _| start < range.start || end > range.end || (start..end) == range);
        true
    }

    /// The digests of the saved segments that are in use.
    pub fn digests(&self) -> Vec<u128> {
        self.slots.lock().values().filter_map(|slot| *slot.digest.get()?).collect()
    }

    /// Segments from the first point to the last or beyond: built ones, where there are any.
    fn covering(&self) -> Vec<(Range<usize>, Arc<Slot>)> {
        let mut start = 0;
        let next = || {
            let wanted = self.wanted(start).next()?;
            let slots = self.slots.lock();
            let built = slots.range((start, 0)..(start + 1, 0)).rfind(|(_, slot)| slot.segment.get().is_some());
            let built = built.map(|(&(start, end), slot)| (start..end, Arc::clone(slot)));
            drop(slots);
            let (range, slot) = built.unwrap_or_else(|| (wanted.clone(), self.slot(&wanted)));
            start = range.end;
            Some((range, slot))
        };
        std::iter::from_fn(next).collect()
    }

    fn wanted(&self, start: usize) -> impl Iterator<Item = Range<usize>> + use<T> {
        runs(start..self.points.len(), &SEGMENT_SIZES)
    }

    fn slot(&self, range: &Range<usize>) -> Arc<Slot> {
        Arc::clone(self.slots.lock().entry((range.start, range.end)).or_default())
    }

    /// Waits, if another thread is building it.
    fn segment<'a>(&self, range: &Range<usize>, slot: &'a Slot) -> Result<&'a KeywordSegment, KeywordError> {
        slot.segment.get_or_init(|| KeywordSegment::build(self.wordings(range))).as_ref().map_err(Clone::clone)
    }

    fn digest(&self, range: &Range<usize>) -> Option<u128> {
        (range.len() >= SMALLEST_SAVED).then(|| {
            let mut hasher = Xxh3::with_seed(TERMS_VERSION);
            for wording in self.wordings(range) {
                hasher.update(&wording.len().to_le_bytes());
                hasher.update(wording.as_bytes());
            }
            hasher.digest128()
        })
    }

    fn wordings(&self, range: &Range<usize>) -> impl Iterator<Item = String> {
        range.clone().map(|point| self.points[point].wording())
    }
}

/// Cuts points into segments, each of the largest size that fits and that divides its start.
/// What is less than the smallest size is left over.
fn runs(mut points: Range<usize>, sizes: &[usize]) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let size = sizes.iter().find(|&&size| size <= points.len() && points.start.is_multiple_of(size))?;
        points.start += size;
        Some(points.start - size..points.start)
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    impl Worded for String {
        fn wording(&self) -> String {
            self.clone()
        }
    }

    #[test]
    fn scores_depend_only_on_the_live_texts() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        let (mut index, mut saved, mut versions) = (KeywordIndex::default(), BTreeMap::new(), Vec::new());
        for step in 0..600 {
            let point = index.push(Arc::new((0..rng.random_range(0..9)).map(|_| rng.random_range(0..20)).join(" ")));
            if rng.random_bool(0.2) {
                index.retire(rng.random_range(0..=point));
            }
            while step % 7 == 0 && index.seal_next(|digest, files| drop(saved.insert(digest, postcard::to_vec(files))))
            {
            }
            versions.extend((step % 50 == 3).then(|| index.clone()));
        }
        let reopened = KeywordIndex { slots: Arc::default(), ..index.clone() };
        reopened.load_saved(|digest| postcard::from_bytes(saved[&digest].as_ref().unwrap()).ok());
        assert_eq!(reopened.digests().len(), 1);

        for version in versions.into_iter().chain([reopened]) {
            let live = (0..600).filter(|&point| version.get(point).is_some()).collect_vec();
            let mut fresh = KeywordIndex::default();
            live.iter().for_each(|&point| _ = fresh.push(Arc::clone(version.get(point).unwrap())));
            let (scores, expected) =
                (version.score("3 7 11").unwrap().by_point, fresh.score("3 7 11").unwrap().by_point);
            assert_eq!(live.iter().map(|&point| scores[point as usize]).collect_vec(), expected);
            assert_eq!(scores.iter().sum::<f32>(), expected.iter().sum::<f32>());
        }
    }
}
