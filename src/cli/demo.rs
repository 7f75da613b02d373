//! `factmem demo`

use std::{
    fs,
    io::{self, IsTerminal},
};

use clap::Parser;
use tokio::sync::oneshot;

use super::{CliError, Command, DEFAULT_ADDRESS, serve};
use crate::{
    server::{Listener, Security, Server, ServerError},
    service::{Keys, ModelOptions, Services},
};

const DEFAULT_HTTP_ADDRESS: &str = "127.0.0.1:8080";
const SAMPLE: &str = include_str!("../../examples/sample.csv");
const QUESTION: &str = "Who leads the team that owns checkout-api?";
const STEPS: [&[&str]; 4] = [
    &["ask", QUESTION],
    &["replace", "checkout-api", "owned_by", "Team Lantern"],
    &["ask", QUESTION],
    &["ask", "When was Team Lantern founded?"],
];

/// Serves a small sample memory, and shows an answer change with a fact
#[derive(clap::Args)]
pub struct Demo {
    /// The address to listen on [default: 127.0.0.1:50051, or a free port if that one is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The address of the console [default: 127.0.0.1:8080, or a free port if that one is taken]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    #[command(flatten)]
    models: ModelOptions,
}

impl Demo {
    pub async fn run(self) -> Result<(), CliError> {
        let folder = tempfile::tempdir()?;
        let sample = folder.path().join("sample.csv");
        fs::write(&sample, SAMPLE)?;
        let grpc = listen(self.listen.as_deref(), DEFAULT_ADDRESS, "--listen").await?;
        let http = listen(self.http.as_deref(), DEFAULT_HTTP_ADDRESS, "--http").await?;
        let server = Server::new(Services::open(&folder.path().join("data"), &self.models).await?, Keys::default())?;
        let (address, console, signal) = (grpc.address().to_string(), http.url(), serve::stop_signal()?);
        let (stop, stopped) = oneshot::channel::<()>();
        let server = tokio::spawn(server.serve(grpc, Some(http), stopped));

        println!("$ factmem import examples/sample.csv");
        run(&["import", &sample.to_string_lossy()], &address).await?;
        for step in STEPS {
            let quoted =
                step.iter().map(|word| if word.contains(' ') { format!(" {word:?}") } else { format!(" {word}") });
            println!("\n$ factmem{}", quoted.collect::<String>());
            run(step, &address).await?;
        }
        let request = r#"{"question": "What depends on ledger-db?"}"#;
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
        let when =
            if is_attended { "While the demo is serving" } else { "In a terminal the demo would go on serving. There" };
        println!("\n{when}, open the console at {console}, or try:");
        println!("  curl -d '{request}' {console}/factmem.v1.QueryService/Ask");
        println!("  grpcurl -plaintext -d '{request}' {address} factmem.v1.QueryService/Ask");
        if is_attended {
            println!("\nServing on {address}. Ctrl-C stops it, and discards the sample memory.");
            signal.await;
        }
        drop(stop);
        Ok(server.await.map_err(io::Error::other)??)
    }
}

async fn listen(given: Option<&str>, usual: &str, flag: &'static str) -> Result<Listener, ServerError> {
    let open = Security::default();
    match open.listen(given.unwrap_or(usual), flag).await {
        Err(_) if given.is_none() => open.listen("127.0.0.1:0", flag).await,
        bound => bound,
    }
}

/// Runs a client command against the demo's server.
async fn run(words: &[&str], address: &str) -> Result<(), CliError> {
    let words = ["factmem"].iter().chain(words).copied().chain(["--server", address, "--namespace", "default"]);
    Box::pin(Command::parse_from(words).run()).await
}
