//! A knowledge memory whose answers change the moment a fact does.
//!
//! # As a client
//!
//! [`api::Client`] calls a running server. [`api::ClientOptions`] adds a key and certificates.
//!
//! ```no_run
//! use factmem::api::{AskRequest, Client, Fact, Operation, WriteRequest};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut client = Client::connect("127.0.0.1:50051").await?;
//! let operations = vec![Operation::put(Fact::new("Velmora", "capital", "Tarn"))];
//! client.memory.write(WriteRequest { operations, ..Default::default() }).await?;
//!
//! let question = "What is the capital of Velmora?".into();
//! let reply = client.query.ask(AskRequest { question, ..Default::default() }).await?.into_inner();
//! println!("{:?}", reply.answers);
//! # Ok(())
//! # }
//! ```
//!
//! # Embedded
//!
//! [`service::Services`] holds a data folder in your own process, with no server. It takes the same messages.
//!
//! ```
//! use factmem::{
//!     api::{AskRequest, Fact, Operation, WriteRequest},
//!     service::{ModelOptions, Services},
//! };
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let Services { memory, query } = Services::open(folder.path(), &ModelOptions::default()).await?;
//! let write = |operation| memory.write(WriteRequest { operations: vec![operation], ..Default::default() });
//! let ask = || query.ask(AskRequest { question: "What is the capital of Velmora?".into(), ..Default::default() });
//!
//! write(Operation::put(Fact::new("Velmora", "capital", "Tarn"))).await?;
//! assert_eq!(ask().await?.answers[0].facts[0].object, "Tarn");
//!
//! write(Operation::replace("Velmora", "capital", ["Oskel"])).await?;
//! assert_eq!(ask().await?.answers[0].facts[0].object, "Oskel");
//! # Ok(())
//! # }
//! ```
//!
//! # Layout
//!
//! Each module imports only those after it in this list: [`cli`], [`server`], [`service`], [`formats`],
//! [`api`], [`tasks`], [`memory`], [`store`], [`index`], [`encoder`], [`text`].

pub mod api;
pub mod cli;
pub mod encoder;
pub mod formats;
pub mod index;
pub mod memory;
pub mod server;
pub mod service;
pub mod store;
pub mod tasks;
pub mod text;
