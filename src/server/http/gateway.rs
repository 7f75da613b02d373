//! Any call as protobuf JSON. All that it knows of a call comes from the descriptors.

use axum::{
    Json,
    body::Body,
    response::{IntoResponse, Response},
};
use http::{Uri, header::CONTENT_TYPE, uri::PathAndQuery};
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor};
use tokio::task::spawn_blocking;
use tokio_stream::StreamExt;
use tonic::{
    Request, Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;

use super::{Caller, HttpError, malformed, read};
use crate::api::{self, MOST_MESSAGE_BYTES, MOST_MESSAGE_ITEMS};

/// One that takes long enough to parse to hold up other calls.
const LARGE_BODY_BYTES: usize = 256 << 10;

pub async fn call(
    method: MethodDescriptor,
    Caller(client): Caller,
    uri: Uri,
    body: Body,
) -> Result<Response, HttpError> {
    let (body, parsed) = (read(body).await?, method.clone());
    let messages = match body.len() {
        ..LARGE_BODY_BYTES => parse(&method, &body),
        _ => spawn_blocking(move || parse(&parsed, &body)).await.map_err(|cause| Status::from_error(cause.into()))?,
    }?;
    let path = PathAndQuery::try_from(uri.path()).map_err(|cause| Status::from_error(cause.into()))?;
    let mut grpc = Grpc::new(client.transport()).max_decoding_message_size(MOST_MESSAGE_BYTES);
    grpc.ready().await?;
    let (request, codec) = (Request::new(tokio_stream::iter(messages)), Dynamic(method.output()));
    if !method.is_server_streaming() {
        return Ok(Json(grpc.client_streaming(request, path, codec).await?.into_inner()).into_response());
    }
    let lines = grpc.streaming(request, path, codec).await?.into_inner().map(|reply| {
        let line = match reply {
            Ok(message) => serde_json::to_string(&message),
            Err(status) => serde_json::to_string(&HttpError::from(status).to_json()),
        };
        line.map(|line| line + "\n")
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}

/// One message, or for a stream of them, any number in a row.
fn parse(method: &MethodDescriptor, body: &[u8]) -> Result<Vec<DynamicMessage>, Status> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if body.trim_ascii().is_empty() {
        return Ok(vec![DynamicMessage::new(method.input())]);
    }
    if body.len() > MOST_MESSAGE_ITEMS && count_values(body) > MOST_MESSAGE_ITEMS {
        return Err(api::malformed(format!("a body may have {MOST_MESSAGE_ITEMS} values. Send them in several")));
    }
    let (mut json, mut messages) = (serde_json::Deserializer::from_slice(body), Vec::new());
    loop {
        messages.push(DynamicMessage::deserialize(method.input(), &mut json).map_err(malformed)?);
        match json.end() {
            Ok(()) => return Ok(messages),
            Err(_) if method.is_client_streaming() => {}
            Err(more) => return Err(malformed(more)),
        }
    }
}

/// Roughly, and before any of them takes memory: each ends in a comma or a brace.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut is_quoted, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => _ = bytes.next(),
            b',' | b'}' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

/// Decodes replies of this type.
#[derive(Clone)]
struct Dynamic(MessageDescriptor);

impl Codec for Dynamic {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = ProstEncoder<DynamicMessage>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::default()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Decoder for Dynamic {
    type Item = DynamicMessage;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<DynamicMessage>, Status> {
        DynamicMessage::decode(self.0.clone(), bytes).map(Some).map_err(|cause| Status::from_error(cause.into()))
    }
}
