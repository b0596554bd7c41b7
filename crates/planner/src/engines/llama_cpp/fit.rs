//! What `--fit` chooses: a shorter context if none was given, and then which layers leave the GPUs.

use std::slice;

use vramplan_model::Bytes;

use super::keys;
use super::placement::Placement;
use super::server::{Server, Start, buffers};
use crate::engines::Setup;

const DEFAULT_MARGIN_MIB: u64 = 1024;
const DEFAULT_LEAST_CONTEXT: u64 = 4096;

/// A search over the plans of one server.
pub(super) struct Fit<'a> {
    pub setup: &'a Setup,
    pub server: &'a Server,
    pub start: Start,
}

impl Fit<'_> {
    /// What is to be left free on each device.
    pub fn margin(&self) -> Bytes {
        Bytes::mib(self.setup.scenario.count(&keys::FIT_TARGET).unwrap_or(DEFAULT_MARGIN_MIB))
    }

    /// The most that llama.cpp's buffers may take on a GPU, or on the host if there is none.
    pub fn target(&self, device: usize) -> Bytes {
        self.setup.free_memory(self.server.gpus.get(device).unwrap_or(self.setup.device())) - self.margin()
    }

    fn used(&self, placement: &Placement, device: usize, start: Start) -> Bytes {
        let (mut ranks, mut shares) = self.server.place(self.setup, placement, device..device + 1);
        self.server.count(start, &mut ranks, &mut shares);
        ranks.iter().map(|rank| buffers(&rank.evaluate())).sum()
    }

    /// A GPU's buffers but for the compute buffers.
    fn loaded(&self, placement: &Placement, gpu: usize) -> Bytes {
        let (mut rank, mut share) = self.server.load(self.setup, placement, gpu);
        self.server.count(self.start, slice::from_mut(&mut rank), slice::from_mut(&mut share));
        buffers(&rank.evaluate())
    }

    /// Whether a placement leaves the margin on every GPU, so that nothing has to move.
    pub fn accepts(&self, placement: &Placement) -> bool {
        (0..placement.host).all(|gpu| self.used(placement, gpu, self.start) <= self.target(gpu))
    }

    /// The context that fits, from the start's own down to the least. llama.cpp draws a line between the two.
    pub fn context(&self, placement: &Placement, streams: u64) -> u64 {
        let (gpus, model) = (placement.host, &self.server.target.model);
        let most = self.start.context;
        let least = least_context(self.setup) * streams;
        let over_devices = |size: &dyn Fn(usize) -> Bytes| (0..gpus.max(1)).map(size).sum::<Bytes>();
        let used = |context| over_devices(&|device| self.used(placement, device, Start { context, ..self.start }));
        let (mut target, at_most) = (over_devices(&|device| self.target(device)), used(most));
        if at_most <= target || most <= least || self.setup.device().capacity == Bytes::ZERO {
            return most;
        }
        if gpus > 1 {
            // It allows for the part of a layer that each GPU will waste.
            let waste = if self.setup.has_experts() { 6 } else { 2 };
            target = target - Bytes(model.weights.bytes().0 / model.layers.len() as u64 / waste) * (gpus as u64 + 1);
        }
        let at_least = used(least);
        let context = least + interpolate(most - least, target - at_least, at_most - at_least);
        (context - context % (256 * streams)).max(least)
    }

    /// Fills the GPUs from the last to the first. With experts, it places all else first and then as many as fit.
    pub fn layers(&self) -> Placement {
        let (host, slots) = (self.server.gpus.len(), self.server.target.slots());
        let blocks = slots - 1;
        let host_experts = if self.setup.has_experts() { 0..blocks } else { 0..0 };
        let mut placement = Placement { slots: vec![host; slots], host_experts, host };
        for gpu in (0..host).rev() {
            let unplaced = placement.count(host);
            placement = self.most(gpu, unplaced, host > 1 || !self.setup.has_experts(), &|count| {
                let mut trial = placement.clone();
                trial.slots[unplaced - count..unplaced].fill(gpu);
                if host == 1 {
                    // llama.cpp counts the output layer as the first, so the first block on the GPU keeps its experts.
                    trial.host_experts.start = trial.host_experts.end.min(unplaced - count + 1);
                }
                trial
            });
        }
        for gpu in 0..host {
            let first = placement.host_experts.start;
            if placement.count(host) == 0 && gpu <= placement.slots[first] {
                placement = self.most(gpu, placement.host_experts.len(), true, &|count| {
                    let mut trial = placement.clone();
                    trial.slots[first..first + count].fill(gpu);
                    trial.host_experts.start += count;
                    trial
                });
            }
        }
        placement
    }

    /// The trial with the largest count that keeps a GPU within its target, by the method of false position.
    ///
    /// Where a larger count always takes more, any guesses end alike, so they are made without the graph. Elsewhere the
    /// answer depends on the guesses, and they are llama.cpp's own.
    fn most(&self, gpu: usize, limit: usize, only_grows: bool, trial: &dyn Fn(usize) -> Placement) -> Placement {
        if limit == 0 {
            return trial(0);
        }
        let target = self.target(gpu);
        let used = |count| self.used(&trial(count), gpu, self.start);
        let load = |count| (count, if only_grows { self.loaded(&trial(count), gpu) } else { used(count) });
        // The graph is written only for a count whose weights and cache fit. Its size then guides the next guess.
        let fits = |(count, loaded): (usize, Bytes), compute: &mut Bytes| {
            if only_grows && loaded <= target {
                *compute = used(count) - loaded;
            }
            loaded + *compute <= target
        };
        let (mut high, mut compute) = (load(limit), Bytes::ZERO);
        if fits(high, &mut compute) {
            return trial(limit);
        }
        let mut low = load(0);
        while high.0 - low.0 > 1 {
            let span = high.0 - low.0;
            let step = interpolate(span as u64, target - compute - low.1, high.1 - low.1) as usize;
            let guess = load(low.0 + step.clamp(1, span - 1));
            *(if fits(guess, &mut compute) { &mut low } else { &mut high }) = guess;
        }
        trial(low.0)
    }
}

/// The shortest context that `--fit` gives a stream.
pub(super) fn least_context(setup: &Setup) -> u64 {
    setup.scenario.count(&keys::FIT_CTX).unwrap_or(DEFAULT_LEAST_CONTEXT)
}

/// `span` × `part` ÷ `whole`, and no more than `span`.
fn interpolate(span: u64, part: Bytes, whole: Bytes) -> u64 {
    ((span as f64 * part.0 as f64 / whole.0.max(1) as f64) as u64).min(span)
}
