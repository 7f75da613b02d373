//! Stored facts as evidence.
//!
//! The entailment model calls most differences contradictions, but a memory is never complete. So a fact refutes a claim
//! only if the claim denies that very fact, or gives its single-valued head pair another object.

use std::{iter::zip, ops::Range, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{Finding, Grounds, Source, Verdict, Verifier};
use crate::{
    memory::Edge,
    store::{EntityId, Triple},
    tasks::{
        TaskError,
        answer::{Survey, Wording},
        feed::{best, flag},
    },
    text::{is_function_word, is_negated, state},
};

const MOST_HEARD: usize = 3;
const MOST_HEAD_PAIRS: usize = 128;
/// The share of its name that the claim must have for an entity to be meant.
const NAMED: f32 = 0.6;
/// A word this like a relation's stands for the relation.
const WORDING: f32 = 0.4;

/// A fact that the claim may be about.
struct Statement {
    fact: Triple,
    text: String,
    has_both_ends_named: bool,
    /// If it is single-valued: the same with the object that the claim gives.
    rival: Option<String>,
    promise: f32,
}

/// `None` unless some fact decides.
pub async fn hear(verifier: &Verifier, claim: &str, grounds: &Grounds) -> Result<Option<Finding>, TaskError> {
    let memory = match grounds {
        Grounds::Memory(memory, wanted) if wanted.is_empty() && memory.facts.count() > 0 => Arc::clone(memory),
        _ => return Ok(None),
    };
    let statements = verifier.readers.answerer.survey(memory, claim.into(), statements).await?;
    let linking = statements.iter().filter(|one| one.has_both_ends_named).collect_vec();
    let joint = (linking.len() > 1).then(|| linking.iter().map(|one| &one.text).join(" "));
    let premises =
        statements.iter().map(|one| &one.text).chain(statements.iter().flat_map(|one| &one.rival)).chain(&joint);
    let odds = verifier.entailment.judge(premises.map(|premise| [premise.as_str(), claim]).collect()).await?;
    let (own, mut others) = (&odds[..statements.len()], odds[statements.len()..].iter());

    let mut decided = Vec::new();
    for (one, odds) in zip(&statements, own) {
        let rival = one.rival.as_ref().and_then(|_| others.next());
        let probability = match odds.likeliest() {
            Verdict::Supports => odds[Verdict::Supports],
            Verdict::Refutes if one.has_both_ends_named && is_negated(claim) => odds[Verdict::Refutes],
            Verdict::Refutes => rival.map_or(0.0, |rival| rival[Verdict::Supports].min(odds[Verdict::Refutes])),
            Verdict::NotEnoughInfo => 0.0,
        };
        decided.extend((probability > 0.5).then_some((one.fact, odds.likeliest(), probability)));
    }
    if let Some(jointly) = others.next().filter(|jointly| decided.is_empty() && jointly[Verdict::Supports] > 0.5) {
        decided.extend(linking.iter().map(|one| (one.fact, Verdict::Supports, jointly[Verdict::Supports])));
    }
    // If the claim is true of one bearer of a name, it is not about the others.
    let borne_out = decided
        .iter()
        .filter(|&&(_, verdict, _)| verdict == Verdict::Supports)
        .map(|(fact, ..)| [fact.subject, fact.object]);
    let borne_out = borne_out.flatten().collect_vec();
    decided.retain(|(fact, ..)| borne_out.is_empty() || borne_out.contains(&fact.subject));
    Ok(Finding::surest(
        decided.into_iter().map(|(fact, verdict, probability)| (Source::Fact(fact), verdict, probability)).collect(),
    ))
}

/// The likeliest of the facts between things that the claim names, and of their single-valued ones.
fn statements(survey: &Survey) -> Vec<Statement> {
    let Survey { memory, question, links, .. } = survey;
    let mentions = links.iter().map(|link| &link.mention).filter(|mention| mention.coverage >= NAMED);
    let named = question
        .spelt
        .iter()
        .cloned()
        .chain(mentions.clone().map(|mention| (mention.span.clone(), mention.entity)))
        .collect_vec();
    let mut statements = Vec::new();
    for mention in mentions {
        let is_apart = |span: &Range<usize>| span.end <= mention.span.start || mention.span.end <= span.start;
        for (edge, tails) in memory.facts.head_pairs(mention.entity).take(MOST_HEAD_PAIRS) {
            let others = named.iter().filter(|(span, other)| is_apart(span) && tails.contains(*other));
            let mut others = others.map(|(span, other)| (Some(span), *other)).collect_vec();
            if others.is_empty() && !edge.inverse && memory.relations[edge.relation].single_valued {
                others.extend(tails.iter().map(|other| (None, other)));
            }
            statements.extend(
                others.into_iter().map(|other| statement(survey, (&mention.span, mention.entity), edge, other)),
            );
        }
    }
    statements.sort_by_key(|one| std::cmp::Reverse(OrderedFloat(one.promise)));
    statements.into_iter().unique_by(|one| one.fact).take(MOST_HEARD).collect()
}

fn statement(
    survey: &Survey,
    (span, start): (&Range<usize>, EntityId),
    edge: Edge,
    (other_span, other): (Option<&Range<usize>>, EntityId),
) -> Statement {
    let Survey { memory, question, .. } = survey;
    // In the claim's own spelling, where that is an alias or an id.
    let name = |span: Option<&Range<usize>>, entity: EntityId| match span
        .filter(|&span| question.spelt.contains(&(span.clone(), entity)))
    {
        Some(span) => question.typed(span),
        None => &memory.entities[entity].labels.name,
    };
    let (relation, mut ends) = (&memory.relations[edge.relation], [name(Some(span), start), name(other_span, other)]);
    if edge.inverse {
        ends.reverse();
    }
    let affinities =
        Wording::new(relation, false).affinities(question).into_iter().map(|affinity| affinity.strongest).collect_vec();
    let rest = question.outside(span).filter(|&word| {
        !is_function_word(&question.words[word].key) && other_span.is_none_or(|span| !span.contains(&word))
    });
    let claimed = other_span.is_none().then(|| claimed_object(survey, span, &affinities)).flatten();
    let length = (span.len() + other_span.map_or(0, Range::len)) as f32 / question.words.len() as f32;
    Statement {
        fact: edge.fact(start, other),
        text: state(ends[0], &relation.phrase(), ends[1]),
        has_both_ends_named: other_span.is_some(),
        rival: claimed.map(|object| state(ends[0], &relation.phrase(), question.typed(&object))),
        promise: 2.0 * best(rest.map(|word| affinities[word]))
            + 2.0 * length
            + 0.2 * flag(other_span.is_some())
            + survey.asks_for(start, &[edge])[0] / 2.0,
    }
}

/// The words that stand where the object would: a name or a number, or else whatever is beside the relation's words.
fn claimed_object(survey: &Survey, subject: &Range<usize>, affinities: &[f32]) -> Option<Range<usize>> {
    let question = survey.question;
    let content = question.outside(subject).filter(|&word| !is_function_word(&question.words[word].key));
    let is_name = |&word: &usize| {
        question.words[word].key.contains(char::is_numeric)
            || question.is_capitalised(word) && (word > 0 || affinities[word] < 0.7)
    };
    let mut chosen = content.clone().filter(is_name).collect_vec();
    if chosen.is_empty() && content.clone().any(|word| affinities[word] >= WORDING) {
        let wording = content.clone().max_by_key(|&word| OrderedFloat(affinities[word]));
        chosen = content.filter(|&word| Some(word) != wording && affinities[word] < 0.7).collect();
    }
    let (before, after): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|&word| word < subject.start);
    let side = if after.is_empty() { before } else { after };
    Some(*side.first()?..side.last()? + 1)
}
