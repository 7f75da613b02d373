//! Trains the three heads in turn: the linker, then the reader and tail attention on its links.

mod distant;
mod objectives;
mod routes;

use std::sync::Arc;

use burn::prelude::Device;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use distant::{from_facts, from_text};

use super::{
    Heads,
    inquiry::Links,
    mentions::{Mention, Search, mentions},
    question::{Lexicon, MOST_WORDS, Question},
};
use crate::{
    encoder::Encoder,
    memory::Snapshot,
    store::EntityId,
    tasks::{
        TaskError,
        training::{Objective, Schedule, fit},
        weights,
    },
    text::words,
};
use objectives::{Attending, Linking, Reading};
use routes::Path;

/// How many questions are encoded at a time.
const CHUNK: usize = 2048;

/// A question with its right answers. Things are named by reference, as in a write.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Example {
    pub question: String,
    /// Empty if the memory cannot answer it.
    pub answers: Vec<String>,
    /// How the answers are reached. If none is given, the shortest are looked for.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// A group that evaluation reports on by itself.
    #[serde(default)]
    pub kind: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Route {
    pub subject: String,
    /// Relations. One that starts with `^` is read from object to subject.
    pub path: Vec<String>,
}

impl Route {
    /// Each relation of the path, and whether it is read from object to subject.
    pub fn steps(&self) -> impl Iterator<Item = (&str, bool)> {
        self.path.iter().map(|step| step.strip_prefix('^').map_or((step.as_str(), false), |relation| (relation, true)))
    }
}

/// A memory, and questions about it.
pub struct Course {
    pub memory: Arc<Snapshot>,
    pub train: Vec<Example>,
    /// Only measured.
    pub dev: Vec<Example>,
}

#[derive(Debug, Clone)]
pub struct Plan {
    /// The heads to start from. Without them, training starts from random ones.
    pub start: Option<Vec<u8>>,
    pub epochs: usize,
    pub learning_rate: f64,
    pub seed: u64,
}

/// An example, read and resolved.
struct Case<'a> {
    memory: &'a Snapshot,
    question: Question,
    answers: Vec<EntityId>,
    paths: Vec<Path>,
    mentions: Vec<Mention>,
    links: Links,
}

/// Returns the weights file. The same inputs and seed give the same heads.
pub async fn train(encoder: &Encoder, courses: &[Course], plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let lexicon = Lexicon::new(encoder.clone());
    let (mut training, mut seen, mut unseen) = (Vec::new(), Vec::new(), Vec::new());
    for Course { memory, train, dev } in courses {
        training.extend(cases(&lexicon, memory, train).await?);
        if train.is_empty() { &mut unseen } else { &mut seen }.extend(cases(&lexicon, memory, dev).await?);
    }
    if training.iter().all(|case| case.paths.is_empty()) {
        return Err(TaskError::NoExamples);
    }
    tracing::info!("training on {} questions", training.len());

    Device::flex().seed(plan.seed);
    let heads = plan.start.as_ref().map_or_else(|| Ok(Heads::new(encoder)), |file| Heads::load(file, encoder))?;
    let schedule = Schedule { epochs: plan.epochs, learning_rate: plan.learning_rate, seed: plan.seed };
    let mut groups = [training, seen, unseen];
    // These two heads are small, and soon learn all that they can.
    let brief = Schedule { epochs: schedule.epochs.div_ceil(2), ..schedule };
    let linker =
        fit_groups(&Linking::default(), heads.linker, groups.each_ref().map(|cases| Linking::examples(cases)), brief);
    groups.iter_mut().flatten().collect_vec().into_par_iter().for_each(|case| {
        case.links = Links::new(&linker, &case.question, std::mem::take(&mut case.mentions));
    });
    let tails = fit_groups(&Attending, heads.tails, groups.each_ref().map(|cases| Attending::examples(cases)), brief);

    let reader = fit_groups(
        &Reading::default(),
        heads.reader,
        groups.each_ref().map(|cases| Reading::examples(cases)),
        schedule,
    );
    weights::save(&Heads { linker, reader, tails }, encoder.identity())
}

fn fit_groups<O: Objective>(objective: &O, head: O::Head, groups: [Vec<O::Example>; 3], schedule: Schedule) -> O::Head {
    let [training, seen, unseen] = groups;
    fit(objective, head, &training, &[("dev", seen), ("dev on unseen memories", unseen)], schedule)
}

/// Leaves out the examples whose answers the memory does not lead to.
async fn cases<'a>(lexicon: &Lexicon, memory: &'a Snapshot, examples: &[Example]) -> Result<Vec<Case<'a>>, TaskError> {
    let readable = examples.iter().filter(|example| words(&example.question).len() <= MOST_WORDS).collect_vec();
    let mut cases = Vec::new();
    for examples in readable.chunks(CHUNK) {
        let questions = lexicon.read(memory, examples.iter().map(|example| example.question.clone()).collect()).await?;
        cases.par_extend(questions.into_par_iter().zip(examples).filter_map(|(question, example)| {
            let mentions = mentions(memory, &question, Some(Search::Indexed));
            let answers = example.answers.iter().flat_map(|answer| routes::entities(memory, answer)).collect_vec();
            let paths = routes::paths(memory, example, &mentions, &answers);
            let is_usable = example.answers.is_empty() || !paths.is_empty();
            is_usable.then(|| Case { memory, question, answers, paths, mentions, links: Links::default() })
        }));
    }
    if cases.len() < examples.len() {
        tracing::warn!(
            "{} of {} questions are left out: no stored facts lead to their answers",
            examples.len() - cases.len(),
            examples.len()
        );
    }
    Ok(cases)
}
