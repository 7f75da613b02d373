//! DeBERTa's relative positions: which row of its table stands for the distance between two tokens.

use super::config::TransformerConfig;

#[derive(Debug, Clone)]
pub struct Distances {
    /// For each distance from `-window` to `window`.
    rows: Vec<usize>,
}

impl Distances {
    /// Near distances have a row each. Far ones share rows, on a logarithmic scale.
    pub fn new(config: &TransformerConfig) -> Self {
        let (buckets, window) = (config.position_buckets as isize, config.window() as isize);
        let near = (buckets / 2) as f32;
        let row = |distance: isize| {
            let size = distance.abs() as f32;
            let far = ((size / near).ln() / ((window - 1) as f32 / near).ln() * (near - 1.0)).ceil() + near;
            let bucket = if size <= near { distance } else { far as isize * distance.signum() };
            (bucket + buckets).clamp(0, 2 * buckets - 1) as usize
        };
        Self { rows: (-window..=window).map(row).collect() }
    }

    pub fn row(&self, query: usize, key: usize) -> usize {
        self.rows[self.rows.len() / 2 + query - key]
    }

    /// The row for each distance, from the most negative on.
    pub fn all(self) -> Vec<usize> {
        self.rows
    }

    /// The rows that a text of this length uses.
    pub fn rows(&self, length: usize) -> std::ops::Range<usize> {
        self.row(0, length - 1)..self.row(length - 1, 0) + 1
    }
}
