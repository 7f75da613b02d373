//! Import, in its three manners: adding, syncing and swapping.

use std::{mem::take, pin::pin};

use prost::Message;
use tokio_stream::{Stream, StreamExt};

use super::{Invalid, MemoryService, ServiceError, replies, requests};
use crate::{
    api::{ImportRequest, ImportResponse},
    memory::{Draft, Import, Record},
};

impl MemoryService {
    /// Nothing is applied until the stream has ended without an error.
    pub async fn import(
        &self,
        stream: impl Stream<Item = Result<ImportRequest, ServiceError>>,
    ) -> Result<ImportResponse, ServiceError> {
        let _pass = self.imports.enter()?;
        let mut stream = pin!(stream);
        let mut first = stream.try_next().await?.unwrap_or_default();
        let namespace = requests::namespace(&first.namespace)?.to_owned();
        let sync =
            Some(requests::optional("sync_source", take(&mut first.sync_source))?).filter(|source| !source.is_empty());
        let ImportRequest { replace_all, allow_empty, dry_run, expected_revision, .. } = first;
        if replace_all && sync.is_some() {
            return Err(Invalid::new("sync_source", "it cannot go with replace_all. Set one of them").into());
        }
        // A swap would silently undo whatever is written while it is built.
        let expected_revision = expected_revision.or(replace_all.then(|| self.memory.snapshot(&namespace).revision()));

        let (mut import, mut next, mut held) = (Import::default(), Some(first), self.import_room.enter());
        while let Some(message) = next {
            held.add(message.encoded_len() + (message.records.len() + message.defaults.len()) * size_of::<Record>())?;
            import.records.extend(requests::each("records", import.records.len(), message.records, requests::record)?);
            import.defaults.extend(requests::each(
                "defaults",
                import.defaults.len(),
                message.defaults,
                requests::record,
            )?);
            next = stream.try_next().await?;
        }
        // tonic shows a cancelled stream as one that ended. Yielding lets it drop this call instead.
        tokio::task::yield_now().await;
        let is_empty = import.records.iter().all(|record| matches!(record, Record::Relation { .. }));
        if is_empty && (replace_all || sync.is_some()) && !allow_empty {
            let problem = "there are no facts, entities or documents, so all would be removed. If that is meant, set allow_empty (--allow-empty)";
            return Err(Invalid::new("records", problem).into());
        }

        let plan = move |draft: &mut Draft| {
            draft.expect_revision(expected_revision)?;
            match &sync {
                Some(source) => draft.sync(&import, source),
                None if replace_all => draft.swap(&import),
                None => draft.import(&import),
            }
        };
        let written = if dry_run {
            self.memory.rehearse(&namespace, plan).await
        } else {
            self.memory.write(&namespace, plan).await
        };
        let written = written.map_err(ServiceError::in_list("records"))?;
        Ok(ImportResponse { revision: written.revision, changes: Some(replies::changes(written.tally)) })
    }
}
