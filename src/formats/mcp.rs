//! The `memory.jsonl` of the MCP memory server.

use serde::Deserialize;

use super::{Place, Reader};
use crate::api::{Entity, Fact};

const TYPE: &str = "entity type";
const OBSERVATION: &str = "observation";

/// Any object with a `type`.
#[derive(Deserialize)]
pub struct Tagged {
    #[serde(rename = "type")]
    _type: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Line {
    Entity {
        name: String,
        #[serde(default)]
        entity_type: String,
        #[serde(default)]
        observations: Vec<String>,
    },
    Relation {
        from: String,
        to: String,
        relation_type: String,
    },
}

pub fn put(reader: &mut Reader, place: &Place, line: Line) {
    match line {
        Line::Relation { from, to, relation_type } => reader.put(place, Fact::new(from, relation_type, to)),
        Line::Entity { name, entity_type, observations } => {
            // That server tells `Apple` from `apple`, as only ids do here.
            reader.put(place, Entity { id: name.clone(), description: entity_type.clone(), ..Entity::default() });
            let values =
                [(TYPE, entity_type)].into_iter().chain(observations.into_iter().map(|text| (OBSERVATION, text)));
            for (relation, value) in values.filter(|(_, value)| !value.trim().is_empty()) {
                reader.literals.note(relation, true);
                reader.put(place, Fact::new(&name, relation, value));
            }
        }
    }
}
