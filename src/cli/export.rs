//! `factmem export`

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use flate2::{Compression, write::GzEncoder};

use super::{CliError, new_file::NewFile, remote::Remote};
use crate::{
    api::ExportRequest,
    formats::{Format, writer},
};

/// Writes out everything that a namespace holds now
#[derive(clap::Args)]
pub struct Export {
    /// Gzipped if its name ends in .gz [default: standard output]
    file: Option<PathBuf>,
    /// [default: by the file's name, else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    remote: Remote,
}

impl Export {
    pub async fn run(self) -> Result<(), CliError> {
        let Some(path) = self.file.as_ref().filter(|path| path.as_os_str() != "-") else {
            return self.write(io::stdout()).await;
        };
        let out = NewFile::create(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut zipped = GzEncoder::new(&out.file, Compression::fast());
            self.write(&mut zipped).await?;
            zipped.finish()?;
        } else {
            self.write(&out.file).await?;
        }
        out.keep()
    }

    async fn write(&self, out: impl Write) -> Result<(), CliError> {
        let format = self.format.or_else(|| Format::of(self.file.as_ref()?)).unwrap_or(Format::Jsonl);
        let request = ExportRequest { namespace: self.remote.namespace.clone() };
        let mut messages = self.remote.connect().await?.memory.export(request).await?.into_inner();
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let mut writer = writer(format, &mut out)?;
        while let Some(message) = messages.message().await? {
            message.records.into_iter().try_for_each(|record| writer.write(record))?;
        }
        writer.finish()?;
        Ok(out.flush()?)
    }
}
