//! What a call may say beside its message.

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};

/// The call's namespace, percent-encoded, for proxies to route on. The routes that have no field for it read it too.
pub const NAMESPACE: HeaderName = HeaderName::from_static("factmem-namespace");

/// With `true`, a server of a cluster reads what it has, without asking etcd whether that is the latest.
pub const STALE: &str = "factmem-stale";

/// As [`STALE`], but the read sees this revision or a later one.
pub const MIN_REVISION: &str = "factmem-min-revision";

/// The metadata key under which a failed call gives the positions of the records or operations
/// at fault, counted from 0 over the whole call.
pub const AT_FAULT: &str = "factmem-at-fault";

/// With all that is not ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// The [`NAMESPACE`] header alone.
pub fn namespace_header(namespace: &str) -> HeaderMap {
    let value = HeaderValue::try_from(utf8_percent_encode(namespace, ESCAPED).to_string());
    value.into_iter().map(|value| (NAMESPACE, value)).collect()
}

/// Empty if they name none.
pub fn namespace_in(headers: &HeaderMap) -> String {
    headers.get(NAMESPACE).map(|name| percent_decode(name.as_bytes()).decode_utf8_lossy().into()).unwrap_or_default()
}

/// The positions under [`AT_FAULT`].
pub fn at_fault(status: &tonic::Status) -> impl Iterator<Item = usize> {
    status.metadata().get_all(AT_FAULT).into_iter().filter_map(|index| index.to_str().ok()?.parse().ok())
}
