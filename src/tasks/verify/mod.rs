//! FEVER: retrieves evidence for a claim, and decides whether it supports the claim, refutes it or does neither.
//!
//! Stored facts, fact-checks and sentences are each heard apart, and the weightiest kind that decides has its way.

mod entailment;
mod fact_checks;
mod facts;
mod judge;
mod sentences;
mod statements;
pub mod training;

use std::{ops::Range, sync::Arc};

use itertools::Itertools;

pub use entailment::{DEFAULT_ENTAILMENT, Entailment, Odds};

use super::{HeadsFile, Readers, TaskError, feed::best, search::Found};
use crate::{
    memory::Snapshot,
    store::{Document, Metadata, Triple},
};
use judge::{Hearing, Judge};

pub const VERIFY_HEADS: HeadsFile = HeadsFile {
    task: "verify",
    flag: "--verify-weights",
    shipped: include_bytes!("../../../weights/verify.safetensors"),
};

const MOST_EVIDENCE: usize = 5;
const DOCUMENTS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Supports,
    Refutes,
    #[serde(alias = "NOT ENOUGH INFO")]
    NotEnoughInfo,
}

impl Verdict {
    const ALL: [Self; 3] = [Self::Supports, Self::Refutes, Self::NotEnoughInfo];

    fn opposite(self) -> Self {
        match self {
            Self::Supports => Self::Refutes,
            Self::Refutes => Self::Supports,
            Self::NotEnoughInfo => self,
        }
    }
}

/// What a claim is checked against.
#[derive(Clone)]
pub enum Grounds {
    /// With metadata, only the documents that have it.
    Memory(Arc<Snapshot>, Metadata),
    Passages(Vec<Arc<str>>),
}

#[derive(Clone)]
pub enum Source {
    Fact(Triple),
    Document(Arc<Document>, Range<usize>),
    Passage(usize, Arc<str>, Range<usize>),
}

impl Source {
    /// Tells one document or passage from another.
    fn text(&self) -> (Option<Arc<str>>, usize) {
        match self {
            Self::Document(document, _) => (Some(Arc::clone(&document.id)), 0),
            Self::Passage(index, ..) => (None, *index),
            Self::Fact(_) => (None, 0),
        }
    }

    fn start(&self) -> usize {
        if let Self::Document(_, span) | Self::Passage(_, _, span) = self { span.start } else { 0 }
    }
}

#[derive(Clone)]
pub struct Evidence {
    pub source: Source,
    /// `None` if it was not judged by itself.
    pub stance: Option<Verdict>,
}

/// A verdict from one kind of evidence, or from all.
pub struct Finding {
    pub verdict: Verdict,
    pub probability: f32,
    /// Best first.
    pub evidence: Vec<Evidence>,
}

/// Checks claims over any snapshot.
pub struct Verifier {
    readers: Readers,
    entailment: Entailment,
    judge: Result<Judge, TaskError>,
}

impl Verifier {
    pub fn new(readers: Readers, entailment: Entailment, weights: Option<Vec<u8>>) -> Result<Self, TaskError> {
        let judge = VERIFY_HEADS.fill(Judge::new(), weights.as_deref().unwrap_or(VERIFY_HEADS.shipped));
        // Training must be able to replace shipped heads that no longer fit.
        let judge = if weights.is_some() { Ok(judge?) } else { judge };
        Ok(Self { readers, entailment, judge })
    }

    pub async fn verify(&self, claim: &str, grounds: &Grounds) -> Result<Finding, TaskError> {
        let (judge, found) = (self.judge.as_ref().map_err(Clone::clone)?, self.retrieve(claim, grounds).await?);
        let (by_facts, by_checks, hearing) = tokio::try_join!(
            facts::hear(self, claim, grounds),
            fact_checks::hear(self, claim, found.as_ref()),
            self.hear_sentences(claim, grounds, found.as_ref()),
        )?;
        let mut finding = Finding::weightiest([by_facts, by_checks, hearing.map(|hearing| judge.decide(hearing))]);
        // The part that was not read may be false.
        if finding.verdict == Verdict::Supports && !self.entailment.reads_whole(claim).await? {
            finding.verdict = Verdict::NotEnoughInfo;
        }
        Ok(finding)
    }

    async fn retrieve(&self, claim: &str, grounds: &Grounds) -> Result<Option<Found>, TaskError> {
        match grounds {
            Grounds::Memory(memory, wanted) if memory.documents.count() > 0 => {
                self.readers.searcher.find(&memory.documents, claim, wanted.clone(), DOCUMENTS).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `None` if no sentence could be evidence.
    async fn hear_sentences(
        &self,
        claim: &str,
        grounds: &Grounds,
        found: Option<&Found>,
    ) -> Result<Option<Hearing>, TaskError> {
        let selection = sentences::select(&self.readers, claim, grounds, found).await?;
        Hearing::hold(&self.entailment, claim, selection).await
    }
}

impl Finding {
    /// The first that there is, made less sure by any that says the opposite.
    fn weightiest(findings: [Option<Self>; 3]) -> Self {
        let findings = findings.into_iter().flatten().collect_vec();
        let Some(&Self { verdict, probability, .. }) = findings.first() else {
            return Self { verdict: Verdict::NotEnoughInfo, probability: 1.0, evidence: Vec::new() };
        };
        let opposes = |other: Verdict| other != verdict && other != Verdict::NotEnoughInfo;
        let doubt = best(findings.iter().filter(|other| opposes(other.verdict)).map(|other| other.probability));
        let useful = findings.into_iter().enumerate().filter(|(at, other)| {
            *at == 0
                || other.verdict != Verdict::NotEnoughInfo
                || other.evidence.iter().any(|evidence| evidence.stance.is_some_and(opposes))
        });
        let mut evidence = useful.flat_map(|(_, finding)| finding.evidence).collect_vec();
        let dissent = evidence.iter().position(|evidence| evidence.stance.is_some_and(opposes));
        if let Some(at) = dissent.filter(|&at| at >= MOST_EVIDENCE) {
            evidence.swap(at, MOST_EVIDENCE - 1);
        }
        evidence.truncate(MOST_EVIDENCE);
        Self { verdict, probability: probability * (1.0 - doubt / 3.0), evidence }
    }

    /// From pieces that each decide alone: the surest has its way. `None` if there are none.
    fn surest(pieces: Vec<(Source, Verdict, f32)>) -> Option<Self> {
        let pieces = pieces.into_iter().sorted_by(|(.., a), (.., b)| b.total_cmp(a)).collect_vec();
        let &(_, verdict, probability) = pieces.first()?;
        let doubt =
            best(pieces.iter().filter(|&&(_, other, _)| other != verdict).map(|&(.., probability)| probability));
        let evidence =
            pieces.into_iter().map(|(source, stance, _)| Evidence { source, stance: Some(stance) }).collect();
        Some(Self { verdict, probability: probability * (1.0 - doubt / 2.0), evidence })
    }
}
