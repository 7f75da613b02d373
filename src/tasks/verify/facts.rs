//! Stored facts as evidence.
//!
//! The entailment model calls most differences contradictions, but a memory is never complete. So a fact refutes a claim
//! only if the claim gives its single-valued head pair another object. A denial is checked as what it denies.

use std::{iter::zip, sync::Arc};

use futures_util::future::try_join_all;
use itertools::Itertools;

use super::{
    Entailment, Finding, Grounds, Source, Verdict, Verifier,
    statements::{Statement, statements},
};
use crate::{
    tasks::TaskError,
    text::{affirmed, is_negated},
};

const LIKELY: f32 = 0.5;

/// `None` unless some fact decides.
pub async fn hear(verifier: &Verifier, claim: &str, grounds: &Grounds) -> Result<Option<Finding>, TaskError> {
    let memory = match grounds {
        Grounds::Memory(memory, wanted) if wanted.is_empty() && memory.facts.count() > 0 => Arc::clone(memory),
        _ => return Ok(None),
    };
    let denied = affirmed(claim).filter(|affirmed| !is_negated(affirmed));
    let claim = denied.as_deref().unwrap_or(claim);
    let statements = verifier.readers.answerer.survey(memory, claim.into(), statements).await?;
    let chances = try_join_all(statements.iter().map(|one| chance(&verifier.entailment, one))).await?;
    let mut decided = zip(&statements, chances).filter(|&(_, chance)| chance > LIKELY).collect_vec();

    // If the claim is true of one bearer of a name, it is not about the others.
    let supporting = decided.iter().filter(|(one, _)| one.verdict == Verdict::Supports).flat_map(|(one, _)| &one.facts);
    let borne_out = supporting.flat_map(|fact| [fact.subject, fact.object]).collect_vec();
    decided.retain(|(one, _)| borne_out.is_empty() || borne_out.contains(&one.facts[0].subject));
    // Several facts are shown together only if none is enough alone.
    let has_single = decided.iter().any(|(one, _)| one.facts.len() == 1);
    decided.retain(|(one, _)| !has_single || one.facts.len() == 1);
    let pieces = decided.into_iter().flat_map(|(Statement { facts, verdict, .. }, chance)| {
        let verdict = if denied.is_some() { verdict.opposite() } else { *verdict };
        facts.iter().map(move |&fact| (Source::Fact(fact), verdict, chance))
    });
    Ok(Finding::surest(pieces.collect()))
}

/// That a statement's verdict holds. Each further test is run only if it can matter.
async fn chance(
    entailment: &Entailment,
    Statement { premise, to_contradict, claim, .. }: &Statement,
) -> Result<f32, TaskError> {
    let entailed = entailment.judge(vec![[premise, claim]]).await?[0][Verdict::Supports];
    let Some(stored) = to_contradict.as_ref().filter(|_| entailed > LIKELY) else { return Ok(entailed) };
    let contradicted = entailment.judge(vec![[stored, claim]]).await?[0][Verdict::Refutes];
    if contradicted > LIKELY {
        return Ok(entailed.min(contradicted));
    }
    // A small model misses a contradiction across two wordings, but sees it if the claim can be put in the fact's.
    let odds = entailment.judge(vec![[claim, premise], [stored, premise]]).await?;
    Ok(entailed.min(odds[0][Verdict::Supports]).min(odds[1][Verdict::Refutes]))
}
