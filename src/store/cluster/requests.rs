//! Short ways to build etcd's transactions, and to read their results.

use itertools::Itertools;

use super::etcd::{
    Compare, Keys, LeaseId, PutRequest, RangeRequest, RangeResponse, RequestOp, TxnRequest, TxnResponse, compare,
    request_op::Request,
};
use crate::store::StoreError;

impl Keys {
    pub fn one(key: String) -> Self {
        Self { key: key.into(), range_end: Vec::new() }
    }

    /// From the first key, and short of the second.
    pub fn between(first: String, end: String) -> Self {
        Self { key: first.into(), range_end: end.into() }
    }

    /// No UTF-8 text has the byte that ends the range.
    pub fn starting(prefix: String) -> Self {
        Self { range_end: [prefix.as_bytes(), &[u8::MAX]].concat(), key: prefix.into() }
    }

    /// What follows the start of this range in one of its keys.
    pub fn rest_of(&self, key: &[u8]) -> String {
        String::from_utf8_lossy(key.get(self.key.len()..).unwrap_or_default()).into()
    }

    pub fn get(self) -> RequestOp {
        self.get_first(0)
    }

    pub fn get_first(self, limit: i64) -> RequestOp {
        RequestOp { request: Some(Request::Get(RangeRequest { key: self.key, range_end: self.range_end, limit })) }
    }

    pub fn put(self, value: Vec<u8>) -> RequestOp {
        RequestOp { request: Some(Request::Put(PutRequest { key: self.key, value, ..PutRequest::default() })) }
    }

    /// Puts a key with no value, which goes when the lease does.
    pub fn put_during(self, lease: LeaseId) -> RequestOp {
        RequestOp { request: Some(Request::Put(PutRequest { key: self.key, value: Vec::new(), lease: lease.id })) }
    }

    pub fn delete(self) -> RequestOp {
        RequestOp { request: Some(Request::Delete(self)) }
    }

    pub fn are_absent(self) -> Compare {
        self.were_put(0)
    }

    pub fn were_put(self, times: i64) -> Compare {
        self.compare(compare::Target::Version, compare::Expected::Version(times))
    }

    pub fn have_value(self, value: Vec<u8>) -> Compare {
        self.compare(compare::Target::Value, compare::Expected::Value(value))
    }

    fn compare(self, target: compare::Target, expected: compare::Expected) -> Compare {
        Compare { target: target.into(), key: self.key, expected: Some(expected), range_end: self.range_end }
    }
}

impl TxnRequest {
    pub fn of<const N: usize>(steps: [RequestOp; N]) -> Self {
        Self { success: steps.into(), ..Self::default() }
    }

    pub fn only_if(self, condition: Compare) -> Self {
        Self { compare: vec![condition], ..self }
    }
}

impl TxnResponse {
    /// What its gets found.
    pub fn results<const N: usize>(self) -> Result<[RangeResponse; N], StoreError> {
        let results = self.responses.into_iter().filter_map(|response| response.got).collect_array();
        results.ok_or_else(|| StoreError::Etcd("its reply does not fit the request".into()))
    }
}
