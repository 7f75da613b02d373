//! The command line. Online commands use the gRPC client, and offline ones open the library.

mod admin;
mod ask;
mod bench;
mod causes;
mod check;
mod cluster;
mod demo;
mod documents;
mod entity;
mod error;
mod eval;
mod examine;
mod export;
mod facts;
mod history;
mod import;
mod logging;
mod mcp;
mod new_file;
mod remote;
mod restore;
mod search;
mod serve;
mod setup;
mod train;
mod write;

use std::{io, process::ExitCode};

use clap::Parser;

use crate::api::show;
use error::CliError;
use logging::Logging;

const DEFAULT_ADDRESS: &str = "127.0.0.1:50051";

/// A knowledge memory whose answers change the moment a fact does
#[derive(Parser)]
#[command(version)]
enum Command {
    Demo(demo::Demo),
    Serve(serve::Serve),
    Mcp(mcp::Mcp),
    Import(import::Import),
    Export(export::Export),
    Ask(ask::Ask),
    Search(search::Search),
    Rerank(search::Rerank),
    Verify(check::Verify),
    Match(check::Match),
    Causes(causes::Causes),
    Facts(facts::Facts),
    Document(documents::Document),
    Documents(documents::Documents),
    Put(write::Put),
    Replace(write::Replace),
    Delete(write::Delete),
    Relation(write::SetRelation),
    Entity(entity::Entity),
    Entities(entity::Entities),
    Merge(write::Merge),
    History(history::History),
    Watch(history::Watch),
    Rollback(history::Rollback),
    Compact(history::Compact),
    Purge(history::Purge),
    Namespaces(admin::Namespaces),
    DropNamespace(admin::DropNamespace),
    Backup(admin::Backup),
    Restore(restore::Restore),
    Check(examine::Check),
    LoadHeads(admin::LoadHeads),
    Info(setup::Info),
    #[command(subcommand)]
    Models(setup::Models),
    Completions(setup::Completions),
    Bench(bench::Bench),
    Augment(train::Augment),
    #[command(subcommand)]
    Train(train::Train),
    #[command(subcommand)]
    Eval(eval::Eval),
}

impl Command {
    async fn run(self) -> Result<(), CliError> {
        match self {
            Self::Demo(command) => command.run().await,
            Self::Serve(command) => command.run().await,
            Self::Mcp(command) => command.run().await,
            Self::Info(command) => command.run().await,
            Self::Models(command) => command.run().await,
            Self::Completions(command) => command.run(),
            Self::Import(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Ask(command) => command.run().await,
            Self::Search(command) => command.run().await,
            Self::Rerank(command) => command.run().await,
            Self::Document(command) => command.run().await,
            Self::Documents(command) => command.run().await,
            Self::Verify(command) => command.run().await,
            Self::Match(command) => command.run().await,
            Self::Causes(command) => command.run().await,
            Self::Bench(command) => command.run().await,
            Self::Augment(command) => command.run().await,
            Self::Facts(command) => command.run().await,
            Self::Put(command) => command.run().await,
            Self::Replace(command) => command.run().await,
            Self::Delete(command) => command.run().await,
            Self::Relation(command) => command.run().await,
            Self::Entity(command) => command.run().await,
            Self::Entities(command) => command.run().await,
            Self::Merge(command) => command.run().await,
            Self::History(command) => command.run().await,
            Self::Watch(command) => command.run().await,
            Self::Rollback(command) => command.run().await,
            Self::Compact(command) => command.run().await,
            Self::Purge(command) => command.run().await,
            Self::Namespaces(command) => command.run().await,
            Self::DropNamespace(command) => command.run().await,
            Self::Backup(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Check(command) => command.run(),
            Self::LoadHeads(command) => command.run().await,
            Self::Train(command) => command.run().await,
            Self::Eval(command) => command.run().await,
        }
    }
}

/// Runs the command that the process was given.
pub async fn main() -> ExitCode {
    let command = Command::parse();
    match &command {
        Command::Serve(serve::Serve { logging, .. }) | Command::Mcp(mcp::Mcp { logging, .. }) => {
            logging.start_discreetly()
        }
        _ => Logging::default().start(),
    }
    match command.run().await {
        // A reader such as `head` has seen enough.
        Err(CliError::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}
