//! `factmem check`

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::{CliError, show};
use crate::store::{self, Examination, FORMAT};

/// Checks every checksum in a stopped server's data folder, and changes nothing
#[derive(clap::Args)]
pub struct Check {
    /// The folder that holds the memory
    #[arg(long, env = "FACTMEM_DATA", default_value = "factmem-data", value_name = "DIR")]
    data: PathBuf,
}

impl Check {
    pub fn run(self) -> Result<(), CliError> {
        let Examination { contents, damaged_index_files } = store::examine(&self.data)?;
        let mut out = io::stdout().lock();
        writeln!(out, "format {FORMAT}, encoder {}", show::text(&contents.settings()?.encoder.name))?;
        for (name, history) in &contents.namespaces {
            writeln!(out, "{name}: revision {}, commits {}", history.version().revision, history.commits.len())?;
        }
        if damaged_index_files > 0 {
            writeln!(out, "damaged index files: {damaged_index_files}. The server will build them again")?;
        }
        Ok(writeln!(out, "the store is sound")?)
    }
}
