//! What changed in which release, found by comparing the released wheels.
//!
//! 0.30 and 0.32 were not read, so a change that 0.33 has and the last one read lacks is placed at 0.32.

use vramplan_model::Model;

use crate::engines::layers::is_recurrent;
use crate::words::listed;

/// Major, minor and patch numbers.
pub(super) type Release = [u64; 3];

#[rustfmt::skip]
pub(super) const KNOWN: &[&str] = &[
    "0.19.0", "0.20.0", "0.21.0", "0.22.0", "0.23.0", "0.24.0", "0.25.1", "0.26.0", "0.27.1", "0.28.0", "0.29.0",
    "0.30.0", "0.31.0", "0.32.0", "0.33.0", "0.34.0", "0.35.0", "0.36.0",
];

/// A recurrent model with fewer blocks than running requests is refused, where its graphs used to be cut short.
pub(super) const STATE_BLOCKS_CHECKED: Release = [0, 19, 0];
/// The default utilisation is 0.92, not 0.9, and a graph estimate comes out of it. 0.20's pre-releases are 0.19.2.
pub(super) const GRAPHS_IN_BUDGET: Release = [0, 19, 2];
/// "GPU KV cache size" is concurrency × length, not blocks ÷ groups × block size.
pub(super) const TOKENS_FROM_CONCURRENCY: Release = [0, 20, 1];
/// The loader does not split the allocator's blocks of 20 MiB and more.
pub(super) const UNSPLIT_WEIGHTS: Release = [0, 21, 0];
/// Triton's MXFP4 layout on Hopper no longer pads each row to 128 weights.
pub(super) const UNPADDED_MXFP4_ROWS: Release = [0, 22, 0];
/// That layout frees the checkpoint's scales.
pub(super) const FREED_MXFP4_SCALES: Release = [0, 25, 0];
/// Experts in FP8 blocks may be cut through a block. Absent from 0.24 and present in 0.29.
pub(super) const REFINED_FP8_BLOCKS: Release = [0, 25, 0];
/// A window has room for every batch in flight, not for one.
pub(super) const BATCHES_IN_FLIGHT: Release = [0, 26, 0];
/// All that stays allocated counts against the budget, and the log no longer calls lasting buffers activation.
pub(super) const CONSUMED_MEMORY: Release = [0, 27, 0];
/// TRT-LLM's MXFP4 kernels pad an expert's width to 128, not 256.
pub(super) const NARROW_TRTLLM_PADDING: Release = [0, 27, 0];
/// Recurrent models cache prefixes by default, and keep two states for it rather than one per block.
pub(super) const RECURRENT_PREFIX_CACHING: Release = [0, 28, 0];
/// GPUs of 160 GiB and more have defaults of their own.
pub(super) const LARGE_GPU_DEFAULTS: Release = [0, 28, 0];
/// The start-up check sets the null block aside.
pub(super) const NULL_BLOCK_CHECKED: Release = [0, 29, 0];
/// Every model has the second model runner, which now estimates its graphs.
pub(super) const SECOND_RUNNER: Release = [0, 29, 0];
/// A recurrent layer that caches prefixes holds a prefill checkpoint. In 0.29 only Kimi K3's did.
pub(super) const PREFILL_CHECKPOINT: Release = [0, 32, 0];
/// Qwen3-VL and later keep the config's rotary positions, not four times as many.
pub(super) const SHORT_MROPE: Release = [0, 32, 0];
/// GLM's sparse models default to an FP8 cache on data-centre Blackwell.
pub(super) const GLM_FP8_CACHE: Release = [0, 32, 0];
/// The pool is sized after warm-up at a utilisation of 1, in blocks of 64 tokens rather than 16.
pub(super) const EXTENSIBLE_CACHE: Release = [0, 34, 0];
/// Plain decoders run on the Transformers backend, which keeps no rotary table.
pub(super) const TRANSFORMERS_BACKEND: Release = [0, 35, 0];
/// Data-centre Blackwell captures graphs of whole prefill steps.
pub(super) const PREFILL_GRAPHS: Release = [0, 34, 0];

/// The families that run on that backend.
pub(super) const ON_TRANSFORMERS: &str =
    "llama qwen2 qwen2_moe phi3 gemma exaone gpt_bigcode gpt_neox olmo2 olmo3 olmoe smollm3 stablelm starcoder2";

/// The last release that had a family, if it has been dropped.
pub(super) fn last_with(model_type: &str) -> Option<&'static str> {
    match model_type {
        "mllama" => Some("0.10.2"),
        "baichuan" | "minimax_text_01" => Some("0.23.0"),
        "jamba" | "mamba" => Some("0.34.0"),
        _ => None,
    }
}

/// Whether a release runs a model on its second model runner, which it adopted family by family.
pub(super) fn has_second_runner(release: Release, model: &Model) -> bool {
    let is = |families| listed(families, &model.model_type);
    let is_dense = model.layers.kinds.iter().all(|layer| layer.experts.is_none());
    match release {
        _ if release >= SECOND_RUNNER => true,
        [_, 22, _] => is("qwen3") && model.quant_method.is_empty(),
        [_, 23, _] => is("qwen3 llama mistral") && model.quant_method.is_empty(),
        [_, 24, _] => is("qwen3 llama mistral deepseek_v2 qwen2_moe granitemoe"),
        [_, 25..=28, _] => is("deepseek_v2 qwen2_moe granitemoe") || (is_dense && !is_recurrent(model)),
        _ => false,
    }
}
