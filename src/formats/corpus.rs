//! A line of a BEIR-style `corpus.jsonl`: a document with no wrapper.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::api::Document;

/// Any object with a text.
#[derive(Deserialize)]
pub struct Texted {
    #[serde(rename = "text", alias = "contents")]
    _text: Value,
}

#[derive(Deserialize)]
pub struct Line {
    #[serde(rename = "_id", alias = "id", alias = "docid")]
    id: Value,
    title: Option<String>,
    #[serde(alias = "contents")]
    text: Option<String>,
    metadata: Option<Map<String, Value>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl From<Line> for Document {
    fn from(Line { id, title, text, metadata, others }: Line) -> Self {
        let metadata = others.into_iter().chain(metadata.into_iter().flatten());
        Self {
            id: plain(id).unwrap_or_default(),
            title: title.unwrap_or_default(),
            text: text.unwrap_or_default(),
            metadata: metadata.filter_map(|(key, value)| Some((key, plain(value)?))).collect(),
        }
    }
}

/// A string as it is, and anything else as JSON.
fn plain(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
