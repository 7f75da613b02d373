//! Replies as lines for people and agents.

use itertools::Itertools;

use super::{
    AskResponse, CausalLink, Changes, Document, DocumentMatch, Entity, Evidence, Fact, Moment, Period, RankedPassage,
    Record, Span, Verdict, VerifyResponse, WatchResponse, record::Kind,
};

/// Stored text, with nothing in it that a terminal would obey.
pub fn text(stored: &str) -> String {
    stored.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A name, and its id where that says more.
pub fn named(id: &str, name: &str) -> String {
    text(&if id == name { name.into() } else { format!("{name} ({id})") })
}

pub fn fact(fact: &Fact) -> String {
    let (subject, object) = (named(&fact.subject, &fact.subject_name), named(&fact.object, &fact.object_name));
    let sources =
        if fact.sources.is_empty() { String::new() } else { format!("  [{}]", text(&fact.sources.join(", "))) };
    format!("{subject} | {} | {object}{sources}", text(&fact.relation_name))
}

pub fn entity(Entity { id, name, aliases, description }: &Entity) -> String {
    let aliases = (!aliases.is_empty()).then(|| format!("also {}", aliases.join(", ")));
    let description = Some(description.clone()).filter(|description| !description.is_empty());
    text(&[named(id, name)].into_iter().chain(description).chain(aliases).join("; "))
}

pub fn document(Document { id, title, .. }: &Document) -> String {
    titled(id, title)
}

pub fn whole_document(shown: &Document) -> Vec<String> {
    let metadata = shown.metadata.iter().map(|(key, value)| text(&format!("{key}: {value}")));
    let lines = shown.text.lines().map(|line| line.split('\t').map(text).join("\t"));
    [document(shown)].into_iter().chain(metadata).chain([String::new()]).chain(lines).collect()
}

pub fn matches(matches: &[DocumentMatch]) -> Vec<String> {
    let mut lines = Vec::new();
    for DocumentMatch { document, title, score, key_sentences, metadata } in matches {
        lines.push(format!("{score:.3}  {}", titled(document, title)));
        let shown =
            ["verdict", "url"].into_iter().filter_map(|key| Some(format!("    {key}: {}", text(metadata.get(key)?))));
        lines.extend(shown);
        lines.extend(key_sentences.iter().map(|span| format!("    {}", sentence(span))));
    }
    lines.extend(lines.is_empty().then(|| "no documents".into()));
    lines
}

pub fn verdict(reply: &VerifyResponse) -> Vec<String> {
    let name = |verdict: Verdict| verdict.as_str_name().trim_start_matches("VERDICT_").replace('_', " ");
    let line = |evidence: &Evidence| {
        let stance = match evidence.stance() {
            Verdict::Supports => '+',
            Verdict::Refutes => '-',
            _ => ' ',
        };
        let rating =
            evidence.metadata.get("verdict").map(|rating| format!(", rated {}", text(rating))).unwrap_or_default();
        let source = evidence
            .passage
            .map_or_else(|| titled(&evidence.document, &evidence.title), |index| format!("passage {index}"));
        let quoted = || format!("{}  [{source}{rating}]", evidence.sentence.iter().map(sentence).format(""));
        format!("  {stance} {}", evidence.fact.as_ref().map_or_else(quoted, fact))
    };
    let heading = format!("{}  ({:.0}%)", name(reply.verdict()), 100.0 * reply.probability);
    [heading].into_iter().chain(reply.evidence.iter().map(line)).collect()
}

pub fn ranking(results: &[RankedPassage]) -> Vec<String> {
    let mut lines = Vec::new();
    for RankedPassage { index, score, key_sentence, facts } in results {
        lines.push(format!("{score:.4}  [{index}] {}", key_sentence.iter().map(sentence).format("")));
        lines.extend(facts.iter().map(|step| format!("    {}", fact(step))));
    }
    lines
}

/// `whole` is the text that they were found in.
pub fn links(whole: &str, links: &[CausalLink]) -> Vec<String> {
    let mut lines = Vec::new();
    for (sentence, links) in &links.iter().chunk_by(|link| &link.sentence) {
        lines.push(text(&held(whole, sentence.as_ref())));
        lines.extend(links.map(|CausalLink { cause, effect, probability, .. }| {
            let [cause, effect] = [cause, effect].map(|span| text(&held(whole, span.as_ref())));
            format!("    {cause} -> {effect}  ({:.0}%)", 100.0 * probability)
        }));
    }
    lines.extend(lines.is_empty().then(|| "no causes".into()));
    lines
}

/// What a span's offsets hold, on one line.
pub fn held(whole: &str, span: Option<&Span>) -> String {
    let held = span.and_then(|span| whole.get(span.start as usize..span.end as usize));
    held.unwrap_or_default().split_whitespace().join(" ")
}

fn titled(id: &str, title: &str) -> String {
    named(id, if title.is_empty() { id } else { title })
}

/// On one line, though it was wrapped.
fn sentence(span: &Span) -> String {
    text(&span.text.split_whitespace().join(" "))
}

fn record(record: &Record) -> String {
    match &record.kind {
        Some(Kind::Entity(shown)) => format!("entity {}", entity(shown)),
        Some(Kind::Relation(shown)) => format!("relation {}", named(&shown.id, &shown.name)),
        Some(Kind::Fact(shown)) => fact(shown),
        Some(Kind::Document(shown)) => format!("document {}, {} bytes", document(shown), shown.text.len()),
        None => String::new(),
    }
}

pub fn period(period: &Period) -> String {
    let moment = |moment: &Option<Moment>| {
        moment.as_ref().map_or("now".into(), |Moment { revision, time }| format!("revision {revision} ({time})"))
    };
    format!(
        "{}\n    from {} to {}",
        period.record.iter().map(record).format(""),
        moment(&period.began),
        moment(&period.ended)
    )
}

pub fn event(WatchResponse { revision, added, removed, purged, .. }: &WatchResponse) -> Vec<String> {
    let signed = removed.iter().map(|shown| ('-', shown)).chain(added.iter().map(|shown| ('+', shown)));
    let purge = purged.then(|| format!("{revision} an entity or a document was purged"));
    signed.map(|(sign, shown)| format!("{revision} {sign} {}", record(shown))).chain(purge).collect()
}

pub fn answers(reply: &AskResponse) -> Vec<String> {
    if reply.answers.is_empty() {
        return vec![if reply.revision == 0 { "unknown: the namespace is empty" } else { "unknown" }.into()];
    }
    let mut lines = Vec::new();
    for answer in &reply.answers {
        let name = answer.entity.as_ref().map(|entity| text(&entity.name)).unwrap_or_default();
        lines.push(format!("{name}  ({:.0}%)", 100.0 * answer.probability));
        lines.extend(answer.facts.iter().map(|step| format!("    {}", fact(step))));
    }
    let more = reply.total_answers.saturating_sub(reply.answers.len() as u64);
    lines.extend((more > 0).then(|| format!("and {more} more; raise the limit to see them")));
    lines.extend(reply.partial.then(|| "The chain is too wide to follow whole, so there may be more.".into()));
    lines
}

pub fn changes(revision: u64, changes: Option<Changes>) -> Vec<String> {
    let changes @ Changes { added, removed, unchanged, .. } = changes.unwrap_or_default();
    let rest = [
        (changes.updated, "updated", "updated"),
        (changes.new_entities, "new entity", "new entities"),
        (changes.updated_entities, "entity relabelled", "entities relabelled"),
        (changes.removed_entities, "entity removed", "entities removed"),
        (changes.new_relations, "new relation", "new relations"),
    ];
    let rest = rest.iter().filter(|(count, ..)| *count > 0);
    let rest = rest.map(|&(count, one, several)| format!(", {count} {}", if count == 1 { one } else { several }));
    vec![format!("revision {revision}: {added} added, {removed} removed, {unchanged} unchanged{}", rest.format(""))]
}

/// A status's message without the `operations[0].` that means nothing to one who did not write the request.
pub fn refusal(status: &tonic::Status) -> &str {
    let split = status.message().split_once("].").filter(|_| status.metadata().contains_key(super::AT_FAULT));
    split.map_or(status.message(), |(_, problem)| problem)
}
