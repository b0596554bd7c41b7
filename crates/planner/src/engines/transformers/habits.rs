//! What an architecture's modelling code does that its shapes do not say. Each list is of `model_type`s.

use vramplan_model::Model;

use crate::forward::widest_window;
use crate::vision::softmax_bytes;
use crate::words::listed;

/// The ways in which one model class's tensors differ from Llama's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Habits {
    /// Bytes in one number of the compute dtype.
    pub number: u64,
    /// Whether PyTorch's fused attention can run it, and so is its default.
    pub has_sdpa: bool,

    /// Bytes for each head's score at the peak of eager attention.
    pub score: u64,
    /// Whether one matrix gives queries, keys and values, so that all three live as long as any does.
    pub fused_qkv: bool,
    /// Whether a delta net has one input matrix, whose whole result stays.
    pub fused_scan_input: bool,
    /// Bytes in a number while queries and keys are rotated.
    pub rotation: u64,
    /// Whether they are copied to float32 for it.
    pub rotates_copies: bool,
    /// Whether fused attention gets a mask even where none is needed.
    pub always_masks: bool,
    /// Whether it makes a window's mask even if no layer has a window.
    pub spare_mask: bool,
    /// Tensors as wide as the model that are live during a feed-forward, beside the embeddings and the layer's input.
    pub streams: u64,
    /// Whether its norms follow the sublayers, rather than precede them.
    pub norms_outputs: bool,
    /// Inner-width tensors at the peak of a dense MLP, where its activation or a fused matrix adds to the usual.
    pub mlp_tensors: Option<u64>,
    /// The same for gated experts, whose two input matrices are one.
    pub expert_tensors: u64,
    /// Bytes in a routing weight, which the experts' outputs are promoted to.
    pub routing: u64,
    /// Whether every expert is run on every token.
    pub dense_experts: bool,
    /// Whether sparse attention has a mask for each head.
    pub head_masks: bool,
    /// Bytes in the copy of each logit that scaling, capping or widening it makes.
    pub logit_copy: u64,
    /// Whether the class ignores `logits_to_keep`.
    pub all_logits: bool,
    /// How many tokens fewer than the stated window a dynamic cache keeps.
    pub window_shortfall: u64,
}

fn is_among(model: &Model, types: &str) -> bool {
    listed(types, &model.text_type) || listed(types, &model.model_type)
}

/// Whether a model has no attention but the eager one.
pub(super) fn is_eager_only(model: &Model) -> bool {
    is_among(model, "bloom deepseek_v4")
}

impl Habits {
    pub fn of(model: &Model, number: u64) -> Self {
        let is = |types: &str| is_among(model, types);
        let first = |table: &[(&str, u64)]| table.iter().find(|row| is(row.0)).map(|row| row.1);
        let plain_routing = model.text_type.starts_with("qwen")
            || model.text_type.starts_with("granite")
            || is("cohere2_moe lfm2_moe olmoe phimoe jamba mistral4 gpt_oss deepseek_v4");
        let norms = model.layers.kinds.first().map_or(1, |layer| layer.norms);

        let rotates_copies = is("cohere cohere2 cohere2_moe") && number < 4;
        Self {
            number,
            has_sdpa: !is_eager_only(model) && !is("gemma2 gpt_oss mimo_v2_flash"),
            score: first(&[
                ("llama4 gpt2 mimo_v2_flash", 2 * number),
                ("gpt_oss", 3 * number),
                ("falcon deepseek_v4", number + softmax_bytes(number)),
                ("bloom", 2 * number + softmax_bytes(number)),
            ])
            .unwrap_or(softmax_bytes(number)),
            fused_qkv: is("phi3 gpt2 gpt_bigcode gpt_neox bloom falcon"),
            fused_scan_input: is("qwen3_next"),
            rotation: if rotates_copies || is("olmo2 olmo3") { 4 } else { number },
            rotates_copies,
            always_masks: is("falcon"),
            spare_mask: is("qwen2_moe") && widest_window(model) == 0,
            streams: first(&[
                ("olmo2 olmo3", 1),
                ("gpt2 gpt_bigcode", 3),
                ("stablelm", 4),
                ("gemma3n", 7),
                ("falcon", 1 + norms),
            ])
            .unwrap_or(2),
            norms_outputs: is("olmo2 olmo3"),
            mlp_tensors: first(&[("nemotron_h", 3), ("phi3 glm glm4 glm4v gpt2", 4), ("gpt_neox bloom gemma3n", 5)]),
            expert_tensors: first(&[("deepseek_v4 glm5_next", 6), ("gpt_oss minimax_m3_vl", 7)]).unwrap_or(4),
            routing: if plain_routing { number } else { 4 },
            dense_experts: is("llama4"),
            head_masks: is("minimax_m3_vl"),
            logit_copy: first(&[
                ("mamba mamba2 nemotron_h mllama", 4),
                ("gemma2 gemma3n gemma4 gemma4_unified muse_glimmer falcon_h1", number),
                ("cohere cohere2 cohere2_moe granite granitemoe granitemoehybrid", number),
            ])
            .unwrap_or(0),
            all_logits: is("qwen2_audio minicpmv4_6"),
            window_shortfall: u64::from(!is("mimo_v2_flash")),
        }
    }
}
