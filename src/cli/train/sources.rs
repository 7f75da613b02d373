//! Reads the memories and examples that a training run is given.

use std::{
    fs,
    iter::zip,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use indicatif::ProgressBar;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use crate::{
    api::ImportRequest,
    cli::CliError,
    encoder::Encoder,
    formats::{ReadOptions, Reader, read_rows, read_text},
    memory::Snapshot,
    service::MemoryService,
    tasks::{
        Course,
        answer::training::{Example, from_facts, from_text},
    },
};

#[derive(clap::Args)]
pub struct Inputs {
    /// Folders, each a memory of its own: `kb.*`, `facts.*` or `corpus*`, with any of `train*.jsonl`, `dev*.jsonl`, `*.txt` and `*.md`
    #[arg(value_name = "FOLDER", required_unless_present = "facts")]
    folders: Vec<PathBuf>,
    /// The files of a memory, in any format that `import` reads
    #[arg(long, value_name = "FILE", num_args = 1..)]
    facts: Vec<PathBuf>,
    /// Examples over --facts: JSON Lines, as docs/training.md describes
    #[arg(long, visible_alias = "examples", value_name = "FILE", num_args = 1.., requires = "facts")]
    questions: Vec<PathBuf>,
    /// For `answer`: text that states some of --facts in its own words
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "facts")]
    text: Vec<PathBuf>,
    /// A folder in which the embedded memories are kept for the next run
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

/// The files of one [`Course`].
#[derive(Default)]
struct Sources {
    facts: Vec<PathBuf>,
    train: Vec<PathBuf>,
    dev: Vec<PathBuf>,
    text: Vec<PathBuf>,
}

impl Inputs {
    pub async fn courses<E: DeserializeOwned>(&self, encoder: &Encoder) -> Result<Vec<Course<E>>, CliError> {
        let scratch = tempfile::tempdir()?;
        let service = MemoryService::open(self.cache.as_deref().unwrap_or(scratch.path()), encoder.clone())?;
        tracing::info!("embedding the memories");
        let examples = |files: &[PathBuf]| files.iter().map(|file| read_rows(file)).flatten_ok().try_collect();
        let mut courses = Vec::new();
        for sources in self.sources()? {
            let (train, dev) = (examples(&sources.train), examples(&sources.dev));
            courses.push(Course {
                train: train.map_err(CliError::Format)?,
                dev: dev?,
                memory: sources.memory(&service).await?,
            });
        }
        // Without its graphs a memory is searched exactly, which is slow and gives other candidates.
        while courses.iter().any(|course| course.memory.lacks_graphs()) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(courses)
    }

    /// As [`Self::courses`], with questions made from the texts, or where there are no others, from the facts.
    pub async fn questions(&self, encoder: &Encoder, seed: u64) -> Result<Vec<Course<Example>>, CliError> {
        let mut courses = self.courses(encoder).await?;
        for (Course { memory, train, .. }, sources) in zip(&mut courses, self.sources()?) {
            for file in &sources.text {
                train.extend(from_text(memory, &read_text(file)?));
            }
            if sources.train.is_empty() && sources.dev.is_empty() {
                train.extend(from_facts(memory, seed));
            }
        }
        Ok(courses)
    }

    fn sources(&self) -> Result<Vec<Sources>, CliError> {
        let Self { facts, questions, text, .. } = self;
        let flagged = Sources { facts: facts.clone(), train: questions.clone(), dev: Vec::new(), text: text.clone() };
        self.folders
            .iter()
            .map(|folder| Sources::in_folder(folder))
            .chain((!facts.is_empty()).then_some(Ok(flagged)))
            .collect()
    }
}

impl Sources {
    fn in_folder(folder: &Path) -> Result<Self, CliError> {
        let files =
            fs::read_dir(folder).and_then(|files| files.map_ok(|file| file.path()).collect::<Result<Vec<_>, _>>());
        let mut sources = Self::default();
        for path in files.map_err(CliError::in_file(folder))?.into_iter().sorted() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let kind = match name.trim_end_matches(".gz") {
                name if ["kb.", "facts.", "corpus"].iter().any(|start| name.starts_with(start)) => &mut sources.facts,
                name if name.starts_with("train") && name.ends_with(".jsonl") => &mut sources.train,
                name if name.starts_with("dev") && name.ends_with(".jsonl") => &mut sources.dev,
                name if name.ends_with(".txt") || name.ends_with(".md") => &mut sources.text,
                _ => continue,
            };
            kind.push(path);
        }
        if sources.facts.is_empty() {
            return Err(CliError::Usage(format!(
                "{} holds no memory. Name its file kb.*, facts.* or corpus*",
                folder.display()
            )));
        }
        Ok(sources)
    }

    async fn memory(&self, service: &MemoryService) -> Result<Arc<Snapshot>, CliError> {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for file in &self.facts {
            hasher.update(&fs::read(file).map_err(CliError::in_file(file))?);
        }
        // Named by content, so that the cache cannot go stale.
        let namespace = format!("{:016x}", hasher.digest());
        if service.snapshot(&namespace, None).await?.revision() == 0 {
            let (mut records, options) = (Vec::new(), ReadOptions::default());
            let defaults =
                Reader::read(&self.facts, &options, &ProgressBar::hidden(), &mut |_, record| records.push(record))?;
            let request = ImportRequest { namespace: namespace.clone(), records, defaults, ..ImportRequest::default() };
            service.import(tokio_stream::once(Ok(request))).await?;
        }
        Ok(service.snapshot(&namespace, None).await?)
    }
}
