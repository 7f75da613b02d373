//! schema.org's ClaimReview, in which fact-checkers publish: one, a list, a page's `@graph` or a `DataFeed`.

use std::{collections::BTreeMap, io::Read, sync::LazyLock};

use regex::Regex;
use serde_json::{Deserializer, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{FormatError, Place, Reader, bounds, input::unreadable};
use crate::{api::Document, text::fold};

/// Whether a file that starts so is JSON-LD, and not lines that merely have such a key in their metadata.
pub fn starts(start: &[u8]) -> bool {
    let is_marked = |key: &str| ["@type", "@context", "@graph", "claimReviewed"].contains(&key);
    match Deserializer::from_slice(start).into_iter::<Value>().next() {
        Some(Ok(Value::Object(first))) => first.keys().any(|key| is_marked(key)),
        _ => matches!(start.first(), Some(b'{' | b'[')) && String::from_utf8_lossy(start).split('"').any(is_marked),
    }
}

pub fn read(reader: &mut Reader, file: &Place, text: impl Read) -> Result<(), FormatError> {
    let mut documents = BTreeMap::<String, Document>::new();
    for value in Deserializer::from_reader(bounds::FEED.on(text)).into_iter::<Value>() {
        let value = value.map_err(|error| {
            let place = file.at(error.line() as u64);
            place.fault(if error.is_io() {
                unreadable(&error.into())
            } else {
                format!("{error}. Check that the JSON is whole")
            })
        })?;
        let nodes = value["@graph"].as_array().map_or(&[][..], Vec::as_slice);
        for review in reviews(&value) {
            let document = document(&resolved(review, nodes)).ok_or_else(|| {
                let url = plain(&review["url"]).unwrap_or_else(|| "a page with no url".into());
                file.fault(format_args!("the review at {url} has no claimReviewed. Add it, or remove the review"))
            })?;
            // Feeds list a review again when it is corrected.
            let date = |document: &Document| {
                document.metadata.get("date").filter(|date| date.starts_with(char::is_numeric)).cloned()
            };
            if documents.get(&document.id).is_none_or(|earlier| date(earlier) <= date(&document)) {
                documents.insert(document.id.clone(), document);
            }
        }
    }
    if documents.is_empty() {
        return Err(file.fault("it is JSON-LD, but holds no ClaimReview. Convert other linked data to Turtle"));
    }
    documents.into_values().for_each(|document| reader.put(file, document));
    Ok(())
}

fn reviews(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(_) if value["@type"].to_string().contains("ClaimReview") || !value["claimReviewed"].is_null() => {
            vec![value]
        }
        Value::Object(fields) => fields.values().flat_map(reviews).collect(),
        Value::Array(items) => items.iter().flat_map(reviews).collect(),
        _ => Vec::new(),
    }
}

/// In a `@graph`, a field may hold only the `@id` of another node.
fn resolved(review: &Value, nodes: &[Value]) -> Value {
    let mut review = review.clone();
    for field in review.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        let id = &first(field)["@id"];
        if let Some(node) = nodes.iter().find(|node| !id.is_null() && node["@id"] == *id) {
            field.clone_from(node);
        }
    }
    review
}

/// Publishers leave their pages' markup in.
fn without_html(text: &str) -> String {
    static TAGS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"</?[a-z][a-z0-9]*( [^<>]*=[^<>]*)? ?/?>").expect("the pattern is valid"));
    let bare = TAGS.replace_all(text, "");
    htmlescape::decode_html(&bare).unwrap_or_else(|_| bare.into()).trim().into()
}

/// One page may review several claims, so an id is the page's URL, or else the publisher, and a hash of the claim.
fn document(review: &Value) -> Option<Document> {
    let any = |keys: &[&str]| keys.iter().find_map(|key| plain(&review[key]));
    let (claim, url) = (any(&["claimReviewed"])?, any(&["url", "@id"]));
    let metadata = [
        ("claim", Some(claim.clone())),
        ("verdict", verdict(first(&review["reviewRating"]))),
        ("url", url.clone()),
        ("publisher", any(&["author", "publisher"])),
        ("speaker", plain(&first(&review["itemReviewed"])["author"])),
        ("date", any(&["dateModified", "datePublished"])),
    ];
    Some(Document {
        id: format!(
            "{}#{:016x}",
            url.or_else(|| any(&["author", "publisher"])).unwrap_or_default(),
            xxh3_64(fold(&claim).as_bytes())
        ),
        title: any(&["headline", "name"]).unwrap_or_default(),
        text: any(&["reviewBody", "text", "description"]).unwrap_or(claim),
        metadata: metadata.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
    })
}

/// The rating's name, or else where it stands on its scale.
fn verdict(rating: &Value) -> Option<String> {
    let number = |key: &str| plain(&rating[key])?.parse::<f64>().ok();
    plain(&rating["alternateName"]).or_else(|| plain(&rating["name"])).or_else(|| {
        let (worst, best) = (number("worstRating").unwrap_or(1.0), number("bestRating").unwrap_or(5.0));
        let share =
            Some((number("ratingValue")? - worst) / (best - worst)).filter(|share| (0.0..=1.0).contains(share))?;
        Some(["false", "mostly false", "mixed", "mostly true", "true"][(4.0 * share).round() as usize].into())
    })
}

/// JSON-LD lets any value be a list.
fn first(value: &Value) -> &Value {
    value.get(0).unwrap_or(value)
}

/// A value as text. A thing gives its name.
fn plain(value: &Value) -> Option<String> {
    match first(value) {
        Value::String(text) => Some(without_html(text)).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        Value::Object(fields) => plain(fields.get("name").or(fields.get("@value"))?),
        _ => None,
    }
}
