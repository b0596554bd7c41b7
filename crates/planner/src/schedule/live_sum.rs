//! The allocator that wastes nothing: the arena is the most that is live at once.

use vramplan_model::Bytes;

use super::{Allocator, COUNTS, Counts, Schedule};

/// Takes the largest sum of live buffers over all steps.
#[derive(Clone, Debug)]
pub struct LiveSum {
    /// For each step that could be the peak, its live bytes per count.
    peaks: Vec<[Bytes; COUNTS]>,
    /// How many of the counts are in use.
    counts: usize,
}

impl LiveSum {
    /// Finds the steps that could be the peak, so that sizing a run looks at those alone.
    pub fn new(schedule: &Schedule) -> Self {
        let (mut steps, mut counts) = (vec![[Bytes::ZERO; COUNTS]; schedule.steps.len()], 0);
        for buffer in &schedule.buffers {
            let per = usize::from(buffer.size.per.0);
            counts = counts.max(per + 1);
            for step in buffer.life(&mut steps) {
                step[per] += buffer.size.bytes;
            }
        }
        let covers = |a: &[Bytes; COUNTS], b: &[Bytes; COUNTS]| (0..counts).all(|per| a[per].0 >= b[per].0);
        let mut peaks = Vec::new();
        for step in &steps {
            if !peaks.iter().any(|peak| covers(peak, step)) {
                peaks.retain(|peak| !covers(step, peak));
                peaks.push(*step);
            }
        }
        Self { peaks, counts }
    }
}

impl Allocator for LiveSum {
    fn arena(&mut self, _: &Schedule, counts: &Counts) -> Bytes {
        let mut arena = Bytes::ZERO;
        for peak in &self.peaks {
            let mut live = Bytes::ZERO;
            for (per, &bytes) in peak[..self.counts].iter().enumerate() {
                if bytes.0 > 0 {
                    live += bytes * counts.0[per];
                }
            }
            arena = arena.max(live);
        }
        arena
    }
}
