//! Other libraries' errors, in words.

use std::{error::Error, iter::successors};

/// A network library's own message says only that a request failed. The innermost says why.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
