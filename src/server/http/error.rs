//! A status as JSON, in the form that Google's APIs use and OpenAI's clients read.

use std::sync::LazyLock;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::server::status;

static RPC_STATUS: LazyLock<Option<MessageDescriptor>> = LazyLock::new(|| {
    DescriptorPool::decode(tonic_types::pb::FILE_DESCRIPTOR_SET).ok()?.get_message_by_name("google.rpc.Status")
});

pub struct HttpError(Status);

impl From<Status> for HttpError {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl HttpError {
    pub fn to_json(&self) -> Value {
        json!({ "error": {
            "code": self.code().as_u16(),
            "status": status::name(self.0.code()),
            "message": self.0.message(),
            "details": self.details().unwrap_or(json!([])),
        }})
    }

    fn details(&self) -> Option<Value> {
        let status = DynamicMessage::decode(RPC_STATUS.clone()?, self.0.details()).ok()?;
        serde_json::to_value(status).ok()?.get_mut("details").map(Value::take)
    }

    fn code(&self) -> StatusCode {
        match self.0.code() {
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
        let challenge = (self.0.code() == Code::Unauthenticated).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let delay = self.0.get_details_retry_info().and_then(|retry| retry.retry_delay);
        let retry = delay.map(|delay| [(RETRY_AFTER, HeaderValue::from(delay.as_secs().max(1)))]);
        (self.code(), challenge, retry, Json(self.to_json())).into_response()
    }
}
