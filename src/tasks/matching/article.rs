//! An article that was put forward for a claim, and what each stage learns of it.

use std::{iter::zip, ops::Range, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;

use super::{MOST_TOKENS, PRESELECTED, READ, rouge::Bigrams};
use crate::{
    encoder::{Pair, PairEncoder},
    index::Vector,
    store::Document,
    tasks::{
        Relevance, TaskError,
        feed::{best, flag, joined, magnitude},
        search::{Found, Overlap},
    },
    text::{opening, words},
};

const OWN_FEATURES: usize = 14;
/// The first so many are also given less the best among the rivals.
const COMPARED: usize = 5;
pub const SCREEN_FEATURES: usize = OWN_FEATURES + COMPARED + 1;

#[derive(Clone)]
pub struct Article {
    pub document: Arc<Document>,
    features: [f32; OWN_FEATURES],
    /// The cross-encoder's logit for its title and claim.
    pub heading: f32,
    /// Those with most of the claim's words.
    pub sentences: Vec<Sentence>,
}

#[derive(Clone)]
pub struct Sentence {
    pub span: Range<usize>,
    pub overlap: f32,
    /// ROUGE-2 precision and recall against the claim.
    pub rouge: [f32; 2],
    /// The cosine of its states to the claim's, in the ROUGE-guided layer.
    pub likeness: f32,
    /// Its states less the claim's: what it says besides. Blank unless the body is read.
    pub residual: Vector,
    /// The cross-encoder's logit.
    pub logit: Option<f32>,
}

impl Article {
    pub fn all(claim: &str, found: &Found) -> Vec<Self> {
        let (bigrams, claim_words) = (Bigrams::new(claim), words(claim));
        let numbers =
            claim_words.iter().filter(|word| word.key.contains(char::is_numeric)).map(|word| &word.key).collect_vec();
        let articles = found.hits.iter().map(|hit| {
            let (heading, keywords) = (heading(&hit.document), hit.keywords * found.highest);
            let reviewed = opening(hit.document.claim().unwrap_or(&hit.document.title), 1024);
            let [precision, recall] = bigrams.rouge(reviewed);
            let own_numbers =
                words(&heading).into_iter().filter(|word| word.key.contains(char::is_numeric)).collect_vec();
            let shared_numbers = own_numbers.iter().filter(|word| numbers.contains(&&word.key)).count();
            let features = [
                keywords.ln_1p(),
                5.0 * hit.cosine,
                3.0 * found.overlap.share(&heading),
                3.0 * Overlap::unweighted(reviewed).share(claim),
                3.0 * precision,
                3.0 * recall,
                3.0 * keywords / found.overlap.total(),
                (found.overlap.share(&heading) * found.overlap.total()).ln_1p(),
                3.0 * Overlap::unweighted(&hit.document.title).share(claim),
                magnitude(shared_numbers),
                magnitude(own_numbers.len() - shared_numbers),
                magnitude(claim_words.len()),
                magnitude(reviewed.len()) / 2.0,
                flag(hit.document.text.len() > 1000),
            ];
            Self { document: Arc::clone(&hit.document), features, heading: 0.0, sentences: Vec::new() }
        });
        articles.collect()
    }

    pub fn text(&self, sentence: &Sentence) -> &str {
        &self.document.text[sentence.span.clone()]
    }

    /// Whether its text says more than the claim that it reviews.
    fn has_body(&self) -> bool {
        self.document.claim() != Some(self.document.text.trim())
    }
}

/// The claim that it reviews, and its title. With neither, the start of its text.
fn heading(document: &Document) -> String {
    let heading = document.claim().into_iter().chain([document.title.as_str()]).join(" ");
    opening(if heading.is_empty() { &document.text } else { &heading }, 1024).into()
}

/// For each of one claim's articles.
pub fn screen_features(articles: &[&Article]) -> Vec<[f32; SCREEN_FEATURES]> {
    let highest: [f32; COMPARED] = std::array::from_fn(|at| best(articles.iter().map(|article| article.features[at])));
    let compared = |article: &&Article| {
        let gaps: [f32; COMPARED] = std::array::from_fn(|at| 2.0 * (article.features[at] - highest[at]));
        let standing = |article: &Article| article.features[0] + article.features[1];
        let rivals = articles.iter().filter(|other| other.document.id != article.document.id);
        let lead = (standing(article) - best(rivals.map(|other| standing(other)))).min(2.0);
        joined(&[&article.features, &gaps, &[lead]])
    };
    articles.iter().map(compared).collect()
}

pub fn preselect(claim: &str, overlap: &Overlap, articles: &mut [Article]) {
    let bigrams = Bigrams::new(claim);
    articles.par_iter_mut().for_each(|Article { document, sentences, .. }| {
        let best = overlap.best_sentences(&document.text, PRESELECTED).into_iter().map(|one| {
            let rouge = bigrams.rouge(&document.text[one.span.clone()]);
            Sentence {
                span: one.span,
                overlap: one.overlap,
                rouge,
                likeness: one.overlap,
                residual: Vector::default(),
                logit: None,
            }
        });
        *sentences = best.collect();
    });
}

/// The claim beside each sentence of the articles whose bodies are read.
pub fn pairs(layer: &PairEncoder, claim: &str, articles: &[Article]) -> Result<Vec<Pair>, TaskError> {
    let claim = layer.opening(claim, MOST_TOKENS)?;
    let texts = articles
        .iter()
        .take(READ)
        .filter(|article| article.has_body())
        .flat_map(|article| article.sentences.iter().map(|one| article.text(one)));
    texts.map(|text| Ok(layer.pair(&claim, &layer.opening(text, MOST_TOKENS)?))).collect()
}

/// The sentences of the articles whose bodies are read, in the order of [`pairs`].
pub fn read_sentences(articles: &mut [Article]) -> impl Iterator<Item = &mut Sentence> {
    articles.iter_mut().take(READ).filter(|article| article.has_body()).flat_map(|article| &mut article.sentences)
}

pub async fn compare_sentences(layer: &PairEncoder, claim: &str, articles: &mut [Article]) -> Result<(), TaskError> {
    let means = layer.means(pairs(layer, claim, articles)?).await?;
    for (sentence, [claim, own]) in zip(read_sentences(articles), means) {
        sentence.likeness = zip(&claim, &own).map(|(a, b)| a * b).sum();
        sentence.residual = Vector::new(&zip(own, claim).map(|(own, claim)| own - claim).collect_vec());
    }
    Ok(())
}

/// Has the cross-encoder read each heading, and each sentence that was compared.
pub async fn read(relevance: &Relevance, claim: &str, articles: &mut [Article]) -> Result<(), TaskError> {
    let headings = articles.iter().map(|article| heading(&article.document)).collect_vec();
    let compared = articles.iter().flat_map(|article| {
        article.sentences.iter().filter(|one| !one.residual.is_blank()).map(|one| article.text(one))
    });
    let mut logits = relevance
        .logits(claim, headings.iter().map(String::as_str).chain(compared).collect(), MOST_TOKENS)
        .await?
        .into_iter();
    zip(&mut *articles, logits.by_ref().take(headings.len())).for_each(|(article, logit)| article.heading = logit);
    zip(read_sentences(articles), logits).for_each(|(sentence, logit)| sentence.logit = Some(logit));
    Ok(())
}
