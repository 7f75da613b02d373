//! The rows by which a table of triples says what is not a fact: names, aliases, flags and documents.

use crate::api::{Document, Entity, Record, Relation};

/// Starts the relation cell of such a row.
pub const PREFIX: &str = "factmem:";
/// Its value is the whole document, as JSON.
pub const DOCUMENT: &str = "document";

/// The record that a row stands for. `None` if there is no such property, or no such value of it.
pub fn record(id: &str, property: &str, value: &str) -> Option<Record> {
    let (mut entity, mut relation) =
        (Entity { id: id.into(), ..Entity::default() }, Relation { id: id.into(), ..Relation::default() });
    let flag = || value.to_lowercase().parse().ok();
    match property {
        "name" => entity.name = value.into(),
        "alias" => entity.aliases.push(value.into()),
        "description" => entity.description = value.into(),
        "relation-name" => relation.name = value.into(),
        "relation-alias" => relation.aliases.push(value.into()),
        "relation-description" => relation.description = value.into(),
        "relation-single-valued" => relation.single_valued = Some(flag()?),
        "relation-literal" => relation.literal = Some(flag()?),
        DOCUMENT => return serde_json::from_str::<Document>(value).ok().map(Record::from),
        _ => return None,
    }
    Some(if property.starts_with("relation-") { relation.into() } else { entity.into() })
}

/// An entity's properties and their values, the name first.
pub fn of_entity(Entity { name, aliases, description, .. }: &Entity) -> Vec<(&'static str, &str)> {
    let aliases = aliases.iter().map(|alias| ("alias", alias.as_str()));
    [("name", name.as_str()), ("description", description)]
        .into_iter()
        .chain(aliases)
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// A relation's properties and their values, the name first.
pub fn of_relation(relation: &Relation) -> Vec<(&'static str, &str)> {
    let flag = |is_set| if is_set { "true" } else { "" };
    let single = [
        ("relation-name", relation.name.as_str()),
        ("relation-description", &relation.description),
        ("relation-single-valued", flag(relation.single_valued())),
        ("relation-literal", flag(relation.literal())),
    ];
    let aliases = relation.aliases.iter().map(|alias| ("relation-alias", alias.as_str()));
    single.into_iter().chain(aliases).filter(|(_, value)| !value.is_empty()).collect()
}
