//! Values as bytes, with a checksum.

use std::io::Read;

use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use super::StoreError;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_vec(value).expect("every stored type has a postcard form");
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    match bytes.split_last_chunk() {
        Some((body, checksum)) if xxh3_64(body).to_le_bytes() == *checksum => {
            postcard::from_bytes(body).map_err(|cause| StoreError::Damaged(cause.to_string()))
        }
        _ => Err(StoreError::Damaged("a record does not match its checksum".into())),
    }
}

/// A frame after its length, so that others can follow it.
pub fn encode_delimited(value: &impl Serialize) -> Vec<u8> {
    let frame = encode(value);
    [&(frame.len() as u64).to_le_bytes(), frame.as_slice()].concat()
}

pub fn read_delimited<T: DeserializeOwned>(source: &mut impl Read) -> Result<T, StoreError> {
    let (mut length, mut frame) = ([0; 8], Vec::new());
    source.read_exact(&mut length).map_err(|cause| StoreError::Damaged(cause.to_string()))?;
    source.take(u64::from_le_bytes(length)).read_to_end(&mut frame)?;
    decode(&frame)
}
