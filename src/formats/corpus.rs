//! A line of a BEIR-style `corpus.jsonl`: a document with no wrapper.

use serde_json::{Map, Value};

use crate::api::Document;

/// `None` unless the object has a text. A missing id is left blank, for the server to refuse.
pub fn document(mut fields: Map<String, Value>) -> Option<Document> {
    let mut take = |keys: &[&str]| keys.iter().find_map(|key| fields.remove(*key));
    let (text, id, title) = (take(&["text", "contents"])?, take(&["_id", "id", "docid"]), take(&["title"]));
    if let Some(Value::Object(nested)) = fields.get("metadata").cloned() {
        fields.remove("metadata");
        fields.extend(nested);
    }
    let [id, title, text] = [id, title, Some(text)].map(|value| value.and_then(plain).unwrap_or_default());
    Some(Document {
        id,
        title,
        text,
        metadata: fields.into_iter().filter_map(|(key, value)| Some((key, plain(value)?))).collect(),
    })
}

/// A string as it is, and anything else as JSON.
fn plain(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
