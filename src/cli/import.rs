//! `factmem import`

use std::{convert::identity, fs, mem::take, path::PathBuf, time::Duration};

use clap::builder::NonEmptyStringValueParser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::Status;

use super::{CliError, remote::Remote, show};
use crate::{
    api::{FULL_MESSAGE_BYTES, ImportRequest, at_fault, in_messages},
    formats::{FormatError, Place, ReadOptions, Reader},
};

/// Loads files as one revision: all of them, or nothing
#[derive(clap::Args)]
pub struct Import {
    /// JSON Lines, CSV, TSV, Excel, N-Triples, Turtle, text or Markdown, gzipped or not, or a folder of the last two. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Applies only what changed since the last import under this name, removals included
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    sync: Option<String>,
    /// Swaps these files in for all that the namespace holds
    #[arg(long, conflicts_with = "sync")]
    replace: bool,
    /// Lets --sync or --replace go ahead with no records
    #[arg(long)]
    allow_empty: bool,
    /// Reports what would change, and changes nothing
    #[arg(long)]
    dry_run: bool,
    /// Fails unless the namespace is at this revision
    #[arg(long, value_name = "REVISION")]
    expected_revision: Option<u64>,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    remote: Remote,
}

impl Import {
    pub async fn run(self) -> Result<(), CliError> {
        let Self { files, sync, replace: replace_all, allow_empty, dry_run, expected_revision, options, remote } = self;
        let (namespace, sync_source) = (remote.namespace.clone(), sync.unwrap_or_default());
        let first = ImportRequest {
            namespace,
            sync_source,
            replace_all,
            allow_empty,
            dry_run,
            expected_revision,
            ..ImportRequest::default()
        };
        let mut client = remote.connect().await?;
        let progress =
            progress_bar(files.iter().filter_map(|file| fs::metadata(file).ok()).map(|file| file.len()).sum());

        // The server applies a stream that ends, so this one ends only at an explicit `None`.
        let (sender, receiver) = mpsc::channel(4);
        let messages = ReceiverStream::new(receiver).chain(tokio_stream::pending()).map_while(identity);
        let call = tokio::spawn(async move { client.memory.import(messages).await });
        let places = tokio::task::block_in_place(|| send(&files, &options, first, &progress, &sender))?;
        progress.set_message("embedding and storing");
        let reply = call.await.map_err(std::io::Error::other)?.map_err(|status| blame(&status, &places))?;
        drop(progress);
        let note = dry_run.then(|| "That was a dry run: nothing changed.".into());
        remote.print(reply.get_ref(), |reply| {
            show::changes(reply.revision, reply.changes).into_iter().chain(note).collect()
        })
    }
}

/// Returns where each record came from.
fn send(
    files: &[PathBuf],
    options: &ReadOptions,
    mut message: ImportRequest,
    progress: &ProgressBar,
    sender: &mpsc::Sender<Option<ImportRequest>>,
) -> Result<Vec<Place>, FormatError> {
    // A call that has failed takes no more, and says why itself.
    let send = |message| drop(sender.blocking_send(message));
    // At once, so that a swap counts the writes made while the files are read.
    send(Some(take(&mut message)));
    let (mut places, mut bytes) = (Vec::new(), 0);
    let defaults = Reader::read(files, options, progress, &mut |place, record| {
        places.push(place.clone());
        bytes += record.encoded_len();
        message.records.push(record);
        if bytes >= FULL_MESSAGE_BYTES {
            bytes = 0;
            send(Some(take(&mut message)));
        }
    })?;
    send(Some(message));
    in_messages(defaults.into_iter())
        .for_each(|defaults| send(Some(ImportRequest { defaults, ..ImportRequest::default() })));
    send(None);
    Ok(places)
}

/// Names the lines of the records that the server refused.
fn blame(status: &Status, places: &[Place]) -> CliError {
    let lines = at_fault(status).filter_map(|index| places.get(index)).dedup().join(" and ");
    if status.message().starts_with("records[") {
        CliError::Refused(format!("{lines}: {}", show::refusal(status)))
    } else {
        status.clone().into()
    }
}

fn progress_bar(bytes: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {msg} {wide_bar} {bytes} {elapsed}").expect("the template is valid");
    let progress =
        ProgressBar::new(bytes).with_style(style).with_message("reading").with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(200));
    progress
}
