//! `factmem eval`: measures a running server on a file of questions.

mod answers;
mod causes;
mod edits;
mod examinee;
mod rankings;
mod verdicts;

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::{CliError, remote::Remote};
use crate::{formats::read_rows, tasks::metrics::Mean};
use examinee::Examinee;

/// Measures a running server on a file of questions about its memory
#[derive(clap::Subcommand)]
pub enum Eval {
    /// Accuracy, abstention and calibration
    #[command(alias = "qa")]
    Answer {
        #[command(flatten)]
        exam: Exam,
        /// Questions that the heads were trained on, to report apart on answers that none of them has
        #[arg(long, value_name = "FILE")]
        trained_on: Vec<PathBuf>,
    },
    /// Deletes each question's facts and asks, then puts them back and asks again
    Injection(Editing),
    /// Replaces each answer with another of its type, asks, and undoes that
    Update(Editing),
    /// Makes each case's edits, asks about them and through them, and undoes them
    Edits(Editing),
    /// How near the top `search` puts the relevant documents
    Search(Exam),
    /// How well `rerank` orders graded passages, with knowledge and without
    Rerank(Exam),
    /// The FEVER score, label accuracy, and the evidence's precision and recall
    Verify(Exam),
    /// How near the top `match` puts the relevant fact-checks
    Match {
        #[command(flatten)]
        exam: Exam,
        /// Also measures `unchecked_probability`, by deleting each claim's articles and rolling back. Use a copy
        #[arg(long)]
        allow_writes: bool,
    },
    /// The F1 of `causes`, between given events and from the text alone
    Causal(Exam),
}

#[derive(clap::Args)]
pub struct Exam {
    /// JSON Lines, as docs/training.md describes
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Editing {
    /// Confirms that the namespace is a copy. Each edit is undone, unless the run is cut off
    #[arg(long, required = true)]
    allow_writes: bool,
    #[command(flatten)]
    exam: Exam,
}

/// Named measures, in the order in which they were first taken.
#[derive(Default)]
struct Report(Vec<(String, Mean)>);

impl Eval {
    pub async fn run(self) -> Result<(), CliError> {
        let (Self::Answer { exam, .. }
        | Self::Search(exam)
        | Self::Rerank(exam)
        | Self::Verify(exam)
        | Self::Causal(exam)
        | Self::Match { exam, .. }
        | Self::Injection(Editing { exam, .. })
        | Self::Update(Editing { exam, .. })
        | Self::Edits(Editing { exam, .. })) = &self;
        let server = &mut Examinee::connect(&exam.remote).await?;
        let report = match &self {
            Self::Answer { trained_on, .. } => {
                let trained_on = trained_on.iter().map(|file| read_rows(file)).collect::<Result<Vec<_>, _>>()?;
                answers::measure(server, &read_rows(&exam.file)?, &trained_on.concat()).await?
            }
            Self::Search(_) => rankings::search(server, &read_rows(&exam.file)?).await?,
            Self::Rerank(_) => rankings::rerank(server, &read_rows(&exam.file)?).await?,
            Self::Verify(_) => verdicts::measure(server, &read_rows(&exam.file)?).await?,
            Self::Match { allow_writes, .. } => {
                rankings::matches(server, &read_rows(&exam.file)?, *allow_writes).await?
            }
            Self::Causal(_) => causes::measure(server, &read_rows(&exam.file)?).await?,
            Self::Injection(_) => edits::injection(server, &read_rows(&exam.file)?).await?,
            Self::Update(_) => edits::update(server, &read_rows(&exam.file)?).await?,
            Self::Edits(_) => edits::chains(server, &read_rows(&exam.file)?).await?,
        };
        if report.0.is_empty() {
            return Err(CliError::Usage(format!("{} holds no questions that this test can use", exam.file.display())));
        }
        exam.remote.print(&report, |report| {
            report.0.iter().map(|(name, mean)| format!("{:.4}  {name} (of {})", mean.value, mean.count)).collect()
        })
    }
}

impl Report {
    fn add(&mut self, name: &str, value: impl Into<f64>) {
        let known = self.0.iter().position(|(known, _)| known == name);
        let at = known.unwrap_or(self.0.len());
        self.0.extend(known.is_none().then(|| (name.into(), Mean::default())));
        self.0[at].1.add(value);
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, mean)| (name, mean)))
    }
}
