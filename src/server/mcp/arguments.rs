//! What the tools take. An agent reads these comments. A misspelt field is refused, or `forget` would match too much.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    /// Facts to add.
    #[serde(default)]
    pub facts: Vec<Fact>,
    /// Texts to store whole.
    #[serde(default)]
    pub documents: Vec<Document>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Fact {
    /// The name of what the fact is about, such as "checkout-api".
    pub subject: String,
    /// A few plain words, such as "owned by". Use the same words for the same relation.
    pub relation: String,
    /// One name or value, such as "Team Lantern".
    pub object: String,
    /// Where the fact came from.
    #[serde(default)]
    pub sources: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Document {
    /// A document that has this id already is replaced.
    pub id: String,
    #[serde(default)]
    pub title: String,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    /// An entity that the memory knows.
    pub subject: String,
    /// A relation that the memory knows.
    pub relation: String,
    /// All the objects that are true now.
    pub objects: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// Forgets the facts with this subject. With `relation` or `object`, only those that have them too.
    pub subject: Option<String>,
    /// Forgets the facts with this relation.
    pub relation: Option<String>,
    /// Forgets the facts with this object.
    pub object: Option<String>,
    /// Alone: forgets this entity, and every fact that it takes part in.
    pub entity: Option<String>,
    /// Alone: forgets the document with this id.
    pub document: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// A question that names something in the memory, such as "Who leads the team that owns checkout-api?".
    pub question: String,
    /// The most answers to give. The default is 10.
    pub limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    /// One statement.
    pub claim: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Keywords, a name or a question.
    pub query: String,
    /// The most documents, and the most entities, to give. The default is 10.
    pub limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// An entity, which may have been forgotten since.
    pub subject: String,
    /// Only the facts with this relation.
    pub relation: Option<String>,
}
