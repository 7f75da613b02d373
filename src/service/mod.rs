//! One function for each call, with its validation and limits. Transports and embedding programs
//! both use these.

mod admission;
mod catalog;
mod causes;
mod checking;
mod documents;
mod error;
mod history;
mod import;
mod memory;
mod query;
mod replies;
mod requests;
mod retrieval;
mod watch;

pub use admission::MOST_CALLS;
pub use error::{Invalid, ServiceError};
pub use memory::MemoryService;
pub use query::{Models, QueryService};
