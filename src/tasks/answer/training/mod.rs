//! Trains the three heads in turn: the linker, then the reader and tail attention on its links.

mod distant;
mod objectives;
mod routes;

use burn::prelude::Device;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use distant::{from_facts, from_text};

use super::{
    Heads,
    inquiry::Links,
    mentions::{Mention, mentions},
    question::{Lexicon, MOST_WORDS, Question},
};
use crate::{
    encoder::Encoder,
    index::Reach,
    memory::Snapshot,
    store::EntityId,
    tasks::{
        TaskError,
        training::{Course, Groups, Plan, Schedule},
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
pub async fn train(encoder: &Encoder, courses: &[Course<Example>], plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let (lexicon, schedule) = (Lexicon::new(encoder.clone()), plan.schedule);
    let mut groups = Groups::read(courses, async |memory, examples| cases(&lexicon, memory, examples).await).await?;
    if groups.training.iter().all(|case| case.paths.is_empty()) {
        return Err(TaskError::NoExamples("questions whose answers are in the memory, or text that states its facts"));
    }
    tracing::info!("training on {} questions", groups.training.len());

    Device::flex().seed(schedule.seed);
    let heads = plan.start.as_ref().map_or_else(|| Ok(Heads::new(encoder)), |file| Heads::load(file, encoder))?;
    // These two heads are small, and soon learn all that they can.
    let brief = Schedule { epochs: schedule.epochs.div_ceil(2), ..schedule };
    let linker = groups.map(Linking::examples).fit(&Linking::default(), heads.linker, brief);
    groups.iter_mut().collect_vec().into_par_iter().for_each(|case| {
        case.links = Links::new(&linker, &case.question, std::mem::take(&mut case.mentions));
    });
    let tails = groups.map(Attending::examples).fit(&Attending, heads.tails, brief);
    let reader = groups.map(Reading::examples).fit(&Reading::default(), heads.reader, schedule);
    weights::save(&Heads { linker, reader, tails }, encoder.identity(), None)
}

/// Leaves out the examples whose answers the memory does not lead to.
async fn cases<'a>(lexicon: &Lexicon, memory: &'a Snapshot, examples: &[Example]) -> Result<Vec<Case<'a>>, TaskError> {
    let readable = examples.iter().filter(|example| words(&example.question).len() <= MOST_WORDS).collect_vec();
    let mut cases = Vec::new();
    for examples in readable.chunks(CHUNK) {
        let questions = lexicon.read(memory, examples.iter().map(|example| example.question.clone()).collect()).await?;
        cases.par_extend(questions.into_par_iter().zip(examples).filter_map(|(question, example)| {
            let mentions = mentions(memory, &question, Some(Reach::default()));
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
