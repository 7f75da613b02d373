//! The protobuf types, with their JSON mapping, and a client.

mod client;
mod codec;
mod connection;
mod headers;
mod shorthand;
pub mod show;

use itertools::Itertools;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

pub use client::{Client, Paged, Transport};
pub use codec::MOST_MESSAGE_ITEMS;
pub use connection::{ClientOptions, ConnectError, endpoint};
pub use generated::*;
pub use headers::*;

#[allow(clippy::all, reason = "generated")]
mod generated {
    tonic::include_proto!("factmem.v1");
    include!(concat!(env!("OUT_DIR"), "/factmem.v1.serde.rs"));
}

/// The compiled `proto/` files, for reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The largest message that either side accepts.
pub const MOST_MESSAGE_BYTES: usize = 64 << 20;

/// The size at which a streamed message or a page is full. Stock clients refuse 4 MiB.
pub const FULL_MESSAGE_BYTES: usize = 1 << 20;

/// A failure, with the `google.rpc.ErrorInfo` that each of factmem's has.
pub fn failure(code: Code, reason: &str, message: impl Into<String>, mut details: ErrorDetails) -> Status {
    details.set_error_info(reason, "factmem", []);
    Status::with_error_details(code, message, details)
}

/// Refuses a request that is wrong in its form, and not in any one field.
pub fn malformed(message: impl Into<String>) -> Status {
    failure(Code::InvalidArgument, "MALFORMED_REQUEST", message, ErrorDetails::new())
}

/// Groups items into messages of about [`FULL_MESSAGE_BYTES`].
pub fn in_messages<T: prost::Message>(items: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    items.batching(|items| {
        let mut bytes = 0;
        let message: Vec<T> = items
            .take_while_inclusive(|item| {
                bytes += item.encoded_len();
                bytes < FULL_MESSAGE_BYTES
            })
            .collect();
        Some(message).filter(|message| !message.is_empty())
    })
}
