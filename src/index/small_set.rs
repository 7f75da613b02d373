//! An ordered set that is cheap to clone at any size.

use std::sync::Arc;

use imbl::OrdSet;
use itertools::Either;

/// Above this, copying the members costs more than sharing a tree.
const MOST_LISTED: usize = 64;

/// Most sets in a memory have one member, and a few have a hundred thousand.
#[derive(Debug, Clone)]
pub struct SmallSet<T: Ord + Copy>(Members<T>);

#[derive(Debug, Clone)]
enum Members<T: Ord + Copy> {
    Single(Option<T>),
    Few(Arc<Vec<T>>),
    Many(Arc<OrdSet<T>>),
}

impl<T: Ord + Copy> Default for SmallSet<T> {
    fn default() -> Self {
        Self(Members::Single(None))
    }
}

impl<T: Ord + Copy> SmallSet<T> {
    /// Makes `member` present or absent.
    pub fn set(&mut self, member: T, present: bool) {
        if self.contains(member) == present {
            return;
        }
        match &mut self.0 {
            Members::Single(Some(own)) if present => {
                self.0 = Members::Few(vec![member.min(*own), member.max(*own)].into())
            }
            Members::Single(single) => *single = present.then_some(member),
            Members::Few(few) => match few.binary_search(&member) {
                Err(_) if few.len() == MOST_LISTED => {
                    self.0 = Members::Many(Arc::new(few.iter().copied().chain([member]).collect()))
                }
                Err(at) => Arc::make_mut(few).insert(at, member),
                Ok(at) => drop(Arc::make_mut(few).remove(at)),
            },
            Members::Many(many) if present => drop(Arc::make_mut(many).insert(member)),
            Members::Many(many) => drop(Arc::make_mut(many).remove(&member)),
        }
    }

    pub fn contains(&self, member: T) -> bool {
        self.members().either(|few| few.binary_search(&member).is_ok(), |many| many.contains(&member))
    }

    pub fn len(&self) -> usize {
        self.members().either(<[T]>::len, OrdSet::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = T> + use<'_, T> {
        self.members().map_either(<[T]>::iter, OrdSet::iter).copied()
    }

    fn members(&self) -> Either<&[T], &OrdSet<T>> {
        match &self.0 {
            Members::Single(single) => Either::Left(single.as_slice()),
            Members::Few(few) => Either::Left(few),
            Members::Many(many) => Either::Right(many),
        }
    }
}
