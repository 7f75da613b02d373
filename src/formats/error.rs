//! Why a file could not be read, and where.

use std::{fmt, sync::Arc};

/// A file or sheet, and a line or row in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub source: Arc<str>,
    /// From 1. 0 means the whole source.
    pub line: u64,
}

impl Place {
    pub fn at(&self, line: u64) -> Self {
        Self { source: Arc::clone(&self.source), line }
    }

    pub fn fault(&self, problem: impl fmt::Display) -> FormatError {
        FormatError { place: self.clone(), problem: problem.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.source),
            line => write!(f, "{}, line {line}", self.source),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct FormatError {
    pub place: Place,
    pub problem: String,
}
