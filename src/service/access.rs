//! What each call needs of its caller's key, and of this server. Every transport's calls pass this one check.

use super::{Access, Grant, MemoryService, ServiceError, requests};
use crate::{api::*, memory::Freshness};

/// What a call reads or changes.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// Nothing that is stored.
    Models,
    Namespace(&'a str),
    /// Whichever namespaces the caller may see.
    Listing,
    /// Every namespace.
    Everything,
}

/// A request.
pub trait Call {
    const ACCESS: Access;

    fn scope(&self) -> Scope<'_>;
}

macro_rules! calls {
    ($access:ident, |$call:pat_param| $scope:expr, [$($request:ty),+ $(,)?]) => {$(
        impl Call for $request {
            const ACCESS: Access = Access::$access;

            fn scope(&self) -> Scope<'_> {
                let $call = self;
                $scope
            }
        }
    )+};
}

calls!(Read, |_| Scope::Models, [EmbedRequest, InfoRequest]);
calls!(Read, |_| Scope::Listing, [ListNamespacesRequest]);
calls!(Read, |_| Scope::Everything, [BackupRequest]);
calls!(Write, |_| Scope::Everything, [LoadHeadsRequest]);
calls!(
    Read,
    |call| Scope::Namespace(&call.namespace),
    [
        AskRequest,
        ExportRequest,
        FindCausesRequest,
        GetDocumentRequest,
        GetEntityRequest,
        HistoryRequest,
        ListDocumentsRequest,
        ListFactsRequest,
        MatchClaimRequest,
        RerankRequest,
        SearchEntitiesRequest,
        SearchHeadPairsRequest,
        SearchRequest,
        VerifyRequest,
        WatchRequest,
    ]
);
calls!(
    Write,
    |call| Scope::Namespace(&call.namespace),
    [
        CompactRequest,
        DropNamespaceRequest,
        ImportRequest,
        MergeEntitiesRequest,
        PurgeRequest,
        RollbackRequest,
        WriteRequest,
    ]
);

impl MemoryService {
    /// Returns once a call may go ahead: its key allows it, and this server has caught up with what it will read.
    pub async fn admit<C: Call>(&self, call: &C, grant: &Grant, freshness: Freshness) -> Result<(), ServiceError> {
        grant.permit(call)?;
        // Whether a write changes anything, or is refused, must be judged on the latest state.
        let freshness = if C::ACCESS == Access::Write { Freshness::Latest } else { freshness };
        match call.scope() {
            Scope::Namespace(name) => self.memory.freshen(requests::namespace(name)?, freshness).await?,
            Scope::Listing | Scope::Everything if freshness != Freshness::STALE => self.memory.freshen_all().await?,
            Scope::Listing | Scope::Everything | Scope::Models => {}
        }
        Ok(())
    }
}

impl Grant {
    fn permit<C: Call>(&self, call: &C) -> Result<(), ServiceError> {
        let lack = match call.scope() {
            _ if self.access < C::ACCESS => "is read-only".into(),
            Scope::Namespace(name) => match requests::namespace(name)? {
                name if self.covers(name) => return Ok(()),
                name => format!("is not for the namespace {name:?}"),
            },
            Scope::Everything if self.namespaces.is_some() => {
                "is for some namespaces, and this call concerns all".into()
            }
            Scope::Everything | Scope::Listing | Scope::Models => return Ok(()),
        };
        Err(ServiceError::Denied { lack })
    }
}
