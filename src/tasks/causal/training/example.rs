//! A labelled sentence, as files hold it.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::tasks::causal::{check_events, identifier::Direction};

/// A sentence with its events, in the order of the text. The pairs that `causal` does not list have no link.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(try_from = "Row", into = "Row")]
pub struct Example {
    pub text: String,
    pub events: Vec<Range<usize>>,
    /// The numbers of a cause and its effect.
    pub causal: Vec<[usize; 2]>,
    pub document: Option<String>,
    pub topic: Option<String>,
    /// Whether every event of the text is marked, so that the tagger can learn from it.
    pub is_complete: bool,
}

#[derive(Deserialize, Serialize)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    document: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<String>,
    text: String,
    events: Vec<[usize; 2]>,
    #[serde(default)]
    causal: Vec<[usize; 2]>,
}

impl Example {
    /// Examples of one group are never parted between training and measuring.
    pub fn group(&self) -> &str {
        self.topic.as_ref().or(self.document.as_ref()).unwrap_or(&self.text)
    }

    pub(in crate::tasks::causal) fn direction(&self, pair: [usize; 2]) -> Direction {
        let holds = |direction: &Direction| direction.order(pair).is_some_and(|link| self.causal.contains(&link));
        Direction::ALL.into_iter().find(holds).unwrap_or(Direction::Neither)
    }

    /// With other words in these places, which do not overlap or cross an event's ends. A capital stays one.
    pub(in crate::tasks::causal) fn reworded<'a>(
        &self,
        edits: impl IntoIterator<Item = (Range<usize>, &'a str)>,
    ) -> Self {
        let mut new = self.clone();
        for (place, word) in edits.into_iter().sorted_by_key(|(place, _)| place.start).rev() {
            new.text.replace_range(place.clone(), word);
            if self.text[place.clone()].starts_with(char::is_uppercase) {
                new.text.get_mut(place.start..=place.start).into_iter().for_each(str::make_ascii_uppercase);
            }
            let ends = new.events.iter_mut().flat_map(|Range { start, end }| [start, end]);
            ends.filter(|at| **at >= place.end).for_each(|at| *at = *at + word.len() - place.len());
        }
        new
    }
}

impl TryFrom<Row> for Example {
    type Error = String;

    fn try_from(Row { document, topic, text, events, causal }: Row) -> Result<Self, String> {
        let given = events.into_iter().map(|[start, end]| start..end).collect_vec();
        check_events(&text, &given).map_err(|(index, fault)| format!("events[{index}]: {fault}"))?;
        if let Some(link) = causal.iter().find(|[cause, effect]| cause == effect || *cause.max(effect) >= given.len()) {
            return Err(format!("causal: {link:?} must be the numbers of two events, counted from 0"));
        }
        let place = |event: usize| given.iter().filter(|other| other.start < given[event].start).count();
        let causal = causal.into_iter().map(|link| link.map(place)).collect();
        let events = given.iter().cloned().sorted_by_key(|event| event.start).collect();
        Ok(Self { text, events, causal, document, topic, is_complete: true })
    }
}

impl From<Example> for Row {
    fn from(Example { text, events, causal, document, topic, .. }: Example) -> Self {
        Self {
            document,
            topic,
            text,
            events: events.into_iter().map(|event| [event.start, event.end]).collect(),
            causal,
        }
    }
}
