//! `factmem ask`

use super::{CliError, remote::Remote, show};
use crate::api::AskRequest;

/// Answers a question, and shows the facts behind each answer
#[derive(clap::Args)]
pub struct Ask {
    /// A question, or a sentence with [MASK] in the answer's place
    #[arg(required = true)]
    question: Vec<String>,
    /// The most answers to show
    #[arg(long, default_value_t = 10)]
    limit: u32,
    /// Gives the best guess even where the memory probably does not hold the answer
    #[arg(long)]
    always_answer: bool,
    /// Asks the memory as it was at this revision
    #[arg(long, value_name = "REVISION")]
    at_revision: Option<u64>,
    #[command(flatten)]
    remote: Remote,
}

impl Ask {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { question, limit, always_answer, at_revision, remote } = self;
        let request = AskRequest {
            namespace: remote.namespace.clone(),
            question: question.join(" "),
            limit,
            always_answer,
            at_revision,
        };
        remote.print(remote.connect().await?.query.ask(request).await?.get_ref(), show::answers)
    }
}
