//! The calls that an evaluation makes of one namespace.

use std::ops::Range;

use tonic::Status;

use crate::{
    api::*,
    cli::{CliError, remote::Remote},
    text::fold,
};

/// As many as a call may ask for, so that whole answer sets are compared.
const ALL_ANSWERS: u32 = 1000;

pub struct Examinee {
    client: Client,
    namespace: String,
}

impl Examinee {
    pub async fn connect(remote: &Remote) -> Result<Self, CliError> {
        Ok(Self { client: remote.connect().await?, namespace: remote.namespace.clone() })
    }

    /// With default settings.
    pub async fn ask(&mut self, question: &str) -> Result<AskResponse, Status> {
        self.call(question, ALL_ANSWERS, false).await
    }

    /// The best answer with `always_answer`, which Hits@1 judges.
    pub async fn guess(&mut self, question: &str) -> Result<Option<Answer>, Status> {
        Ok(self.call(question, 1, true).await?.answers.pop())
    }

    pub async fn search(&mut self, query: &str) -> Result<Vec<DocumentMatch>, Status> {
        let request = SearchRequest { namespace: self.namespace.clone(), query: query.into(), ..Default::default() };
        Ok(self.client.query.search(request).await?.into_inner().matches)
    }

    /// The passages are sent last first: files often list the best first, and ties keep their order.
    pub async fn rerank(
        &mut self,
        query: &str,
        passages: &[String],
        without_knowledge: bool,
    ) -> Result<Vec<RankedPassage>, Status> {
        let (namespace, reversed) = (self.namespace.clone(), passages.iter().rev().cloned().collect());
        let request = RerankRequest { namespace, query: query.into(), passages: reversed, top_n: 0, without_knowledge };
        let mut results = self.client.query.rerank(request).await?.into_inner().results;
        results.iter_mut().for_each(|result| result.index = passages.len() as u32 - 1 - result.index);
        Ok(results)
    }

    pub async fn verify(&mut self, claim: &str, passages: &[String]) -> Result<VerifyResponse, Status> {
        let request = VerifyRequest {
            namespace: self.namespace.clone(),
            claim: claim.into(),
            passages: passages.to_vec(),
            ..Default::default()
        };
        Ok(self.client.query.verify(request).await?.into_inner())
    }

    pub async fn match_claim(&mut self, claim: &str) -> Result<MatchClaimResponse, Status> {
        let request =
            MatchClaimRequest { namespace: self.namespace.clone(), claim: claim.into(), ..Default::default() };
        Ok(self.client.query.match_claim(request).await?.into_inner())
    }

    pub async fn find_causes(&mut self, text: &str, events: &[Range<usize>]) -> Result<FindCausesResponse, Status> {
        let events =
            events.iter().map(|event| Span { start: event.start as u32, end: event.end as u32, text: String::new() });
        let request = FindCausesRequest {
            namespace: self.namespace.clone(),
            text: text.into(),
            events: events.collect(),
            return_events: true,
            without_knowledge: false,
        };
        Ok(self.client.query.find_causes(request).await?.into_inner())
    }

    pub async fn text(&mut self, id: &str) -> Result<String, Status> {
        let request = GetDocumentRequest { namespace: self.namespace.clone(), id: id.into(), at_revision: None };
        Ok(self.client.memory.get_document(request).await?.into_inner().document.unwrap_or_default().text)
    }

    pub async fn delete_documents(&mut self, ids: &[String]) -> Result<(), Status> {
        self.write(ids.iter().map(|id| operation::Kind::DeleteDocument(id.clone()).into()).collect()).await
    }

    pub async fn roll_back(&mut self, revision: u64) -> Result<(), Status> {
        let request =
            RollbackRequest { namespace: self.namespace.clone(), revision: Some(revision), expected_revision: None };
        self.client.memory.rollback(request).await.map(drop)
    }

    pub async fn facts(&mut self, filter: FactFilter) -> Result<Vec<Fact>, Status> {
        let request =
            ListFactsRequest { namespace: self.namespace.clone(), filter: Some(filter), ..Default::default() };
        let mut facts = Vec::new();
        let keep = |mut page: ListFactsResponse| {
            facts.append(&mut page.facts);
            Ok::<_, Status>(())
        };
        self.client.each_page(request, keep).await.map(|()| facts)
    }

    /// Deletes some facts and puts others, as one write.
    pub async fn swap(&mut self, old: &[Fact], new: &[Fact]) -> Result<(), Status> {
        let operations =
            old.iter().cloned().map(Operation::delete).chain(new.iter().cloned().map(Operation::put)).collect();
        self.write(operations).await
    }

    async fn write(&mut self, operations: Vec<Operation>) -> Result<(), Status> {
        self.client
            .memory
            .write(WriteRequest { namespace: self.namespace.clone(), operations, expected_revision: None })
            .await
            .map(drop)
    }

    async fn call(&mut self, question: &str, limit: u32, always_answer: bool) -> Result<AskResponse, Status> {
        let request = AskRequest {
            namespace: self.namespace.clone(),
            question: question.into(),
            limit,
            always_answer,
            at_revision: None,
        };
        Ok(self.client.query.ask(request).await?.into_inner())
    }
}

/// Whether there is an answer, and one of these ids or names is its own.
pub fn is_among(answer: Option<&Answer>, expected: &[String]) -> bool {
    let entity = answer.and_then(|answer| answer.entity.as_ref());
    entity.is_some_and(|entity| expected.iter().any(|text| *text == entity.id || fold(text) == fold(&entity.name)))
}
