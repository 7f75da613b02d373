//! The call that finds causes in a text.

use std::{iter::zip, ops::Range, sync::Arc};

use itertools::Itertools;

use super::{Invalid, QueryService, ServiceError, replies, requests};
use crate::{api::*, tasks::causal::check_events};

impl QueryService {
    pub async fn find_causes(&self, request: FindCausesRequest) -> Result<FindCausesResponse, ServiceError> {
        let _pass = self.gates.find_causes.enter()?;
        let text: Arc<str> = requests::long_text(request.text)?.into();
        let events = events(&text, &request.events)?;
        let memory = self.memory.snapshot(&request.namespace, None).await?;
        let knowledge = if request.without_knowledge { Arc::default() } else { Arc::clone(&memory) };
        let found = self.models.cause_finder.find(knowledge, Arc::clone(&text), events).await?;
        let span = |bytes| replies::span(&text, bytes);
        let links = found.links.into_iter().map(|link| CausalLink {
            cause: Some(span(link.cause)),
            effect: Some(span(link.effect)),
            probability: link.probability,
            sentence: Some(Span {
                start: link.sentence.start as u32,
                end: link.sentence.end as u32,
                text: String::new(),
            }),
        });
        let events = if request.return_events { found.events.into_iter().map(span).collect() } else { Vec::new() };
        Ok(FindCausesResponse { links: links.collect(), events, revision: memory.revision() })
    }
}

fn events(text: &str, given: &[Span]) -> Result<Vec<Range<usize>>, ServiceError> {
    let refuse = |index, field, problem| ServiceError::item("events", index, Invalid::new(field, problem));
    let events = given.iter().map(|span| span.start as usize..span.end as usize).collect_vec();
    check_events(text, &events).map_err(|(index, fault)| refuse(index, "span", fault.to_string()))?;
    // Offsets that count characters are often valid too, and would mark other words.
    match zip(given, &events).find_position(|&(span, bytes)| !span.text.is_empty() && span.text != text[bytes.clone()])
    {
        Some((index, (_, bytes))) => Err(refuse(
            index,
            "text",
            format!("those bytes hold {:?}. Offsets count UTF-8 bytes", &text[bytes.clone()]),
        )),
        None => Ok(events),
    }
}
