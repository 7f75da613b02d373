//! Trains the screen, then the ROUGE guide, and then the ranker, whose epochs also move the patterns.

use std::{iter::zip, sync::Arc};

use burn::{prelude::*, tensor::activation::log_softmax};
use itertools::Itertools;
use parking_lot::RwLock;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use super::{
    Heads, Matcher, RANKED, SCREENED,
    article::{self, Article},
    patterns::{self, PatternBank},
    ranker::Ranker,
    rouge::Guiding,
    screened,
};
use crate::{
    encoder::FirstLayer,
    index::Vector,
    store::Metadata,
    tasks::{
        TaskError,
        feed::{Feed, flag, numbers},
        layers::{Perceptron, softmax},
        search::Found,
        training::{Course, Groups, Objective, Plan, Schedule, overlapped},
        weights,
    },
};

/// How often a claim's articles are hidden, which teaches "unchecked".
const HIDDEN: f64 = 0.3;
/// How many pairs of claim and sentence the guide is trained on, once each.
const GUIDING_PAIRS: usize = 4000;

/// A claim or a query, and the ids of the documents that cover it.
#[derive(Debug, Clone, Deserialize)]
pub struct Need {
    #[serde(alias = "query")]
    pub claim: String,
    pub relevant: Vec<String>,
}

#[derive(Clone)]
struct Case<'a> {
    claim: String,
    found: Arc<Found>,
    articles: Vec<Article>,
    relevant: &'a [String],
}

impl Case<'_> {
    fn is_covered_by(&self, article: &Article) -> bool {
        self.relevant.iter().any(|id| **id == *article.document.id)
    }
}

/// Returns the weights file.
pub async fn train(matcher: &Matcher, courses: &[Course<Need>], plan: &Plan) -> Result<Vec<u8>, TaskError> {
    let (encoder, schedule) = (matcher.readers.answerer.encoder(), plan.schedule);
    let cases = Groups::read(courses, async |memory, needs| {
        overlapped(needs, async |Need { claim, relevant }| {
            let (claim, found, articles) =
                matcher.put_forward(&memory.documents, claim, Metadata::new(), SCREENED).await?;
            Ok((!articles.is_empty()).then_some(Case { claim, found, articles, relevant }))
        })
        .await
    })
    .await?;
    if !cases.training.iter().any(|case| case.articles.iter().any(|article| case.is_covered_by(article))) {
        return Err(TaskError::NoExamples("claims with the ids of the documents that check them"));
    }
    tracing::info!("training on {} claims", cases.training.len());
    Device::flex().seed(schedule.seed);
    let heads = plan.start.as_ref().map_or_else(|| Ok(Heads::new(encoder)), |file| Heads::load(file, encoder))?;

    let screen = cases.fit(&Screening::default(), heads.screen, schedule);
    let cases = cases
        .try_map(async |case| {
            let articles =
                matcher.preselect(&case.claim, &case.found, screened(&screen, case.articles.clone(), RANKED)).await?;
            Ok(Case { articles, ..case.clone() })
        })
        .await?;

    let first_layer = FirstLayer::of(encoder)?;
    let plain = first_layer.serve(None)?;
    let pairs = cases
        .try_map(async |case| {
            let rouge =
                article::read_sentences(&mut case.articles.clone()).map(|sentence| sentence.rouge).collect_vec();
            Ok(zip(article::pairs(&plain, &case.claim, &case.articles)?, rouge).collect_vec())
        })
        .await?;
    let share = pairs.training.iter().map(Vec::len).sum::<usize>().div_ceil(GUIDING_PAIRS).max(1);
    let pairs = pairs.map(|lists| lists.iter().flatten().step_by(share).cloned().collect());
    let guide = pairs.fit(&Guiding(&first_layer), heads.guide, Schedule { epochs: 1, ..schedule });

    let layer = first_layer.serve(Some(guide.drift()))?;
    let cases = cases
        .try_map(async |case| {
            let mut case = case.clone();
            article::compare_sentences(&layer, &case.claim, &mut case.articles).await?;
            article::read(&matcher.readers.relevance, &case.claim, &mut case.articles).await.map(|()| case)
        })
        .await?;
    let covering =
        cases.training.iter().flat_map(|case| case.articles.iter().filter(|article| case.is_covered_by(article)));
    let known = Some(heads.bank.patterns()).filter(|patterns| !patterns.is_empty());
    let ranking = Ranking(
        RwLock::new(known.unwrap_or_else(|| patterns::cluster(covering.flat_map(|article| &article.sentences)))),
        Default::default(),
    );
    let ranker = cases.fit(&ranking, heads.ranker, schedule);
    let bank = PatternBank::holding(&ranking.0.read(), encoder.width());
    weights::save(&Heads { screen, guide, bank, ranker }, encoder.identity(), None)
}

/// The mean cross-entropy of the lists, each with "unchecked" as a last choice.
fn loss(batch: &[&Case], lists: &[Vec<&Article>], logits: Tensor<2>, feed: &Feed) -> Tensor<1> {
    let mut first = 0;
    let losses = zip(batch, lists).map(|(case, articles)| {
        let own = Tensor::cat(vec![logits.clone().narrow(0, first, articles.len()), feed.rows([[0.0]])], 0);
        first += articles.len();
        let mut wanted = articles.iter().map(|article| flag(case.is_covered_by(article))).collect_vec();
        wanted.push(flag(!wanted.contains(&1.0)));
        let total: f32 = wanted.iter().sum();
        -(log_softmax(own, 0) * feed.matrix(wanted, 1)).sum() / total
    });
    Tensor::cat(losses.collect(), 0).mean()
}

#[derive(Default)]
struct Screening<'a>(std::marker::PhantomData<&'a ()>);

impl<'a> Objective for Screening<'a> {
    type Head = Perceptron;
    type Example = Case<'a>;
    const NAME: &'static str = "screen";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.05;

    fn loss(&self, screen: &Perceptron, batch: &[&Case], feed: &mut Feed, _: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let lists = batch.iter().map(|case| case.articles.iter().collect_vec()).collect_vec();
        let logits = screen.forward(feed.rows(lists.iter().flat_map(|articles| article::screen_features(articles))));
        Some(loss(batch, &lists, logits, feed))
    }
}

/// With the patterns.
struct Ranking<'a>(RwLock<Vec<Vector>>, std::marker::PhantomData<&'a ()>);

impl<'a> Objective for Ranking<'a> {
    type Head = Ranker;
    type Example = Case<'a>;
    const NAME: &'static str = "ranker";
    const BATCH: usize = 8;
    const WEIGHT_DECAY: f32 = 0.05;

    fn loss(&self, ranker: &Ranker, batch: &[&Case], feed: &mut Feed, rng: &mut ChaCha8Rng) -> Option<Tensor<1>> {
        let lists = batch.iter().map(|case| {
            let hides = rng.random_bool(HIDDEN) && !case.articles.iter().all(|article| case.is_covered_by(article));
            case.articles.iter().filter(|article| !(hides && case.is_covered_by(article))).collect_vec()
        });
        let lists = lists.collect_vec();
        Some(loss(batch, &lists, ranker.forward(&lists, &self.0.read(), feed), feed))
    }

    fn after_epoch(&self, ranker: &Ranker, cases: &[Case]) {
        let (mut bank, mut outcomes) = (self.0.write(), Vec::new());
        for case in cases {
            let logits = numbers(ranker.forward(&[case.articles.iter().collect()], &bank, &mut Feed::inference()));
            for (article, chance) in zip(&case.articles, softmax(&[logits.as_slice(), &[0.0]].concat())) {
                let weight = if case.is_covered_by(article) { chance - 0.5 } else { (0.5 - chance).min(0.0) };
                let keys = patterns::key_sentences(&bank, &article.sentences).into_iter();
                outcomes.extend(
                    keys.filter_map(|key| Some((key.pattern?.0, &article.sentences[key.sentence].residual, weight))),
                );
            }
        }
        patterns::update(&mut bank, &outcomes);
    }
}
