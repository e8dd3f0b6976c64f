//! A square window, and the rank that is picked from it.

use serde::{Deserialize, Serialize};

use crate::device::edge::Edge;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RankWindow {
    pub radius: usize,
    pub percent: f64,
    pub edge: Edge,
}

impl RankWindow {
    pub fn side(self) -> usize {
        2 * self.radius + 1
    }

    /// Returns the rank, from 0, that SciPy's `percentile_filter` picks among so many values. There must be some.
    pub fn rank_among(self, count: usize) -> usize {
        ((count as f64 * self.percent / 100.0) as usize).min(count - 1)
    }

    pub fn is_median(self) -> bool {
        self.whole_rank() == self.side().pow(2) / 2
    }

    pub fn whole_rank(self) -> usize {
        self.rank_among(self.side().pow(2))
    }
}
