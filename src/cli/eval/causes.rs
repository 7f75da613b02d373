//! How well links are found, between given events and from the text alone.

use std::ops::Range;

use itertools::Itertools;
use tonic::Status;

use super::{Report, examinee::Examinee};
use crate::{
    api::{CausalLink, Span},
    tasks::{
        causal::training::{Example, Scores},
        metrics::Counts,
    },
};

pub async fn measure(server: &mut Examinee, examples: &[Example]) -> Result<Report, Status> {
    let (mut report, mut scores) = (Report::default(), Scores::default());
    let [mut exact, mut near, mut found_links] = [Counts::default(); 3];
    let overlap = |one: &Range<usize>, other: &Range<usize>| one.start < other.end && other.start < one.end;
    for Example { text, events, causal, .. } in examples {
        if events.len() > 1 {
            let links = server.find_causes(text, events).await?.links;
            let number = |span| events.iter().position(|event| *event == span).unwrap_or(usize::MAX);
            scores.add_links(&links.iter().map(|link| ends(link).map(number)).collect_vec(), causal);
        }
        let reply = server.find_causes(text, &[]).await?;
        let found = reply.events.iter().map(bytes).collect_vec();
        exact.add(&found, events, PartialEq::eq);
        near.add(&found, events, overlap);
        let is_same =
            |found: &[Range<usize>; 2], link: &[usize; 2]| (0..2).all(|end| overlap(&found[end], &events[link[end]]));
        found_links.add(&reply.links.iter().map(ends).collect_vec(), causal, is_same);
        if causal.is_empty() {
            report.add("texts without a link that get none", reply.links.is_empty());
        }
    }
    let measures = [
        ("F1, events given", scores.links),
        ("directed F1, events given", scores.directed_links),
        ("directed F1, events found", found_links),
        ("F1 of events, to the byte", exact),
        ("F1 of events, by overlap", near),
    ];
    report.0.splice(
        ..0,
        measures.into_iter().map(|(name, counts)| (name.into(), counts.f1())).filter(|(_, f1)| f1.count > 0),
    );
    Ok(report)
}

fn bytes(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

fn ends(link: &CausalLink) -> [Range<usize>; 2] {
    [&link.cause, &link.effect].map(|span| span.as_ref().map(bytes).unwrap_or_default())
}
