//! Protobuf for tonic, with a bound on what decoding may allocate.

use std::marker::PhantomData;

use prost::{
    DecodeError, Message,
    bytes::Buf,
    encoding::{DecodeContext, decode_key, skip_field},
};
use tonic::{
    Status,
    codec::{self, DecodeBuf},
};
use tonic_prost::ProstEncoder;

use super::malformed;

/// An empty record takes two bytes on the wire and two hundred in memory, so a message's size alone is no bound.
pub const MOST_MESSAGE_ITEMS: usize = 4_000_000;

/// Encodes `T`, and decodes `U`.
pub struct Codec<T, U>(PhantomData<(T, U)>);

impl<T, U> Default for Codec<T, U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Message + 'static, U: Message + Default + 'static> codec::Codec for Codec<T, U> {
    type Encode = T;
    type Decode = U;
    type Encoder = ProstEncoder<T>;
    type Decoder = Self;

    fn encoder(&mut self) -> ProstEncoder<T> {
        ProstEncoder::default()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<T, U: Message + Default> codec::Decoder for Codec<T, U> {
    type Item = U;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<U>, Status> {
        let bytes = message.copy_to_bytes(message.remaining());
        let undecodable = |cause: DecodeError| malformed(format!("{cause}. Check the client's protos"));
        if bytes.len() > MOST_MESSAGE_ITEMS && count_items(&bytes).map_err(undecodable)? > MOST_MESSAGE_ITEMS {
            let problem = format!("a message may have {MOST_MESSAGE_ITEMS} items. Send them in several");
            return Err(malformed(problem));
        }
        U::decode(bytes).map(Some).map_err(undecodable)
    }
}

fn count_items(mut message: &[u8]) -> Result<usize, DecodeError> {
    let mut count = 0;
    while message.has_remaining() {
        let (number, wire_type) = decode_key(&mut message)?;
        skip_field(wire_type, number, &mut message, DecodeContext::default())?;
        count += 1;
    }
    Ok(count)
}
