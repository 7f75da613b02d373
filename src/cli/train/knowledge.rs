//! The flags that say what new causal sentences are made from.

use std::path::PathBuf;

use foldhash::HashMap;
use indicatif::ProgressBar;

use crate::{
    api::record::Kind,
    cli::CliError,
    encoder::{DEFAULT_MASKED_MODEL, Encoder, MaskedModel},
    formats::{ReadOptions, Reader, read_verbnet, read_wordnet},
    tasks::causal::{
        CAUSES,
        augment::{Author, Knowledge},
    },
    text::fold_relation,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Augmentation")]
pub struct Sources {
    /// WordNet's database files, as Debian's wordnet-base installs them
    #[arg(long, env = "FACTMEM_WORDNET", default_value = "/usr/share/wordnet", value_name = "DIR")]
    wordnet: PathBuf,
    /// Classes of verbs: JSON Lines, each with a list of `members`
    #[arg(long, value_name = "FILE")]
    verbnet: Option<PathBuf>,
    /// Anything that `import` reads. Its `causes` facts, and the events around its documents' connectives, are known pairs. It may be repeated
    #[arg(long, value_name = "FILE")]
    knowledge: Vec<PathBuf>,
    /// A BERT masked language model, by its name on Hugging Face or its folder
    #[arg(long, default_value = DEFAULT_MASKED_MODEL, value_name = "MODEL")]
    masked_model: String,
    /// How many new pairs of events are tried for each labelled one
    #[arg(long, default_value_t = 2, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..))]
    variants: u8,
}

impl Sources {
    pub async fn author(&self, encoder: &Encoder, seed: u64) -> Result<Author, CliError> {
        let knowledge = self.read()?;
        let model = MaskedModel::load(&self.masked_model, "--masked-model", encoder).await?;
        Ok(Author { encoder: encoder.clone(), model, knowledge, variants: self.variants.into(), seed })
    }

    fn read(&self) -> Result<Knowledge, CliError> {
        if !self.wordnet.is_dir() {
            return Err(CliError::Usage(format!(
                "WordNet is not in {}. Install it (apt install wordnet-base), or pass its folder with --wordnet. \
                 `train causal --augment none` needs none",
                self.wordnet.display()
            )));
        }
        let (mut knowledge, mut names, mut facts) = (Knowledge::default(), HashMap::default(), Vec::new());
        read_wordnet(&self.wordnet, &mut knowledge.thesaurus)?;
        self.verbnet.iter().try_for_each(|file| read_verbnet(file, &mut knowledge.thesaurus))?;
        Reader::read(&self.knowledge, &ReadOptions::default(), &ProgressBar::hidden(), &mut |_, record| match record
            .kind
        {
            Some(Kind::Document(document)) => knowledge.add_text(&document.text),
            Some(Kind::Fact(fact)) if fold_relation(&fact.relation) == CAUSES => {
                facts.push([fact.subject, fact.object])
            }
            Some(Kind::Entity(entity)) if !entity.name.is_empty() => drop(names.insert(entity.id, entity.name)),
            _ => {}
        })?;
        for ends in &facts {
            let [cause, effect] = ends.each_ref().map(|id| names.get(id).unwrap_or(id));
            knowledge.add_fact(cause, effect);
        }
        Ok(knowledge)
    }
}
