//! A knowledge memory whose answers change the moment a fact does.
//!
//! [`service`] is what an embedding program uses, and [`api`] is what a client uses. Each module
//! imports only those after it in this list: [`cli`], [`server`], [`service`], [`formats`], [`api`],
//! [`tasks`], [`memory`], [`store`], [`index`], [`encoder`], [`text`].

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
