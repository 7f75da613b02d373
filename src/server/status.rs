//! The one mapping from errors to gRPC statuses, with their `google.rpc` details.

use std::time::Duration;

use heck::ToShoutySnakeCase;
use tonic::{Code, Status};
use tonic_types::ErrorDetails;

use crate::{
    api::{AT_FAULT, failure},
    encoder::EncoderError,
    memory::{MemoryError, Refusal},
    service::ServiceError,
    store::StoreError,
    tasks::TaskError,
};

/// The message travels in headers, escaped and again within the details, and stock clients refuse 8 KiB of those.
const MOST_STATUS_BYTES: usize = 1100;
/// As long as an overloaded server's queue is.
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// A status's code, and the reason that its `ErrorInfo` gives.
type Kind = (Code, &'static str);

impl From<ServiceError> for Status {
    fn from(error: ServiceError) -> Self {
        let mut message = error.to_string();
        if message.len() > MOST_STATUS_BYTES {
            // The start names the field, and the end says how to mend it.
            let middle = message.floor_char_boundary(MOST_STATUS_BYTES / 2)
                ..message.ceil_char_boundary(message.len() - MOST_STATUS_BYTES / 2);
            message.replace_range(middle, "…");
        }
        let (code, reason) = kind(&error);
        let mut details = ErrorDetails::new();
        if let Some((field, problem)) = message.split_once(": ").filter(|_| error.names_a_field()) {
            details.add_bad_request_violation(field, problem);
        }
        if let ServiceError::Overloaded { .. } = error {
            details.set_retry_info(Some(RETRY_DELAY));
        }
        let mut status = failure(code, reason, message, details);
        if let ServiceError::Item { index, cause, .. } = &error {
            if let ServiceError::Refused(Refusal::Contradiction { earlier, .. } | Refusal::SharedId { earlier, .. }) =
                **cause
            {
                status.metadata_mut().append(AT_FAULT, earlier.into());
            }
            status.metadata_mut().append(AT_FAULT, (*index).into());
        }
        status
    }
}

/// Refuses a request that another site had a browser send.
pub fn cross_site(message: &str) -> Status {
    failure(Code::PermissionDenied, "CROSS_SITE", message, ErrorDetails::new())
}

/// As `google.rpc.Code` spells it.
pub fn name(code: Code) -> String {
    format!("{code:?}").to_shouty_snake_case()
}

fn kind(error: &ServiceError) -> Kind {
    match error {
        ServiceError::Invalid(_) => (Code::InvalidArgument, "INVALID_FIELD"),
        ServiceError::Item { cause, .. } => kind(cause),
        ServiceError::Unauthenticated => (Code::Unauthenticated, "KEY_REQUIRED"),
        ServiceError::Denied { .. } => (Code::PermissionDenied, "KEY_LACKS_ACCESS"),
        ServiceError::CutOff(_) => (Code::Aborted, "CUT_OFF"),
        ServiceError::FellBehind { .. } => (Code::ResourceExhausted, "FELL_BEHIND"),
        ServiceError::Overloaded { .. } | ServiceError::TooManyImports => (Code::ResourceExhausted, "OVERLOADED"),
        ServiceError::TooManyStreams => (Code::ResourceExhausted, "TOO_MANY_STREAMS"),
        ServiceError::Closing => (Code::Unavailable, "STOPPING"),
        ServiceError::Panicked => (Code::Internal, "INTERNAL"),
        ServiceError::Refused(refusal) => of_refusal(refusal),
        ServiceError::Memory(error) => of_memory(error),
        ServiceError::Task(error) => of_task(error),
        ServiceError::Encoder(error) => of_encoder(error),
    }
}

fn of_refusal(refusal: &Refusal) -> Kind {
    match refusal {
        Refusal::Unknown { .. } => (Code::NotFound, "UNKNOWN_NAME"),
        Refusal::NoSuchDocument { .. } => (Code::NotFound, "UNKNOWN_DOCUMENT"),
        Refusal::Ambiguous { .. } => (Code::InvalidArgument, "AMBIGUOUS_NAME"),
        Refusal::SeveralObjects { .. } | Refusal::Contradiction { .. } | Refusal::SharedId { .. } => {
            (Code::InvalidArgument, "CONTRADICTS_ITSELF")
        }
        Refusal::SyncedElsewhere { .. }
        | Refusal::NotSingleValued { .. }
        | Refusal::LiteralInUse { .. }
        | Refusal::MergeConflict { .. } => (Code::FailedPrecondition, "CONTRADICTS_MEMORY"),
    }
}

fn of_memory(error: &MemoryError) -> Kind {
    match error {
        MemoryError::Refused { refusal, .. } | MemoryError::Reference(refusal) => of_refusal(refusal),
        MemoryError::NoSuchNamespace(_) => (Code::NotFound, "UNKNOWN_NAMESPACE"),
        MemoryError::TooManyNamespaces => (Code::ResourceExhausted, "TOO_MANY_NAMESPACES"),
        MemoryError::Conflict { .. } => (Code::Aborted, "REVISION_CONFLICT"),
        MemoryError::NoSuchRevision { .. } => (Code::OutOfRange, "UNKNOWN_REVISION"),
        MemoryError::Store(error) => of_store(error),
        MemoryError::Encoder(error) => of_encoder(error),
        MemoryError::Stopped => (Code::Internal, "INTERNAL"),
    }
}

fn of_store(error: &StoreError) -> Kind {
    match error {
        StoreError::Damaged(_) | StoreError::NotABackup => (Code::DataLoss, "STORE_DAMAGED"),
        StoreError::Io(_) | StoreError::InUse(_) | StoreError::Objects(_) | StoreError::Outrun => {
            (Code::Unavailable, "STORE_UNAVAILABLE")
        }
        StoreError::Etcd(_) => (Code::Unavailable, "ETCD_UNAVAILABLE"),
        // Not UNAVAILABLE, which proxies retry.
        StoreError::OutcomeUnknown(_) | StoreError::Unsynced(_) => (Code::Unknown, "OUTCOME_UNKNOWN"),
        StoreError::NotHeld(_) => (Code::FailedPrecondition, "NAMESPACE_NOT_HELD"),
        StoreError::NoMemory(_)
        | StoreError::Format { .. }
        | StoreError::OtherEncoder { .. }
        | StoreError::Occupied(_)
        | StoreError::NotACache
        | StoreError::OtherCluster
        | StoreError::OtherObjects
        | StoreError::Diverged => (Code::FailedPrecondition, "WRONG_STORE"),
    }
}

fn of_task(error: &TaskError) -> Kind {
    match error {
        TaskError::OtherEncoder { .. }
        | TaskError::OtherCausalModel { .. }
        | TaskError::NotAReranker { .. }
        | TaskError::NotEntailment { .. }
        | TaskError::WeightsFile { .. } => (Code::FailedPrecondition, "WRONG_MODEL"),
        TaskError::QuestionTooLong { .. }
        | TaskError::QueryTooLong { .. }
        | TaskError::UnreadableQuery { .. }
        | TaskError::Weights { .. }
        | TaskError::NoSuchGroup(_)
        | TaskError::NoExamples(_) => (Code::InvalidArgument, "INVALID_FIELD"),
        TaskError::Encoder(error) => of_encoder(error),
        TaskError::Keywords(_) | TaskError::Unsaved(_) | TaskError::Panicked => (Code::Internal, "INTERNAL"),
    }
}

fn of_encoder(error: &EncoderError) -> Kind {
    match error {
        EncoderError::Checkpoint { .. } | EncoderError::NoGpu => (Code::FailedPrecondition, "WRONG_MODEL"),
        EncoderError::Download { .. } => (Code::Unavailable, "MODEL_UNAVAILABLE"),
        EncoderError::Failed(_) => (Code::Internal, "INTERNAL"),
    }
}
