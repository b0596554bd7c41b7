//! Everything that one llama-server process loads, and its inputs for each device under a placement.

use std::ops::Range;

use vramplan_model::{Bytes, CacheEntry, Dtype};

use super::cells::Cells;
use super::context::Context;
use super::graph::Graph;
use super::keys;
use super::placement::Placement;
use super::projector::Projector;
use super::settings::Version;
use crate::device::{Device, Vendor};
use crate::engines::Setup;
use crate::memory::{Basis, Charge, MemoryInputs, TermId, Usage, Weights};
use crate::schedule::{Per, Replays, Run};

/// Kernels and library handles. One public log leaves 45 MiB unexplained after a load, before any long prompt.
const LIBRARIES: Bytes = Bytes::mib(100);

const COMPUTE: &str = "Compute buffer";

/// What drafts tokens for the target.
pub(super) enum Drafter {
    /// The target's own draft layers, which are placed with it.
    Head(Context),
    /// Another model, with a placement of its own.
    Model(Context, Placement),
}

/// What is loaded, wherever the target's blocks go.
pub(super) struct Server {
    pub gpus: Vec<Device>,
    pub target: Context,
    pub drafter: Option<Drafter>,
    pub projector: Option<Projector>,
}

/// How large a start is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    /// `--ctx-size`.
    pub context: u64,
    /// `--parallel`.
    pub sequences: u64,
    pub tokens_per_image: u64,
}

/// What counting needs to know of a device, beside its [`MemoryInputs`].
#[derive(Default)]
pub(super) struct Share {
    caches: Vec<CacheEntry>,
    draft_caches: Vec<CacheEntry>,
    draft_run: Option<Run>,
    has_allowance: bool,
}

impl Server {
    fn draft(&self) -> Option<&Context> {
        self.drafter.as_ref().map(|(Drafter::Head(context) | Drafter::Model(context, _))| context)
    }

    /// The inputs of some devices, with no counts yet. The host comes after the GPUs.
    pub fn place(
        &self,
        setup: &Setup,
        placement: &Placement,
        devices: Range<usize>,
    ) -> (Vec<MemoryInputs>, Vec<Share>) {
        let draft_placement = self.draft_placement(placement);
        let graph = Graph::new(&self.target, placement, &devices);
        let draft = self.draft().zip(draft_placement.as_ref());
        let draft = draft.map(|(draft, placement)| Graph::new(draft, placement, &devices));
        let (mut replays, mut draft_replays) = (Replays::default(), Replays::default());
        let place = |device: usize| {
            let (mut rank, mut share) = self.load(setup, placement, device);
            if let Some(graph) = &draft {
                share.draft_run = Some(draft_replays.run(COMPUTE, graph.schedule(device)));
                let why = "The drafter's context has a graph of its own.";
                rank.other_activations.push(Charge::variable("Draft: compute buffer", Basis::Modelled, why));
            }
            if let Some(size) = setup.scenario.size(&keys::MEASURED_COMPUTE).filter(|_| device == 0) {
                rank.other_activations.push(Charge::new(COMPUTE, Basis::Measured, size, "As the log gives it."));
            } else {
                rank.runs.push(replays.run(COMPUTE, graph.schedule(device)));
                share.has_allowance = self.target.is_approximate();
                rank.other_activations.extend(share.has_allowance.then(allowance));
            }
            (rank, share)
        };
        devices.map(place).unzip()
    }

    /// One device's inputs without its compute buffers, whose graphs are most of the work.
    pub fn load(&self, setup: &Setup, placement: &Placement, device: usize) -> (MemoryInputs, Share) {
        let (target, mut held) = (&self.target, Vec::new());
        let (mut rank, mut share) = (self.empty_rank(setup, placement, device), Share::default());
        target.hold_blocks(placement, device, &mut held);
        target.hold_ends(placement, device, &mut held);
        (share.caches, rank.kv) = target.caches(placement, device);
        rank.states.push(target.state(placement, device));
        if let Some((draft, placement)) = self.draft().zip(self.draft_placement(placement).as_ref()) {
            draft.hold_blocks(placement, device, &mut held);
            match self.drafter {
                Some(Drafter::Model(..)) => draft.hold_ends(placement, device, &mut held),
                _ => rank.caches.extend(target.rolls_back().then(|| rollback(&rank.states[0]))),
            }
            (share.draft_caches, rank.draft_kv) = draft.caches(placement, device);
            rank.states.push(draft.state(placement, device));
        }
        if let Some(projector) = self.projector.as_ref().filter(|projector| projector.device == device) {
            held.extend(projector.held());
            rank.vision = projector.charges();
        }
        rank.weights = Weights::new(held);
        (rank, share)
    }

    fn draft_placement(&self, target: &Placement) -> Option<Placement> {
        self.drafter.as_ref().map(|drafter| match drafter {
            Drafter::Head(_) => target.tail(self.target.model.layers.len()),
            Drafter::Model(_, placement) => placement.clone(),
        })
    }

    /// A device with what it needs whatever it holds.
    fn empty_rank(&self, setup: &Setup, placement: &Placement, device: usize) -> MemoryInputs {
        let Some(gpu) = self.gpus.get(device) else {
            let workspaces = [&self.target].into_iter().chain(self.draft()).map(Context::output).collect();
            return MemoryInputs { workspaces, ..setup.host() };
        };
        let mut rank = setup.rank(gpu);
        if placement.host > 1 {
            rank.role = format!("GPU {device}");
        }
        if gpu.vendor != Vendor::Apple {
            let why = "Kernels and handles that load on first use. No log line shows them.";
            rank.driver = vec![
                gpu.context_charge(),
                Charge::new("Libraries", Basis::Calibrated, LIBRARIES, why).within(0.4, 2.5),
            ];
            let why =
                "Kernels quantise a matrix's input here, and b9222 converts a quantised cache. No log line shows it.";
            rank.workspaces.push(Charge::variable("Scratch pool", Basis::Modelled, why).within(0.5, 1.5));
        }
        rank
    }

    /// Sets the counts of devices that [`place`](Self::place) gave.
    pub fn count(&self, start: Start, ranks: &mut [MemoryInputs], shares: &mut [Share]) {
        let Start { context, sequences, tokens_per_image } = start;
        let (target, settings) = (&self.target, &self.target.settings);
        let cells = Cells::new(settings, context, sequences);
        let counts = cells.counts(settings, &target.shape);
        let draft = self.draft().map(|draft| {
            let cells = Cells::new(&draft.settings, context, sequences);
            (cells, cells.counts(&draft.settings, &draft.shape))
        });
        let inputs = Dtype::Q8_1.bytes(target.widest_input()) * counts.get(Per::TOKEN);
        for (rank, share) in ranks.iter_mut().zip(shares) {
            count_cells(&cells, &share.caches, &mut rank.kv);
            rank.states.iter_mut().for_each(|state| state.count(sequences, "sequences"));
            for states in &mut rank.caches {
                states.count_each((sequences, "sequences"), (settings.draft_tokens, "drafted tokens"));
            }
            rank.runs.iter_mut().for_each(|run| run.set(&counts));
            if let Some((cells, _)) = &draft {
                count_cells(cells, &share.draft_caches, &mut rank.draft_kv);
            }
            if let Some((run, (_, counts))) = share.draft_run.as_mut().zip(draft.as_ref()) {
                run.set(counts);
                rank.other_activations.iter_mut().take(1).for_each(|buffer| buffer.set_bytes(run.arena()));
            }
            let arena = rank.arena();
            if let Some(allowance) = rank.other_activations.last_mut().filter(|_| share.has_allowance) {
                allowance.set_bytes(Bytes(arena.0 / 8));
            }
            if let Some(projector) = &self.projector {
                projector.count(tokens_per_image, &mut rank.vision);
            }
            if rank.device.is_host() {
                rank.workspaces.iter_mut().for_each(|output| output.count(sequences, "sequences"));
            } else if let [pool] = rank.workspaces.as_mut_slice() {
                let in_pool = settings.version == Version::B9222;
                pool.set_bytes(inputs.max(if in_pool {
                    target.converted_cache(&share.caches, &cells)
                } else {
                    Bytes::ZERO
                }));
            }
        }
    }
}

/// Dry runs of DeepSeek V4 and MiniMax M3 took up to 27% more than their graphs here.
fn allowance() -> Charge {
    let why = "This architecture's graph is followed only roughly, so an eighth is added.";
    Charge::variable("Compute buffer allowance", Basis::Calibrated, why).within(0.0, 2.5)
}

fn rollback(state: &Charge) -> Charge {
    Charge::new("Rollback states", Basis::Modelled, state.unit(), "A rejected draft goes back to one of these.")
}

fn count_cells(cells: &Cells, caches: &[CacheEntry], charges: &mut [Charge]) {
    for (cache, charge) in caches.iter().zip(charges) {
        charge.count_each((cells.streams, "streams"), (cells.of(cache), "cells"));
    }
}

/// The part of a GPU's total that llama.cpp counts itself.
pub(super) fn buffers(usage: &Usage) -> Bytes {
    usage.total - usage.term(TermId::Driver) - usage.term(TermId::Workspaces)
}
