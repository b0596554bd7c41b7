//! All that one rank holds beside its weights and its pool, and which of it vLLM takes out of the budget.

use vramplan_model::{Bytes, Dtype};

use super::constants::{
    self as fitted, GRAPH_FLASH_ATTENTION_3, GRAPH_PER_LAYER, GRAPH_POOL, GRAPH_RANGE, MARGIN_RANGE,
};
use super::keys;
use super::profile::Profile;
use super::settings::{Settings, Sizing, caches_latents};
use super::versions;

use crate::engines::Setup;
use crate::engines::serving::Fitted;
use crate::memory::{Basis, Charge, MemoryInputs, Product};
use crate::parallel::Stage;
use crate::schedule::Run;

const CUBLAS: Bytes = Bytes::mib(32);
const FLASHINFER: Bytes = Bytes::mib(394);
/// The extensible cache leaves free at least this much (twice on ROCm), or this share of the peak.
const MARGIN: (Bytes, f64) = (Bytes::gib(1), 0.75);
/// Tokens in the largest graph, which are twice as many on data-centre Blackwell.
const LARGEST_GRAPH: u64 = 512;
const LARGEST_PREFILL_GRAPH: u64 = 8192;
/// Sparse latent attention keeps five contexts of 16-bit latents for prefill, or two of any longer than this.
const LONG_CONTEXT: u64 = 262_144;

/// The places in [`MemoryInputs::workspaces`] of the charges that are counted for each load, or reported.
pub(super) const GRAPHS: usize = 0;
const EXPERTS: usize = 1;

/// The profile run of a rank, and the charges that follow from it.
pub(super) struct Overheads {
    profile: Profile,
    /// Whether the experts' workspace is allocated, as it is unless a measured figure includes it.
    has_workspaces: bool,
}

impl Overheads {
    /// Gives a rank its run, its workspaces and its driver terms.
    pub fn add(setup: &Setup, settings: &Settings, stage: &Stage, profile: Profile, rank: &mut MemoryInputs) -> Self {
        let measured = |key| setup.scenario.size(key);
        let from_log = |label, bytes: Bytes| Charge::new(label, Basis::Measured, bytes, "From a start-up log.");
        rank.runs = vec![Run::new("Profile run", profile.schedule.clone())];
        rank.fixed_arena = measured(&keys::MEASURED_PEAK_ACTIVATION);

        let mut graphs = measured(&keys::MEASURED_CUDA_GRAPHS)
            .map_or_else(|| cuda_graphs(setup, settings, stage, &profile), |bytes| from_log("CUDA graphs", bytes));
        let is_estimated = settings.release >= versions::SECOND_RUNNER || !settings.second_runner;
        graphs.outside_budget = settings.release < versions::GRAPHS_IN_BUDGET || !is_estimated;
        // Logs count lasting buffers as activation before 0.27, and as consumed memory from then on.
        let counts_consumed = settings.release >= versions::CONSUMED_MEMORY;
        let covering = if counts_consumed { &keys::MEASURED_NON_TORCH } else { &keys::MEASURED_PEAK_ACTIVATION };
        let has_workspaces = measured(covering).is_none();
        rank.workspaces = vec![graphs];
        rank.workspaces.extend(has_workspaces.then(|| workspaces(setup, settings, stage)).into_iter().flatten());

        rank.driver = driver(settings, rank);
        if let Some(bytes) = measured(&keys::MEASURED_NON_TORCH) {
            rank.driver.retain(|charge| charge.outside_budget);
            rank.driver.push(from_log("Non-torch memory", bytes));
        }
        if settings.sizing == Sizing::Extensible {
            let margin = Charge::variable(
                "Safety margin",
                Basis::Calibrated,
                "Left free: 1 GiB, or three quarters of the peak.",
            );
            rank.other_activations = vec![
                Charge::variable(
                    "Allocator growth",
                    Basis::Calibrated,
                    "What PyTorch reserves in a step beyond the peak.",
                ),
                margin.within(MARGIN_RANGE.0, MARGIN_RANGE.1).beside_budget(),
            ];
        }
        Self { profile, has_workspaces }
    }

    /// Sets all that depends on `max_model_len`.
    pub fn count(&self, settings: &Settings, context: u64, block: u64, rank: &mut MemoryInputs) {
        let tokens = settings.step_tokens(context);
        let mut workspace = Bytes::ZERO;
        if let (true, [experts, sparse, ..]) = (self.has_workspaces, &mut rank.workspaces[EXPERTS..]) {
            // Data-parallel ranks gather each other's tokens for the experts.
            experts.count(tokens * settings.split.dp, "tokens");
            sparse.count(context * if context > LONG_CONTEXT { 2 } else { 5 }, "tokens");
            workspace = experts.bytes();
        }
        rank.runs[0].set(&self.profile.counts(settings, context, block, workspace));
        let peak = rank.arena();
        if let [growth, margin] = &mut rank.other_activations[..] {
            let reserved = (self.profile.per_token * tokens).scaled(fitted::RESERVED_GROWTH);
            growth.set_bytes(reserved.max(self.profile.prompt_logits * 2) - peak);
            margin.set_bytes(peak.scaled(MARGIN.1).max(MARGIN.0 * if settings.is_rocm { 2 } else { 1 }));
        }
    }
}

/// Whether attention runs on FlashInfer, and whether on FlashAttention 3.
fn backend(setup: &Setup, settings: &Settings) -> (bool, bool) {
    let model = &setup.model;
    match setup.scenario.text(&keys::ATTENTION_BACKEND).map(str::to_ascii_lowercase).filter(|name| name != "auto") {
        Some(name) => (name.starts_with("flashinfer"), settings.is_hopper() && name.starts_with("flash_attn")),
        None => {
            let is_narrow = matches!(settings.kv_format, "fp8" | "fp8_e5m2" | "nvfp4") && settings.capability >= 80;
            let is_latent = caches_latents(model);
            (settings.is_blackwell() || (is_narrow && !is_latent && !settings.is_hopper()), settings.is_hopper())
        }
    }
}

fn cuda_graphs(setup: &Setup, settings: &Settings, stage: &Stage, profile: &Profile) -> Charge {
    let most = LARGEST_GRAPH * if settings.is_blackwell() { 2 } else { 1 };
    let given = setup.scenario.count(&keys::MAX_CUDAGRAPH_CAPTURE_SIZE);
    let largest = given.unwrap_or(most.min(2 * settings.max_num_seqs * (1 + settings.drafts))).min(settings.chunk);
    let has_prefill = given.is_none() && settings.is_blackwell() && settings.release >= versions::PREFILL_GRAPHS;
    let tokens = if has_prefill { settings.chunk.min(LARGEST_PREFILL_GRAPH) } else { largest };
    // 1, 2 and 4 tokens, then every 8 up to 256, then every 16.
    let sizes =
        (u64::from(largest.clamp(1, 4).ilog2()) + 1 + largest.min(256) / 8 + largest.saturating_sub(256) / 16, "sizes");
    let (flashinfer, flash_attention_3) = backend(setup, settings);
    let parts = [
        (settings.has_graphs, GRAPH_POOL.into()),
        (settings.has_graphs, Product::times(&[(tokens, "tokens")], profile.per_token)),
        (settings.has_graphs, Product::times(&[sizes, (stage.layers.len() as u64, "layers")], GRAPH_PER_LAYER)),
        (settings.has_graphs && flash_attention_3, Product::times(&[sizes], GRAPH_FLASH_ATTENTION_3)),
        (flashinfer, FLASHINFER.into()),
    ];
    let parts = parts.into_iter().filter(|part| part.0).map(|part| part.1).collect();
    let why = "A shared pool, each layer's captured kernels, and the attention backend's buffers.";
    Charge::of_parts("CUDA graphs", Basis::Calibrated, parts, why).within(GRAPH_RANGE.0, GRAPH_RANGE.1)
}

/// Lasting buffers, the first two of them counted for each load.
fn workspaces(setup: &Setup, settings: &Settings, stage: &Stage) -> Vec<Charge> {
    let (model, dtype) = (&setup.model, settings.dtype);
    let layers = || model.layers.counts_in(stage.layers.clone()).map(|(layer, _)| layer);
    let modelled = |label, size: Product, why| Charge::new(label, Basis::Modelled, size, why);
    let (active, width) = layers().find_map(|layer| layer.experts).map_or((0, 0), |experts| {
        let (inner, outer) = (experts.expert.width / settings.shard().expert_slices, experts.input_width(model.hidden));
        (experts.active, inner.max(outer) + outer.max(inner * if experts.expert.gated { 2 } else { 1 }))
    });
    let sparse = layers().find_map(|layer| layer.attention.filter(|it| it.top_k > 0 && it.latent.is_some()));
    let latent = sparse.and_then(|attention| attention.latent).map_or(0, |latent| latent.kv_rank + latent.rope_dim);
    let mut charges = vec![
        modelled(
            "Expert workspace",
            Product::of(&[(active, "experts"), (width, "dims")], dtype),
            "Two buffers that all layers share.",
        ),
        modelled(
            "Sparse prefill",
            Product::of(&[(latent, "dims")], Dtype::Bf16),
            "Cached latents, gathered for prefill.",
        ),
        modelled("cuBLAS", CUBLAS.into(), "The workspace of matrix products."),
    ];
    if stage.is_last() && settings.second_runner {
        let rows = settings.max_num_seqs + settings.max_num_seqs.div_ceil(32);
        let size = Product::of(&[(rows, "rows"), (model.vocab, "tokens")], Dtype::F32);
        let mut sampler = modelled("Sampler state", size, "Token counts for each running request's penalties.");
        // Before 0.27, what the runner allocates ahead of the profile run is not measured.
        sampler.outside_budget = settings.release < versions::CONSUMED_MEMORY;
        charges.push(sampler);
    }
    charges
}

fn driver(settings: &Settings, rank: &MemoryInputs) -> Vec<Charge> {
    let device = &rank.device;
    let is_instinct = settings.is_rocm && device.listed >= Bytes::gib(160);
    let is_large = settings.is_hopper() || settings.is_blackwell() || is_instinct;
    let over_pcie =
        |fitted: Fitted, gpus| Fitted(fitted.0.scaled(if gpus == 2 { 0.5 } else { 1.0 }), fitted.1, fitted.2);
    let libraries = if is_large || settings.is_rocm { fitted::LIBRARIES_HOPPER } else { fitted::LIBRARIES };
    let mut libraries =
        libraries.charge("Libraries", "Kernels and handles that CUDA's libraries load outside PyTorch.");
    // From 0.34 they are loaded before free memory is first read.
    libraries.outside_budget = settings.release >= versions::EXTENSIBLE_CACHE;
    let mut charges = vec![device.context_charge().beside_budget(), libraries];
    if settings.split.gpus() > 1 {
        let nccl = if is_large {
            fitted::COMMUNICATORS_NVLINK
        } else {
            over_pcie(fitted::COMMUNICATORS, settings.split.gpus())
        };
        charges
            .push(nccl.charge("Communicators", "NCCL's buffers, made before the budget is measured.").beside_budget());
    }
    if settings.split.tp > 1 {
        let buffers = match (is_large, settings.eager) {
            (true, false) => fitted::FUSED_ALL_REDUCE,
            (true, true) => fitted::ALL_REDUCE,
            (false, _) => over_pcie(fitted::ALL_REDUCE, settings.split.tp),
        };
        charges.push(buffers.charge("All-reduce buffers", "What tensor parallelism adds up its results in."));
    }
    if device.unified_ram.is_some() {
        charges.push(fitted::SYSTEM.charge("System", "What the system holds of the shared memory.").beside_budget());
        charges.push(fitted::HOST_GROWTH.charge("Server processes", "On shared memory, the host's side counts too."));
    }
    charges
}
