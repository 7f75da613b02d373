//! The calls that change or list what is stored.

use std::{path::Path, sync::Arc};

use itertools::Itertools;
use tokio::sync::watch;

use super::{
    Replies, ServiceError,
    admission::{Gate, Room},
    replies, requests,
    streams::Streams,
};
use crate::{
    api::*,
    encoder::Encoder,
    memory::{self, Draft, Memory, Snapshot},
    store::{EntityId, Health, RelationId, Triple},
};

/// A write that only puts so few facts cannot hold up the writer.
const MOST_BRIEF_FACTS: usize = 8;

/// The memory of one data folder. Clones share it.
#[derive(Clone)]
pub struct MemoryService {
    pub(super) memory: Arc<Memory>,
    writes: Arc<Gate>,
    pub(super) imports: Arc<Gate>,
    pub(super) import_room: Arc<Room>,
    pub(super) streams: Streams,
    /// Set once the server is stopping.
    pub(super) closing: watch::Sender<bool>,
}

impl MemoryService {
    /// Opens or creates a data folder, and holds it against other processes.
    pub fn open(folder: &Path, encoder: Encoder) -> Result<Self, ServiceError> {
        Ok(Self::new(Arc::new(Memory::open(folder, encoder)?)))
    }

    pub(super) fn new(memory: Arc<Memory>) -> Self {
        Self {
            memory,
            writes: Arc::default(),
            imports: Arc::default(),
            import_room: Arc::default(),
            streams: Streams::default(),
            closing: watch::Sender::new(false),
        }
    }

    pub fn health(&self) -> watch::Receiver<Health> {
        self.memory.health()
    }

    /// A namespace as it is now, or as it was at a revision.
    pub async fn snapshot(&self, namespace: &str, revision: Option<u64>) -> Result<Arc<Snapshot>, ServiceError> {
        Ok(self.memory.snapshot_at(requests::namespace(namespace)?, revision).await?)
    }

    pub async fn write(&self, request: WriteRequest) -> Result<WriteResponse, ServiceError> {
        let _pass = self.writes.enter()?;
        let namespace = requests::namespace(&request.namespace)?;
        let operations = requests::operations(request.operations)?;
        let is_brief = operations.len() <= MOST_BRIEF_FACTS && operations.iter().all(memory::Operation::puts_fact);
        let plan = move |draft: &mut Draft| {
            draft.expect_revision(request.expected_revision)?;
            draft.write(&operations)
        };
        let written = match is_brief {
            true => self.memory.write_briefly(namespace, plan).await,
            false => self.memory.write(namespace, plan).await,
        };
        let written = written.map_err(ServiceError::in_list("operations"))?;
        Ok(WriteResponse { revision: written.revision, changes: Some(replies::changes(written.tally)) })
    }

    pub async fn export(&self, request: ExportRequest) -> Result<Replies<ExportResponse>, ServiceError> {
        let memory = self.snapshot(&request.namespace, None).await?;
        self.streams.open(async move |outlet| {
            // An empty memory still reports its revision.
            for records in in_messages(replies::records(&memory)).pad_using(1, |_| Vec::new()) {
                outlet.send(ExportResponse { records, revision: memory.revision() }).await;
            }
            Ok(())
        })
    }

    pub async fn list_facts(&self, request: ListFactsRequest) -> Result<ListFactsResponse, ServiceError> {
        let filter = requests::filter(request.filter.unwrap_or_default())?;
        let (revision, after) = match request.page_token.as_str() {
            "" => (request.at_revision, None),
            token => {
                let (revision, [subject, relation, object]) = requests::page_token(token)?;
                (
                    Some(revision),
                    Some(Triple {
                        subject: EntityId(subject),
                        relation: RelationId(relation),
                        object: EntityId(object),
                    }),
                )
            }
        };
        let memory = self.snapshot(&request.namespace, revision).await?;
        let mut page = ListFactsResponse { revision: memory.revision(), ..Default::default() };
        let Some(pattern) = memory.pattern(&filter)? else { return Ok(page) };

        let size = requests::page_size(request.page_size);
        let listed = memory.facts.matching(&pattern, after).take(size + 1).collect_vec();
        page.facts =
            in_messages(listed.iter().take(size).map(|&fact| replies::fact(&memory, fact))).next().unwrap_or_default();
        if page.facts.len() < listed.len() {
            let Triple { subject, relation, object } = listed[page.facts.len() - 1];
            page.next_page_token = format!("{}.{}.{}.{}", page.revision, subject.0, relation.0, object.0);
        }
        Ok(page)
    }
}
