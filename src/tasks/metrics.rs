//! The measures that evaluations report.

/// The mean of some values, with their number.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Mean {
    pub value: f64,
    pub count: u64,
}

impl Mean {
    /// A `bool` counts as 0 or 1, which makes the mean a share.
    pub fn add(&mut self, value: impl Into<f64>) {
        self.count += 1;
        self.value += (value.into() - self.value) / self.count as f64;
    }
}

/// The F1 of a set with `given` members, `right` of which are among the `expected` ones.
pub fn f1(right: usize, given: usize, expected: usize) -> f64 {
    2.0 * right as f64 / (given + expected).max(1) as f64
}

/// What was given and what was expected, over many cases.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    right: usize,
    given: usize,
    expected: usize,
}

impl Counts {
    /// Nothing counts as right twice.
    pub fn add<G, E>(&mut self, given: &[G], expected: &[E], fits: impl Fn(&G, &E) -> bool) {
        let mut unmet: Vec<&E> = expected.iter().collect();
        for one in given {
            if let Some(at) = unmet.iter().position(|other| fits(one, other)) {
                unmet.remove(at);
            }
        }
        self.right += expected.len() - unmet.len();
        self.given += given.len();
        self.expected += expected.len();
    }

    /// With the number that were expected.
    pub fn f1(&self) -> Mean {
        Mean { value: f1(self.right, self.given, self.expected), count: self.expected as u64 }
    }
}

/// Normalised discounted cumulative gain, with linear gains. `judged` holds every grade that a perfect ranking could use.
pub fn ndcg(ranked: &[f32], judged: &[f32], depth: usize) -> f64 {
    let gain = |grades: &[f32]| -> f64 {
        (2..).zip(grades).take(depth).map(|(rank, &grade)| f64::from(grade) / f64::from(rank).log2()).sum()
    };
    let mut ideal = judged.to_vec();
    ideal.sort_by(|a, b| b.total_cmp(a));
    gain(ranked) / gain(&ideal)
}

/// `hits` says which results are among the `relevant` ones. Those that are not found count as 0.
pub fn average_precision(hits: &[bool], relevant: usize, depth: usize) -> f64 {
    let ranks = (1..).zip(hits).take(depth).filter(|(_, is_hit)| **is_hit).map(|(rank, _)| f64::from(rank));
    (1..).zip(ranks).map(|(found, rank)| f64::from(found) / rank).sum::<f64>() / relevant as f64
}

pub fn reciprocal_rank(hits: &[bool]) -> f64 {
    hits.iter().position(|&is_hit| is_hit).map_or(0.0, |at| 1.0 / (at + 1) as f64)
}

/// The share of all pairs in which the one that should be `higher` is. A tie counts half.
pub fn area_under_curve(higher: &[f32], lower: &[f32]) -> Mean {
    let mut area = Mean::default();
    itertools::iproduct!(higher, lower)
        .for_each(|(high, low)| area.add(f64::from(high.total_cmp(low) as i8 + 1) / 2.0));
    area
}

/// How far stated probabilities are from the share of cases in which they came true.
#[derive(Debug, Clone, Default)]
pub struct Calibration {
    /// Probability less outcome, for each tenth of the range of probabilities.
    gaps: [Mean; 10],
}

impl Calibration {
    pub fn add(&mut self, probability: f32, came_true: bool) {
        self.gaps[((probability * 10.0) as usize).min(9)].add(f64::from(probability) - f64::from(came_true));
    }

    /// The expected calibration error.
    pub fn error(&self) -> Mean {
        let count: u64 = self.gaps.iter().map(|gap| gap.count).sum();
        let total: f64 = self.gaps.iter().map(|gap| gap.value.abs() * gap.count as f64).sum();
        Mean { value: total / count.max(1) as f64, count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranking_measures_count_what_was_not_found() {
        assert_eq!(ndcg(&[0.0, 0.0, 3.0], &[3.0], 10), 0.5);
        assert_eq!(ndcg(&[2.0, 0.0, 3.0], &[2.0, 4.0], 1), 0.5);
        assert_eq!(average_precision(&[false, true, false, true, true], 4, 4), 0.25);
        assert_eq!(area_under_curve(&[0.9, 0.5], &[0.5, 0.7]).value, 0.625);
        assert_eq!([reciprocal_rank(&[false, true]), reciprocal_rank(&[false])], [0.5, 0.0]);
    }

    #[test]
    fn calibration_error_is_the_weighted_gap_of_each_bin() {
        let mut calibration = Calibration::default();
        [(0.5, true), (0.5, false), (1.0, true), (1.0, false)]
            .into_iter()
            .for_each(|(p, right)| calibration.add(p, right));
        assert_eq!(calibration.error().value, 0.25);
    }
}
