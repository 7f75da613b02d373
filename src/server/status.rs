//! The one mapping from errors to gRPC statuses.

use tonic::{Code, Status};

use crate::{
    api::AT_FAULT,
    encoder::EncoderError,
    memory::{MemoryError, Refusal},
    service::ServiceError,
    store::StoreError,
    tasks::TaskError,
};

/// The message travels in a header, and stock clients refuse large ones. Escaping can triple it.
const MOST_MESSAGE_BYTES: usize = 2000;

impl From<ServiceError> for Status {
    fn from(error: ServiceError) -> Self {
        let mut message = error.to_string();
        if message.len() > MOST_MESSAGE_BYTES {
            // The start names the field, and the end says how to mend it.
            let middle = message.floor_char_boundary(MOST_MESSAGE_BYTES / 2)
                ..message.ceil_char_boundary(message.len() - MOST_MESSAGE_BYTES / 2);
            message.replace_range(middle, "…");
        }
        let mut status = Self::new(code(&error), message);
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

fn code(error: &ServiceError) -> Code {
    match error {
        ServiceError::Invalid(_) => Code::InvalidArgument,
        ServiceError::Item { cause, .. } => code(cause),
        ServiceError::CutOff(_) => Code::Aborted,
        ServiceError::FellBehind { .. } | ServiceError::Overloaded { .. } => Code::ResourceExhausted,
        ServiceError::Closing => Code::Unavailable,
        ServiceError::Memory(MemoryError::NoSuchNamespace(_)) => Code::NotFound,
        ServiceError::Refused(refusal)
        | ServiceError::Memory(MemoryError::Refused { refusal, .. } | MemoryError::Reference(refusal)) => match refusal
        {
            Refusal::Unknown { .. } | Refusal::NoSuchDocument { .. } => Code::NotFound,
            Refusal::Ambiguous { .. }
            | Refusal::SeveralObjects { .. }
            | Refusal::Contradiction { .. }
            | Refusal::SharedId { .. } => Code::InvalidArgument,
            Refusal::SyncedElsewhere { .. }
            | Refusal::NotSingleValued { .. }
            | Refusal::LiteralInUse { .. }
            | Refusal::MergeConflict { .. } => Code::FailedPrecondition,
        },
        ServiceError::Memory(MemoryError::Conflict { .. }) => Code::Aborted,
        ServiceError::Memory(MemoryError::NoSuchRevision { .. }) => Code::OutOfRange,
        ServiceError::Memory(MemoryError::Store(error)) => match error {
            StoreError::Damaged(_) | StoreError::NotABackup => Code::DataLoss,
            StoreError::Io(_) | StoreError::InUse(_) => Code::Unavailable,
            StoreError::Format { .. } | StoreError::OtherEncoder { .. } | StoreError::Occupied(_) => {
                Code::FailedPrecondition
            }
        },
        ServiceError::Task(
            TaskError::OtherEncoder { .. }
            | TaskError::OtherCausalModel { .. }
            | TaskError::NotAReranker { .. }
            | TaskError::NotEntailment { .. }
            | TaskError::Encoder(EncoderError::Checkpoint { .. }),
        ) => Code::FailedPrecondition,
        ServiceError::Task(
            TaskError::QuestionTooLong { .. }
            | TaskError::QueryTooLong { .. }
            | TaskError::UnreadableQuery { .. }
            | TaskError::Weights { .. }
            | TaskError::NoSuchGroup(_)
            | TaskError::NoExamples(_),
        ) => Code::InvalidArgument,
        ServiceError::Task(TaskError::Encoder(EncoderError::Download { .. })) => Code::Unavailable,
        ServiceError::Memory(MemoryError::Stopped | MemoryError::Encoder(_))
        | ServiceError::Task(
            TaskError::Encoder(_) | TaskError::Keywords(_) | TaskError::Unsaved(_) | TaskError::Panicked,
        )
        | ServiceError::Encoder(_) => Code::Internal,
    }
}
