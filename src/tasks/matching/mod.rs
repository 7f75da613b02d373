//! MTM: finds the fact-checks that already cover a claim.
//!
//! The document index puts articles forward, and a small screen keeps the likeliest. In those, a ROUGE-guided layer and
//! a bank of patterns pick the key sentences. The cross-encoder reads these and the headings, and the ranker weighs all.

mod article;
mod patterns;
mod ranker;
mod rouge;
pub mod training;

use std::{iter::zip, ops::Range, sync::Arc};

use burn::prelude::*;
use itertools::Itertools;
use regex::Regex;
use tokio::sync::OnceCell;

use super::{
    HeadsFile, Part, Readers, TaskError,
    feed::{Feed, numbers},
    layers::{Perceptron, softmax},
    search::Found,
};
use crate::{
    encoder::{Encoder, FirstLayer, PairEncoder},
    memory::Documents,
    store::{Document, Metadata},
    text::{opening, spell_out},
};
use article::{Article, SCREEN_FEATURES};
use patterns::PatternBank;
use ranker::Ranker;
use rouge::RougeGuide;

pub const MATCH_HEADS: HeadsFile =
    HeadsFile { task: "match", flag: "--match-weights", shipped: include_bytes!("../../../weights/match.safetensors") };

/// How many articles are screened, how many of those are ranked, and how many of those have their bodies read.
const SCREENED: usize = 64;
const RANKED: usize = 12;
const READ: usize = 5;
/// How many of an article's sentences the ROUGE-guided layer compares with the claim, and how many of those are key.
const PRESELECTED: usize = 4;
const KEY_SENTENCES: usize = 2;
/// Of a claim, a heading or a sentence, the models read so many tokens.
const MOST_TOKENS: usize = 64;

/// All that is trained.
#[derive(Module, Debug)]
struct Heads {
    screen: Perceptron,
    guide: RougeGuide,
    bank: PatternBank,
    ranker: Ranker,
}

impl Heads {
    fn new(encoder: &Encoder) -> Self {
        let (screen, width) = (Perceptron::new(&[SCREEN_FEATURES, 24, 1]), encoder.width());
        Self { screen, guide: RougeGuide::new(width), bank: PatternBank::new(width), ranker: Ranker::new(width) }
    }

    fn load(file: &[u8], encoder: &Encoder) -> Result<Self, TaskError> {
        MATCH_HEADS.load(Self::new(encoder), file, encoder.identity())
    }
}

/// Matches claims over any snapshot's documents.
pub struct Matcher {
    readers: Readers,
    weights: Option<Vec<u8>>,
    /// With the ROUGE-guided layer, ready to run.
    loaded: OnceCell<(Heads, PairEncoder)>,
}

pub struct Match {
    pub document: Arc<Document>,
    pub probability: f32,
    /// Best first.
    pub key_sentences: Vec<Range<usize>>,
}

impl Matcher {
    /// Without `weights`, the shipped heads are used. That they fit the encoder is checked only when they are needed.
    pub fn new(readers: Readers, weights: Option<Vec<u8>>) -> Result<Self, TaskError> {
        weights.iter().try_for_each(|file| Heads::load(file, readers.answerer.encoder()).map(drop))?;
        Ok(Self { readers, weights, loaded: OnceCell::new() })
    }

    /// The `limit` likeliest articles, and the chance that none of them checks the claim.
    pub async fn find(
        &self,
        documents: &Documents,
        post: &str,
        wanted: Metadata,
        limit: usize,
    ) -> Result<(Vec<Match>, f32), TaskError> {
        let (claim, found, articles) = self.put_forward(documents, post, wanted, limit.max(SCREENED)).await?;
        if articles.is_empty() {
            return Ok((Vec::new(), 1.0));
        }
        let (heads, layer) = self.loaded().await?;
        let bank = if self.readers.left_out == Some(Part::PatternBank) { Vec::new() } else { heads.bank.patterns() };
        let mut articles = screened(&heads.screen, articles, limit.max(RANKED));
        articles = self.preselect(&claim, &found, articles).await?;
        let mut rest = articles.split_off(RANKED.min(articles.len()));
        article::compare_sentences(layer, &claim, &mut articles).await?;
        for article in &mut articles {
            let keys = patterns::key_sentences(&bank, &article.sentences);
            article.sentences = keys.into_iter().map(|key| article.sentences[key.sentence].clone()).collect();
        }
        article::read(&self.readers.relevance, &claim, &mut articles).await?;

        let logits = numbers(heads.ranker.forward(&[articles.iter().collect()], &bank, &mut Feed::inference()));
        let mut chances = softmax(&[logits.as_slice(), &[0.0]].concat());
        let least = chances[..logits.len()].iter().copied().fold(1.0, f32::min);
        chances.splice(logits.len().., (1..=rest.len()).map(|place| least / (1 + place).pow(2) as f32 / 10.0));
        articles.append(&mut rest);
        let matches = zip(articles, chances).map(|(Article { document, sentences, .. }, probability)| {
            let key_sentences = sentences.into_iter().take(KEY_SENTENCES).map(|sentence| sentence.span).collect();
            Match { document, probability, key_sentences }
        });
        let matches = matches.sorted_by(|a, b| b.probability.total_cmp(&a.probability)).take(limit).collect_vec();
        let checked: f32 = matches.iter().map(|found| found.probability).sum();
        Ok((matches, (1.0 - checked).max(0.0)))
    }

    /// The claim that a post makes, and the articles that the index finds for it.
    async fn put_forward(
        &self,
        documents: &Documents,
        post: &str,
        wanted: Metadata,
        count: usize,
    ) -> Result<(String, Arc<Found>, Vec<Article>), TaskError> {
        let claim = Some(plain_words(post)).filter(|claim| !claim.trim().is_empty()).unwrap_or_else(|| post.into());
        let found = Arc::new(self.readers.searcher.find(documents, &claim, wanted, count).await?);
        self.readers
            .cores
            .run(move || {
                let articles = Article::all(&claim, &found);
                // No model reads further than this.
                (opening(&claim, 16 * MOST_TOKENS).into(), found, articles)
            })
            .await
    }

    async fn preselect(
        &self,
        claim: &str,
        found: &Arc<Found>,
        mut articles: Vec<Article>,
    ) -> Result<Vec<Article>, TaskError> {
        let (claim, found) = (claim.to_owned(), Arc::clone(found));
        self.readers
            .cores
            .run(move || {
                article::preselect(&claim, &found.overlap, &mut articles);
                articles
            })
            .await
    }

    async fn loaded(&self) -> Result<&(Heads, PairEncoder), TaskError> {
        let load = async || {
            let encoder = self.readers.answerer.encoder().clone();
            let heads = Heads::load(self.weights.as_deref().unwrap_or(MATCH_HEADS.shipped), &encoder)?;
            let drift = (self.readers.left_out != Some(Part::RougeGuidance)).then(|| heads.guide.drift());
            Ok((heads, self.readers.cores.run(move || FirstLayer::of(&encoder)?.serve(drift)).await??))
        };
        self.loaded.get_or_try_init(load).await
    }
}

/// The `count` likeliest, best first.
fn screened(screen: &Perceptron, articles: Vec<Article>, count: usize) -> Vec<Article> {
    let logits =
        numbers(screen.forward(Feed::inference().rows(article::screen_features(&articles.iter().collect_vec()))));
    zip(logits, articles).sorted_by(|(a, _), (b, _)| b.total_cmp(a)).take(count).map(|(_, article)| article).collect()
}

/// A post without its links, and with its hashtags and handles spelt out.
fn plain_words(post: &str) -> String {
    static MARKUP: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        Regex::new(r"https?://\S+|\b[\w.]+\.com/\S+|[#@](\w+)").expect("the pattern is valid")
    });
    MARKUP
        .replace_all(post, |found: &regex::Captures| {
            found.get(1).map_or(String::new(), |tag| format!(" {}", spell_out(tag.as_str())))
        })
        .into()
}
