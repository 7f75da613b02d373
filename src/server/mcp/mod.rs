//! The Model Context Protocol over standard input and output: a memory that an agent can correct.

mod arguments;

use itertools::chain;
use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{ContentBlock, IntoContents},
    tool, tool_handler, tool_router,
};
use tonic::Status;

use super::ServerError;
use crate::api::{operation::Kind, *};

/// More would crowd an agent's context.
const MOST_PERIODS: usize = 200;

/// Serves one namespace until standard input ends.
pub async fn serve(client: Client, namespace: String) -> Result<(), ServerError> {
    let failed = |cause: &dyn std::error::Error| ServerError::Mcp(cause.to_string());
    let session = Tools { client, namespace }.serve(rmcp::transport::stdio()).await.map_err(|cause| failed(&cause))?;
    session.waiting().await.map(drop).map_err(|cause| failed(&cause))
}

struct Tools {
    client: Client,
    namespace: String,
}

/// The agent is shown the message, so that it can mend its call.
struct Failure(Status);

type Reply = Result<String, Failure>;

#[tool_handler(
    name = "factmem",
    instructions = "A lasting memory of facts and documents. Store what you learn with `remember`. When something changes, \
                    use `replace`, so that the old value stops being an answer. `ask` says \"unknown\" rather than guess."
)]
impl ServerHandler for Tools {}

#[tool_router]
impl Tools {
    /// Stores facts and documents, all or none. A fact is added beside those already known: to correct one, use `replace`.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true, open_world_hint = false))]
    async fn remember(&self, Parameters(given): Parameters<arguments::Remember>) -> Reply {
        let fact_count = given.facts.len();
        let documents = given.documents.into_iter().map(|arguments::Document { id, title, text }| {
            Operation::put(Document { id, title, text, ..Document::default() })
        });
        let facts = given.facts.into_iter().map(|arguments::Fact { subject, relation, object, sources }| {
            Operation::put(Fact { sources, ..Fact::new(subject, relation, object) })
        });
        match chain(facts, documents).collect::<Vec<_>>() {
            none if none.is_empty() => {
                Err(Status::invalid_argument("there is nothing to remember. Give facts or documents").into())
            }
            operations => self.write(operations).await.map(shown).map_err(|failure| failure.among(fact_count)),
        }
    }

    /// Corrects the memory: makes these the only objects of a subject and relation. The old ones stay in `history`.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true, open_world_hint = false))]
    async fn replace(&self, Parameters(given): Parameters<arguments::Replace>) -> Reply {
        self.write(vec![Operation::replace(given.subject, given.relation, given.objects)]).await.map(shown)
    }

    /// Removes the facts that fit a subject, relation and object; or an entity; or a document. Forgotten facts stay in `history`.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true, open_world_hint = false))]
    async fn forget(&self, Parameters(given): Parameters<arguments::Forget>) -> Reply {
        let arguments::Forget { subject, relation, object, entity, document } = given;
        let facts = Some(FactFilter { subject, relation, object }).filter(|filter| *filter != FactFilter::default());
        let deletions =
            chain!(facts.map(Kind::DeleteFacts), entity.map(Kind::DeleteEntity), document.map(Kind::DeleteDocument));
        match deletions.map(Operation::from).collect::<Vec<_>>() {
            one if one.len() == 1 => match self.write(one).await? {
                reply if reply.changes.unwrap_or_default() == Changes::default() => Err(Status::not_found(
                    "nothing fits, so nothing was forgotten. Check the names with `search` or `history`",
                )
                .into()),
                reply => Ok(shown(reply)),
            },
            _ => Err(Status::invalid_argument(
                "give one thing: some of subject, relation and object; or entity; or document",
            )
            .into()),
        }
    }

    /// Answers a question from the stored facts, following up to four of them, and shows those behind each answer.
    /// It does not count, compare, or answer yes or no: for that last, use `verify`.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn ask(&self, Parameters(arguments::Ask { question, limit }): Parameters<arguments::Ask>) -> Reply {
        let request = AskRequest {
            namespace: self.namespace.clone(),
            question,
            limit: limit.unwrap_or_default(),
            ..AskRequest::default()
        };
        Ok(show::answers(self.client.query.clone().ask(request).await?.get_ref()).join("\n"))
    }

    /// Says whether the stored facts and documents support or refute a claim, and shows the evidence.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn verify(&self, Parameters(arguments::Verify { claim }): Parameters<arguments::Verify>) -> Reply {
        let request = VerifyRequest { namespace: self.namespace.clone(), claim, ..VerifyRequest::default() };
        Ok(show::verdict(self.client.query.clone().verify(request).await?.get_ref()).join("\n"))
    }

    /// Finds the nearest documents, with their key sentences, and the entities with such a name.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn search(&self, Parameters(arguments::Search { query, limit }): Parameters<arguments::Search>) -> Reply {
        let (mut client, namespace, limit) = (self.client.clone(), self.namespace.clone(), limit.unwrap_or_default());
        let by_name = SearchEntitiesRequest { namespace: namespace.clone(), query: query.clone(), limit };
        let entities = client.memory.search_entities(by_name).await?.into_inner().entities;
        let documents =
            client.query.search(SearchRequest { namespace, query, limit, ..SearchRequest::default() }).await?;
        let entities = entities.iter().map(|entity| format!("entity {}", show::entity(entity)));
        Ok(chain(show::matches(&documents.get_ref().matches), entities).collect::<Vec<_>>().join("\n"))
    }

    /// Lists every fact that an entity takes or took part in, with its sources, and when it began and ended.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn history(
        &self,
        Parameters(arguments::History { subject, relation }): Parameters<arguments::History>,
    ) -> Reply {
        let request =
            HistoryRequest { namespace: self.namespace.clone(), subject, relation, ..HistoryRequest::default() };
        let mut periods = Vec::new();
        let keep = |page: HistoryResponse| {
            periods.extend(page.periods.iter().map(show::period));
            Ok::<_, Failure>(())
        };
        self.client.clone().each_page(request, keep).await?;
        let earlier = periods.len().saturating_sub(MOST_PERIODS);
        periods.splice(..earlier, (earlier > 0).then(|| format!("{earlier} earlier ones are left out")));
        Ok(if periods.is_empty() { "nothing was ever stored".into() } else { periods.join("\n") })
    }
}

impl Tools {
    async fn write(&self, operations: Vec<Operation>) -> Result<WriteResponse, Failure> {
        let request = WriteRequest { namespace: self.namespace.clone(), operations, expected_revision: None };
        Ok(self.client.memory.clone().write(request).await?.into_inner())
    }
}

fn shown(reply: WriteResponse) -> String {
    show::changes(reply.revision, reply.changes).join("\n")
}

impl Failure {
    /// Names the item at fault as the agent gave it, where so many facts came before its documents.
    fn among(self, facts: usize) -> Self {
        let item = match at_fault(&self.0).last() {
            Some(index) if index < facts => format!("facts[{index}]"),
            Some(index) => format!("documents[{}]", index - facts),
            None => return self,
        };
        Self(Status::new(self.0.code(), format!("{item}.{}", show::refusal(&self.0))))
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoContents for Failure {
    fn into_contents(self) -> Vec<ContentBlock> {
        vec![ContentBlock::text(show::refusal(&self.0))]
    }
}
