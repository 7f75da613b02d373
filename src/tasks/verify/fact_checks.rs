//! A fact-check is evidence on the claim that it reviews only through its verdict.

use std::{iter::zip, sync::Arc};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::{Finding, Source, Verdict, Verifier};
use crate::{
    tasks::{
        TaskError,
        search::{Found, Hit, Overlap},
    },
    text::{is_negated, run_together, shares_subject, words},
};

const MOST_HEARD: usize = 2;
/// Two claims that share this much of their words or meaning may be one.
const ALIKE: f32 = 0.45;
const SURE: f32 = 0.8;

const PARTLY: [&str; 12] = [
    "half",
    "mixed",
    "mixture",
    "partly",
    "partially",
    "barely",
    "but",
    "context",
    "unproven",
    "unverified",
    "flip",
    "flop",
];
const FALSE: [&str; 16] = [
    "false",
    "fake",
    "hoax",
    "incorrect",
    "untrue",
    "wrong",
    "inaccurate",
    "fabricated",
    "pants",
    "scam",
    "debunked",
    "myth",
    "fiction",
    "falso",
    "faux",
    "falsch",
];
const TRUE: [&str; 7] = ["true", "correct", "accurate", "confirmed", "verdadero", "vrai", "richtig"];

/// How alike a claim is to a reviewed one, if they may be the same.
pub fn is_about(claim: &str, overlap: &Overlap, reviewed: &str) -> Option<f32> {
    let (forth, back) = (overlap.share(reviewed), Overlap::unweighted(reviewed).share(claim));
    (forth.max(back) >= ALIKE).then_some(forth + back)
}

/// Whether a fact-check did not find true a claim that is like this one, in words or in meaning.
pub fn casts_doubt(claim: &str, overlap: &Overlap, Hit { document, cosine, .. }: &Hit) -> bool {
    let is_alike = |reviewed| *cosine >= ALIKE || is_about(claim, overlap, reviewed).is_some();
    document.claim().is_some_and(is_alike) && rating(document.field("verdict").unwrap_or_default()) != Verdict::Supports
}

/// `None` unless some fact-check reviews the claim.
pub async fn hear(verifier: &Verifier, claim: &str, found: Option<&Found>) -> Result<Option<Finding>, TaskError> {
    let Some(Found { hits, overlap, .. }) = found else { return Ok(None) };
    let checks = hits.iter().filter_map(|hit| {
        // "Says that …" is how some publishers begin a claim.
        let reviewed =
            hit.document.claim().map(|reviewed| reviewed.trim_start_matches("Says ").trim_start_matches("that "))?;
        Some((&hit.document, reviewed, is_about(claim, overlap, reviewed)?))
    });
    // Of two checks of one claim, the later leads.
    let checks = checks
        .k_largest_by_key(MOST_HEARD, |&(document, _, likeness)| (OrderedFloat(likeness), document.field("date")))
        .collect_vec();
    let ratings =
        checks.iter().map(|(document, ..)| rating(document.field("verdict").unwrap_or_default())).collect_vec();
    // What follows from a truth is true. What a falsehood follows from is false.
    let pairs =
        zip(&checks, &ratings).map(
            |(&(_, reviewed, _), &rating)| {
                if rating == Verdict::Supports { [reviewed, claim] } else { [claim, reviewed] }
            },
        );
    let odds = verifier.entailment.judge(pairs.collect()).await?;

    let same = |text: &str| run_together(&words(text)) == run_together(&words(claim));
    let rulings = zip(checks, zip(ratings, odds)).filter_map(|((document, reviewed, likeness), (rating, odds))| {
        let (verdict, probability) = match (odds.likeliest(), rating) {
            _ if same(reviewed) || document.claim().is_some_and(same) => (rating, 1.0),
            (Verdict::Supports, _) => (rating, odds[Verdict::Supports]),
            (Verdict::Refutes, Verdict::Supports) if likeness > 1.4 && shares_subject(claim, reviewed) => {
                (Verdict::Refutes, odds[Verdict::Refutes])
            }
            (Verdict::Refutes, Verdict::Refutes) if likeness > 1.6 && is_negated(claim) != is_negated(reviewed) => {
                (Verdict::Supports, odds[Verdict::Refutes])
            }
            _ => return None,
        };
        let sentence = overlap.best_sentences(&document.text, 1).pop().map_or(0..0, |sentence| sentence.span);
        // A claim that only resembles the reviewed one needs more to be called true than to be doubted.
        (verdict != Verdict::Supports || probability > SURE)
            .then(|| (Source::Document(Arc::clone(document), sentence), verdict, probability))
    });
    Ok(Finding::surest(rulings.collect()))
}

/// What a publisher's rating says of the reviewed claim. One that is mixed or not understood decides nothing.
fn rating(verdict: &str) -> Verdict {
    let keys = |text| words(text).into_iter().map(|word| word.key).collect_vec();
    let has = |keys: &[String], list: &[&str]| keys.iter().any(|key| list.contains(&key.as_str()));
    // A reason may follow: "False. There is no evidence".
    let ruling = verdict.split(['.', ':', ';']).next().unwrap_or_default();
    let (all, first) = (keys(verdict), keys(ruling));
    let is_false = has(&first, &FALSE) || has(&first, &["pinocchios"]) && has(&first, &["three", "four", "3", "4"]);
    match all.iter().map(String::as_str).collect_vec()[..] {
        [word] | ["mostly" | "largely" | "entirely", word] if TRUE.contains(&word) => Verdict::Supports,
        ["not", word] if TRUE.contains(&word) => Verdict::Refutes,
        _ if is_false && !has(&first, &PARTLY) && !has(&first, &TRUE) && !is_negated(ruling) => Verdict::Refutes,
        _ => Verdict::NotEnoughInfo,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_ratings_decide() {
        assert_eq!(["True", "mostly-true", "Correct"].map(rating), [Verdict::Supports; 3]);
        assert_eq!(["FALSE", "False. No evidence", "Not true", "Four Pinocchios"].map(rating), [Verdict::Refutes; 4]);
        assert_eq!(
            ["", "Hardly true", "Correct Attribution", "Not entirely true", "Satire"].map(rating),
            [Verdict::NotEnoughInfo; 5]
        );
    }
}
