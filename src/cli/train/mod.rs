//! `factmem train`

use std::{
    convert::Infallible,
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::ProgressBar;
use itertools::Itertools;

use super::{CliError, new_file::NewFile, serve::read_weights};
use crate::{
    api::ImportRequest,
    encoder::{DEFAULT_ENCODER, Encoder, EncoderOptions},
    formats::{Input, ReadOptions, Reader, read_rows},
    service::MemoryService,
    tasks::answer::training::{self, Course, Example, Plan},
};

/// Trains a task's heads
#[derive(clap::Subcommand)]
pub enum Train {
    Answer(TrainAnswer),
}

/// Trains the heads behind `ask`, from questions, from text, or from facts alone
#[derive(clap::Args)]
pub struct TrainAnswer {
    /// Folders, each a memory of its own: `kb.*` or `facts.*`, with any of `train*.jsonl`, `dev*.jsonl`, `*.txt` and `*.md`
    #[arg(value_name = "FOLDER", required_unless_present = "facts")]
    folders: Vec<PathBuf>,
    /// The files of a memory, in any format that `import` reads
    #[arg(long, value_name = "FILE", num_args = 1..)]
    facts: Vec<PathBuf>,
    /// Questions about --facts: JSON Lines of {"question": ..., "answers": [...]}
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "facts")]
    questions: Vec<PathBuf>,
    /// Text that states some of --facts in its own words
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "facts")]
    text: Vec<PathBuf>,
    /// Where the heads are written
    #[arg(long, value_name = "FILE", default_value = "answer.safetensors")]
    out: PathBuf,
    /// The heads to adapt [default: the shipped ones, or random ones for another encoder]
    #[arg(long, value_name = "FILE", conflicts_with = "from_scratch")]
    weights: Option<PathBuf>,
    /// Starts from random heads
    #[arg(long)]
    from_scratch: bool,
    /// Passes over the examples
    #[arg(long, default_value_t = 4)]
    epochs: usize,
    /// The highest learning rate [default: 0.003 from random heads, else 0.0003]
    #[arg(long)]
    learning_rate: Option<f64>,
    /// The same inputs and seed give the same heads
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A folder in which the embedded memories are kept for the next run
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    encoder: EncoderOptions,
}

/// The files of one [`Course`].
#[derive(Default)]
struct Sources {
    facts: Vec<PathBuf>,
    train: Vec<PathBuf>,
    dev: Vec<PathBuf>,
    text: Vec<PathBuf>,
}

impl Train {
    pub async fn run(self) -> Result<(), CliError> {
        let Self::Answer(options) = self;
        // Made first, so that a wrong path does not waste a long run.
        let mut out = NewFile::create(&options.out)?;
        out.file.write_all(&options.train().await?)?;
        out.keep()?;
        println!("Wrote {0}. Use it with `factmem serve --weights {0}`.", options.out.display());
        Ok(())
    }
}

impl TrainAnswer {
    async fn train(&self) -> Result<Vec<u8>, CliError> {
        let adapts = self.weights.is_some() || !self.from_scratch && self.encoder.model == DEFAULT_ENCODER;
        let plan = Plan {
            start: adapts.then(|| read_weights(self.weights.as_deref())).transpose()?,
            epochs: self.epochs,
            learning_rate: self.learning_rate.unwrap_or(if adapts { 0.0003 } else { 0.003 }),
            seed: self.seed,
        };
        let mut sources: Vec<Sources> = self.folders.iter().map(|folder| Sources::in_folder(folder)).try_collect()?;
        if !self.facts.is_empty() {
            sources.push(Sources {
                facts: self.facts.clone(),
                train: self.questions.clone(),
                dev: Vec::new(),
                text: self.text.clone(),
            });
        }

        let encoder = Encoder::load(&self.encoder).await?;
        let scratch = tempfile::tempdir()?;
        let memory = MemoryService::open(self.cache.as_deref().unwrap_or(scratch.path()), encoder.clone())?;
        tracing::info!("embedding the memories");
        let mut courses = Vec::new();
        for sources in sources {
            courses.push(sources.read(&memory, self.seed).await?);
        }
        // Without its graphs a memory is searched exactly, which is slow and gives other candidates.
        while courses.iter().any(|course| course.memory.entities.vectors().is_building()) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(training::train(&encoder, &courses, &plan).await?)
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
                name if name.starts_with("kb.") || name.starts_with("facts.") => &mut sources.facts,
                name if name.starts_with("train") && name.ends_with(".jsonl") => &mut sources.train,
                name if name.starts_with("dev") && name.ends_with(".jsonl") => &mut sources.dev,
                name if name.ends_with(".txt") || name.ends_with(".md") => &mut sources.text,
                _ => continue,
            };
            kind.push(path);
        }
        if sources.facts.is_empty() {
            return Err(CliError::Usage(format!(
                "{} holds no memory. Name its file kb.* or facts.*",
                folder.display()
            )));
        }
        Ok(sources)
    }

    async fn read(&self, service: &MemoryService, seed: u64) -> Result<Course, CliError> {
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
            service.import(tokio_stream::once(Ok::<_, Infallible>(request))).await?;
        }
        let memory = service.snapshot(&namespace, None).await?;

        let questions = |files: &[PathBuf]| {
            files.iter().map(|file| read_rows(file)).flatten_ok().collect::<Result<Vec<Example>, _>>()
        };
        let (mut train, dev) = (questions(&self.train)?, questions(&self.dev)?);
        for file in &self.text {
            let mut text = String::new();
            Input::open(file, &ProgressBar::hidden())?
                .text()
                .1
                .read_to_string(&mut text)
                .map_err(CliError::in_file(file))?;
            train.extend(training::from_text(&memory, &text));
        }
        if self.train.is_empty() && self.dev.is_empty() {
            train.extend(training::from_facts(&memory, seed));
        }
        Ok(Course { memory, train, dev })
    }
}
