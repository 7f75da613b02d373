//! The calls that check a claim.

use super::{Invalid, QueryService, ServiceError, replies, requests};
use crate::{
    api::*,
    memory::Snapshot,
    tasks::verify::{self, Grounds, Source},
};

impl QueryService {
    pub async fn verify(&self, request: VerifyRequest) -> Result<VerifyResponse, ServiceError> {
        let _pass = self.gates.verify.enter()?;
        let (claim, passages) = (requests::required("claim", request.claim)?, requests::passages(request.passages)?);
        let wanted = requests::metadata(request.metadata)?;
        let memory = self.memory.snapshot(&request.namespace, None).await?;
        let grounds = match (passages.is_empty(), wanted.is_empty()) {
            (true, _) => Grounds::Memory(memory.clone(), wanted),
            (false, true) => Grounds::Passages(passages.into_iter().map(Into::into).collect()),
            (false, false) => return Err(Invalid::new("metadata", "passages have none. Leave one of them out").into()),
        };
        let finding = self.models.verifier.verify(&claim, &grounds).await?;
        Ok(VerifyResponse {
            verdict: Verdict::from(finding.verdict).into(),
            probability: finding.probability,
            evidence: finding.evidence.into_iter().map(|found| evidence(&memory, found)).collect(),
            revision: memory.revision(),
        })
    }

    pub async fn match_claim(&self, request: MatchClaimRequest) -> Result<MatchClaimResponse, ServiceError> {
        let _pass = self.gates.match_claim.enter()?;
        let (claim, limit) = (requests::required("claim", request.claim)?, requests::limit(request.limit)?);
        let wanted = requests::metadata(request.metadata)?;
        let memory = self.memory.snapshot(&request.namespace, None).await?;
        let (matches, unchecked_probability) =
            self.models.matcher.find(&memory.documents, &claim, wanted, limit).await?;
        let matches =
            matches.into_iter().map(|found| replies::matched(&found.document, found.probability, found.key_sentences));
        Ok(MatchClaimResponse { matches: matches.collect(), revision: memory.revision(), unchecked_probability })
    }
}

fn evidence(memory: &Snapshot, verify::Evidence { source, stance }: verify::Evidence) -> Evidence {
    let judged = Evidence { stance: stance.map(Verdict::from).unwrap_or_default().into(), ..Evidence::default() };
    match source {
        Source::Fact(fact) => Evidence { fact: Some(replies::fact(memory, fact)), ..judged },
        Source::Passage(index, text, span) => {
            Evidence { passage: Some(index as u32), sentence: Some(replies::span(&text, span)), ..judged }
        }
        Source::Document(document, span) => {
            let Document { id, title, metadata, .. } = replies::heading(&document);
            Evidence { document: id, title, metadata, sentence: Some(replies::span(&document.text, span)), ..judged }
        }
    }
}

impl From<verify::Verdict> for Verdict {
    fn from(verdict: verify::Verdict) -> Self {
        match verdict {
            verify::Verdict::Supports => Self::Supports,
            verify::Verdict::Refutes => Self::Refutes,
            verify::Verdict::NotEnoughInfo => Self::NotEnoughInfo,
        }
    }
}
