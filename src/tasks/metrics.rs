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
    fn calibration_error_is_the_weighted_gap_of_each_bin() {
        let mut calibration = Calibration::default();
        [(0.5, true), (0.5, false), (1.0, true), (1.0, false)]
            .into_iter()
            .for_each(|(p, right)| calibration.add(p, right));
        assert_eq!(calibration.error().value, 0.25);
    }
}
