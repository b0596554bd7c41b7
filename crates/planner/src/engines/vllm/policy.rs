//! For each load: the size of the pool, the blocks that the load needs of it, and whether the server starts.

use std::ops::Range;

use vramplan_model::Bytes;

use super::groups::{Block, Layout};
use super::kernels::GRANULE;
use super::overheads::{GRAPHS, Overheads};
use super::pages::Keeps;
use super::settings::{Length, Settings, Sizing};
use super::versions;
use crate::engines::{Description, Policy, Setup};
use crate::memory::{Basis, Charge, MemoryInputs, Usage};
use crate::planner::last_that_fits;
use crate::{Load, Outcome};

/// Less than this beside a profiled pool is tight. It is what vLLM itself later keeps for allocations outside PyTorch.
const LEAST_SLACK: Bytes = Bytes::mib(512);

/// Why the server does not start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    /// Less is free than the utilisation asks for.
    NotFree,
    /// Without chunked prefill, one step must hold the longest request.
    ShortStep,
    /// The pool cannot hold one request of the longest length.
    SmallPool,
    /// Each request of the largest decode graph needs a block for its state.
    FewStates,
}

/// What goes with one entry of the ranks.
pub(super) struct Gpu {
    pub block: Block,
    overheads: Overheads,
    /// The bucket of each charge of the rank's KV, then of its states.
    buckets: Vec<usize>,
    /// The rank's totals at the last load.
    pub usage: Usage,
}

pub(super) struct Vllm {
    pub settings: Settings,
    pub layout: Layout,
    pub gpus: Vec<Gpu>,
    /// `max_model_len` at the last load.
    pub context: u64,
    /// The pool's blocks.
    pub blocks: u64,
    /// The blocks that the load needs, the null block included.
    pub needed: u64,
    pub refusal: Option<Refusal>,
}

/// The share of a GPU that vLLM asks for.
pub(super) fn requested(rank: &MemoryInputs, utilization: f64) -> Bytes {
    Bytes((rank.device.capacity.0 as f64 * utilization).ceil() as u64)
}

/// What is free when vLLM first looks.
pub(super) fn free_at_start(rank: &MemoryInputs) -> Bytes {
    rank.device.capacity - rank.in_use - rank.driver.iter().filter(|it| it.outside_budget).map(Charge::bytes).sum()
}

impl Gpu {
    /// Gives a rank the charges of the layers that it caches, and last among its KV the padding.
    pub fn new(layout: &Layout, layers: &Range<usize>, overheads: Overheads, rank: &mut MemoryInputs) -> Self {
        let mut buckets = [Vec::new(), Vec::new()];
        for (bucket, is_state, charge) in layout.charges(layers) {
            buckets[usize::from(is_state)].push(bucket);
            if is_state { &mut rank.states } else { &mut rank.kv }.push(charge);
        }
        let why = "One null block, and what makes every group's block the same size: padded pages and missing layers.";
        rank.kv.push(Charge::variable("Padding", Basis::Modelled, why));
        Self { block: layout.block_of(layers), overheads, buckets: buckets.concat(), usage: Usage::default() }
    }

    /// All but the pool: what is paid from the budget, and what is paid beside it.
    fn fixed(&self) -> (Bytes, Bytes) {
        (self.usage.total - self.usage.pooled() - self.usage.outside_budget, self.usage.outside_budget)
    }

    /// "Available KV cache memory", which an extensible cache logs before it has graphs, and then does not reach.
    pub fn available(&self, sizing: Sizing, rank: &MemoryInputs, utilization: f64) -> Bytes {
        let later = |charges: &[Charge]| charges.first().map_or(Bytes::ZERO, Charge::bytes);
        let inside = match sizing {
            Sizing::Bytes(bytes) => return bytes,
            Sizing::Extensible => self.fixed().0 - later(&rank.workspaces[GRAPHS..]) - later(&rank.other_activations),
            _ => self.fixed().0,
        };
        requested(rank, utilization) - inside
    }

    /// The blocks that it has room for, if its calibrated terms take `more` than predicted.
    fn blocks(&self, sizing: Sizing, rank: &MemoryInputs, utilization: f64, more: Bytes) -> u64 {
        let Block { bytes, segments } = self.block;
        let room = match sizing {
            Sizing::Blocks(blocks) => return blocks,
            Sizing::Bytes(given) => given,
            Sizing::Profiled => self.available(sizing, rank, utilization) - more,
            Sizing::Extensible => {
                let (inside, beside) = self.fixed();
                let room =
                    requested(rank, utilization).min(rank.device.capacity - rank.in_use - beside) - inside - more;
                // Each segment is mapped in whole granules.
                GRANULE * segments * room.holds(GRANULE * segments)
            }
        };
        room.holds(bytes).min(u32::MAX.into())
    }
}

impl Vllm {
    pub fn new(settings: Settings, layout: Layout, gpus: Vec<Gpu>) -> Self {
        Self { settings, layout, gpus, context: 1, blocks: 0, needed: 0, refusal: None }
    }

    /// The pool's blocks at a utilisation: the least over the GPUs, as predicted or at the worst.
    pub fn blocks_at(&self, ranks: &[MemoryInputs], utilization: f64, at_worst: bool) -> u64 {
        let blocks = |(gpu, rank): (&Gpu, _)| {
            gpu.blocks(self.settings.sizing, rank, utilization, gpu.usage.doubt * at_worst.into())
        };
        self.gpus.iter().zip(ranks).map(blocks).min().unwrap_or(0)
    }

    /// The blocks that the start-up check asks for at a length.
    pub fn checked(&self, context: u64) -> u64 {
        let null_block = self.settings.release >= versions::NULL_BLOCK_CHECKED;
        self.layout.blocks_per_request(&self.settings, context) + u64::from(null_block)
    }

    /// The longest length up to `most` that passes that check; 0 if none does.
    pub fn longest(&self, most: u64) -> u64 {
        last_that_fits(most, most, &mut |context| self.checked(context) <= self.blocks)
    }

    /// The blocks of one group of a bucket that all requests share, and those that each needs of its own.
    fn demand(&self, bucket: usize, load: &Load) -> (u64, u64) {
        let (bucket, settings) = (&self.layout.buckets[bucket], &self.settings);
        let shares = bucket.keeps == Keeps::All && settings.prefix_caching;
        // The last token is always computed, so its block is never shared.
        let shared = if shares { load.shared_prefix.min(load.mean_seq - 1) / (bucket.block * settings.dcp) } else { 0 };
        (shared, bucket.blocks(settings, load.mean_seq) - shared)
    }

    /// The same over all groups, with the null block among the shared ones.
    pub fn total_demand(&self, load: &Load) -> (u64, u64) {
        self.layout.buckets.iter().enumerate().fold((1, 0), |(all_shared, all_own), (index, bucket)| {
            let (shared, own) = self.demand(index, load);
            (all_shared + shared * bucket.groups, all_own + own * bucket.groups)
        })
    }

    /// What one replica serves. Images count within the longest length, which is a hard limit.
    pub fn replica(&self, load: &Load) -> Load {
        let mean_seq = load.with_images().mean_seq.min(load.seq);
        Load { mean_seq, ..load.shared_among(self.settings.split.dp) }
    }

    /// The fewest blocks that any GPU has when graphs are captured, if each running request needs one by then.
    pub fn state_blocks(&self, ranks: &[MemoryInputs], utilization: f64) -> Option<u64> {
        let Settings { sizing, has_full_graphs, release, .. } = self.settings;
        let blocks = |(gpu, rank): (&Gpu, _)| match sizing {
            Sizing::Blocks(blocks) => blocks,
            _ => gpu.available(sizing, rank, utilization).holds(gpu.block.bytes),
        };
        let is_checked = has_full_graphs && release >= versions::STATE_BLOCKS_CHECKED;
        let has_states = is_checked && ranks.iter().any(|rank| !rank.states.is_empty());
        self.gpus.iter().zip(ranks).filter(|_| has_states).map(blocks).min()
    }

    /// Why the server would not start with a pool of so many blocks, at a utilisation.
    pub fn refusal_at(&self, ranks: &[MemoryInputs], utilization: f64, blocks: u64) -> Option<Refusal> {
        let settings = &self.settings;
        let is_short =
            |rank: &MemoryInputs| !rank.device.is_host() && free_at_start(rank) < requested(rank, utilization);
        if settings.sizing != Sizing::Extensible && ranks.iter().any(is_short) {
            Some(Refusal::NotFree)
        } else if !settings.chunked_prefill && settings.step_tokens(self.context) < self.context {
            Some(Refusal::ShortStep)
        } else if self.checked(self.context) > blocks {
            Some(Refusal::SmallPool)
        } else {
            self.state_blocks(ranks, utilization)
                .filter(|blocks| *blocks < settings.max_num_seqs)
                .and(Some(Refusal::FewStates))
        }
    }

    /// What is free on the fullest GPU once the pool and everything else are allocated; below zero if it is over.
    pub fn slack(&self, ranks: &[MemoryInputs]) -> i64 {
        let free = |(gpu, rank): (&Gpu, &MemoryInputs)| {
            let taken = (rank.pool + gpu.fixed().0 + gpu.fixed().1).min(Bytes::LIMIT);
            (rank.device.capacity - rank.in_use).0 as i64 - taken.0 as i64
        };
        self.gpus.iter().zip(ranks).map(free).min().unwrap_or_default()
    }

    /// Whether the pool may turn out too small, or what lies outside it may not fit.
    fn is_tight(&self, ranks: &[MemoryInputs]) -> bool {
        let least_slack = match self.settings.sizing {
            Sizing::Extensible => Bytes::ZERO,
            Sizing::Profiled => LEAST_SLACK,
            _ => self.gpus.iter().map(|gpu| gpu.usage.doubt).max().unwrap_or_default(),
        };
        let least = if self.settings.length == Length::Auto { 0 } else { self.checked(self.context) };
        self.blocks_at(ranks, self.settings.utilization, true) < self.needed.max(least)
            || self.slack(ranks) < least_slack.0 as i64
    }
}

impl Policy for Vllm {
    fn count(&mut self, load: &Load, ranks: &mut [MemoryInputs]) {
        let (load, settings) = (self.replica(load), self.settings);
        self.context = if settings.length == Length::Seq { load.seq } else { settings.model_length };
        let (shared, own) = self.total_demand(&load);
        self.needed = own.saturating_mul(load.batch).saturating_add(shared);
        for (index, rank) in ranks.iter_mut().take(self.gpus.len()).enumerate() {
            let gpu = &self.gpus[index];
            let Some((padding, kv)) = rank.kv.split_last_mut() else { continue };
            let mut used = Bytes::ZERO;
            for (charge, &bucket) in kv.iter_mut().chain(&mut rank.states).zip(&gpu.buckets) {
                match self.demand(bucket, &load) {
                    (0, own) => charge.count_each((load.batch, "requests"), (own, "blocks")),
                    (shared, own) => charge.count(shared + load.batch * own, "blocks"),
                }
                used += charge.bytes();
            }
            padding.set_bytes(gpu.block.bytes * self.needed - used);
            gpu.overheads.count(&settings, self.context, self.layout.block, rank);
            self.gpus[index].usage = rank.evaluate();
        }
        self.blocks = self.blocks_at(ranks, settings.utilization, false);
        ranks.iter_mut().zip(&self.gpus).for_each(|(rank, gpu)| rank.pool = gpu.block.bytes * self.blocks);
        if settings.length == Length::Auto {
            self.context = Some(self.longest(self.context)).filter(|fitted| *fitted > 0).unwrap_or(self.context);
        }
        self.refusal = self.refusal_at(ranks, settings.utilization, self.blocks);
    }

    fn outcome(&self, load: &Load, ranks: &[MemoryInputs], by_bytes: Outcome) -> Outcome {
        let is_over = load.seq > self.context || self.replica(load).batch > self.settings.max_num_seqs;
        match by_bytes {
            _ if self.refusal.is_some() => Outcome::WillNotStart,
            Outcome::OutOfMemory => by_bytes,
            _ if is_over || self.needed > self.blocks => Outcome::Queues,
            _ if self.is_tight(ranks) => Outcome::Tight,
            _ => Outcome::Fits,
        }
    }

    fn carries_over(&self, from: u64, to: u64) -> bool {
        self.settings.length != Length::Seq || self.settings.step_tokens(from) == self.settings.step_tokens(to)
    }

    fn describe(&self, setup: &Setup, load: &Load, ranks: &[MemoryInputs], description: &mut Description) {
        self.word(setup, load, ranks, description);
    }
}
