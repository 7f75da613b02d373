//! An ordered set that is cheap to clone at any size.

use imbl::OrdSet;
use itertools::Either;
use smallvec::SmallVec;

/// Above this, copying the members costs more than sharing a tree.
const MOST_INLINE: usize = 64;

/// Most sets in a memory have one member, and a few have a hundred thousand.
#[derive(Debug, Clone)]
pub struct SmallSet<T: Ord + Copy>(Members<T>);

#[derive(Debug, Clone)]
enum Members<T: Ord + Copy> {
    Few(SmallVec<[T; 2]>),
    Many(OrdSet<T>),
}

impl<T: Ord + Copy> Default for SmallSet<T> {
    fn default() -> Self {
        Self(Members::Few(SmallVec::new()))
    }
}

impl<T: Ord + Copy> SmallSet<T> {
    /// Makes `member` present or absent.
    pub fn set(&mut self, member: T, present: bool) {
        match &mut self.0 {
            Members::Few(few) => match (few.binary_search(&member), present) {
                (Err(_), true) if few.len() == MOST_INLINE => {
                    self.0 = Members::Many(few.iter().copied().chain([member]).collect());
                }
                (Err(at), true) => few.insert(at, member),
                (Ok(at), false) => drop(few.remove(at)),
                _ => {}
            },
            Members::Many(many) if present => drop(many.insert(member)),
            Members::Many(many) => drop(many.remove(&member)),
        }
    }

    pub fn contains(&self, member: T) -> bool {
        match &self.0 {
            Members::Few(few) => few.binary_search(&member).is_ok(),
            Members::Many(many) => many.contains(&member),
        }
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Members::Few(few) => few.len(),
            Members::Many(many) => many.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = T> + use<'_, T> {
        match &self.0 {
            Members::Few(few) => Either::Left(few.iter().copied()),
            Members::Many(many) => Either::Right(many.iter().copied()),
        }
    }
}
