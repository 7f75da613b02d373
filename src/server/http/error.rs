//! A status as JSON, in the form that Google's APIs use and OpenAI's clients read.

use std::sync::LazyLock;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{CONNECTION, RETRY_AFTER, WWW_AUTHENTICATE},
};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::server::status;

static RPC_STATUS: LazyLock<Option<MessageDescriptor>> = LazyLock::new(|| {
    DescriptorPool::decode(tonic_types::pb::FILE_DESCRIPTOR_SET).ok()?.get_message_by_name("google.rpc.Status")
});

pub struct HttpError {
    status: Status,
    is_body_unread: bool,
}

impl From<Status> for HttpError {
    fn from(status: Status) -> Self {
        Self { status, is_body_unread: false }
    }
}

impl HttpError {
    /// The connection cannot be used again after it, and the client must be told so.
    pub fn unread(status: impl Into<Status>) -> Self {
        Self { status: status.into(), is_body_unread: true }
    }

    pub fn to_json(&self) -> Value {
        json!({ "error": {
            "code": self.code().as_u16(),
            "status": status::name(self.status.code()),
            "message": self.status.message(),
            "details": self.details().unwrap_or(json!([])),
        }})
    }

    fn details(&self) -> Option<Value> {
        let status = DynamicMessage::decode(RPC_STATUS.clone()?, self.status.details()).ok()?;
        serde_json::to_value(status).ok()?.get_mut("details").map(Value::take)
    }

    fn code(&self) -> StatusCode {
        match self.status.code() {
            Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Aborted | Code::AlreadyExists => StatusCode::CONFLICT,
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
            Code::Ok | Code::Cancelled | Code::Unknown | Code::Internal | Code::DataLoss => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let challenge = (self.status.code() == Code::Unauthenticated).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let delay = self.status.get_details_retry_info().and_then(|retry| retry.retry_delay);
        let retry = delay.map(|delay| [(RETRY_AFTER, HeaderValue::from(delay.as_secs().max(1)))]);
        let closing = self.is_body_unread.then_some([(CONNECTION, "close")]);
        (self.code(), challenge, retry, closing, Json(self.to_json())).into_response()
    }
}
