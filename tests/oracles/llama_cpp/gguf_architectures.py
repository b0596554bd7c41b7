"""What llama.cpp's converter writes for each architecture."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from gguf_model import Config, Model, expert_count, first, head_dim, kv_heads, layers, load_config, real, rope, start


def llama(c: Config) -> Model:
    m = start("llama", c)
    m.set({"rope.dimension_count": head_dim(c)})
    if rope(c)["rope_type"] == "llama3":
        m.add("rope_freqs.weight", head_dim(c) // 2)
    for i in layers(c):
        m.norms(i, "attn_norm", "ffn_norm")
        m.attention(i, c)
        if expert_count(c):
            m.moe(i, c["intermediate_size"], expert_count(c))
        else:
            m.ffn(i, c["intermediate_size"])
    return m


def qwen(c: Config) -> Model:
    m = start(c["model_type"].replace("_", ""), c)
    for i in layers(c):
        m.norms(i, "attn_norm", "ffn_norm")
        m.attention(i, c, bias=m.arch == "qwen2")
        if m.arch != "qwen2":
            m.norms(i, "attn_q_norm", "attn_k_norm", width=head_dim(c))
        if expert_count(c):
            m.moe(i, c["moe_intermediate_size"], expert_count(c))
        else:
            m.ffn(i, c["intermediate_size"])
    return m


def qwen_delta_net(c: Config) -> Model:
    """Qwen3-Next and Qwen3.5, without the multi-token-prediction block."""
    is_next = c["model_type"] == "qwen3_next"
    m = start("qwen3next" if is_next else "qwen35moe" if expert_count(c) else "qwen35", c)
    heads, groups = c["linear_num_value_heads"], c["linear_num_key_heads"]
    state, conv = c["linear_key_head_dim"], c["linear_conv_kernel_dim"]
    inner = heads * c["linear_value_head_dim"]
    channels = inner + 2 * groups * state
    interval = c.get("full_attention_interval", 4)
    m.ssm_keys(conv, inner, state, heads, groups)
    m.set({
        "full_attention_interval": interval,
        "rope.dimension_count": int(head_dim(c) * rope(c).get("partial_rotary_factor", 0.25)),
        "rope.dimension_sections": None if is_next else [*rope(c)["mrope_section"], 0],
        "expert_shared_feed_forward_length": c.get("shared_expert_intermediate_size"),
    })  # fmt: skip
    for i in layers(c):
        m.norms(i, "attn_norm", "post_attention_norm")
        if (i + 1) % interval == 0:
            m.attention(i, c, gated=True)
            m.norms(i, "attn_q_norm", "attn_k_norm", width=head_dim(c))
        else:
            m.linear(i, "attn_qkv", m.embd, channels)
            m.linear(i, "attn_gate", m.embd, inner)
            m.linear(i, "ssm_conv1d", conv, channels)
            m.add("ssm_dt.bias", heads, layer=i)
            m.add("ssm_a", heads, layer=i)
            if is_next:
                m.linear(i, "ssm_ba", m.embd, 2 * heads)
            else:
                m.linear(i, "ssm_alpha", m.embd, heads)
                m.linear(i, "ssm_beta", m.embd, heads)
            m.norms(i, "ssm_norm", width=state)
            m.linear(i, "ssm_out", inner, m.embd)
        if expert_count(c):
            m.moe(i, c["moe_intermediate_size"], expert_count(c))
            m.linear(i, "ffn_gate_inp_shexp", m.embd)
            m.ffn(i, c["shared_expert_intermediate_size"], "_shexp")
        else:
            m.ffn(i, c["intermediate_size"])
    return m


GEMMA_NORMS = ("attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm")
GEMMA3_DEFAULTS: Config = {
    "vocab_size": 262208, "head_dim": 256, "num_attention_heads": 8, "num_key_value_heads": 4,
    "max_position_embeddings": 131072, "rope_theta": 1e6,
}  # fmt: skip


def gemma(c: Config) -> Model:
    arch = c["model_type"].removesuffix("_text")
    c = GEMMA3_DEFAULTS | c if arch == "gemma3" else c
    m = start(arch, c, tied=True)
    m.set({
        "attention.sliding_window": c["sliding_window"],
        "attn_logit_softcapping": real(c.get("attn_logit_softcapping")),
        "final_logit_softcapping": real(c.get("final_logit_softcapping")),
    })  # fmt: skip
    for i in layers(c):
        m.norms(i, *GEMMA_NORMS)
        m.attention(i, c)
        if arch == "gemma3":
            m.norms(i, "attn_q_norm", "attn_k_norm", width=head_dim(c))
        m.ffn(i, c["intermediate_size"])
    return m


def gemma4(c: Config) -> Model:
    m = start("gemma4", c, tied=True)
    count, shared = c["num_hidden_layers"], c["num_kv_shared_layers"]
    per_layer = c.get("hidden_size_per_layer_input") or 0
    sliding = [kind == "sliding_attention" for kind in c["layer_types"]]
    sliding[-1] = False  # the converter reads the config through transformers, which makes the last layer full
    global_kv, wide = c.get("num_global_key_value_heads"), c.get("use_double_wide_mlp")
    kv = [kv_heads(c) if s else global_kv or kv_heads(c) for s in sliding]
    widths = [c["intermediate_size"] * (2 if wide and i >= count - shared else 1) for i in layers(c)]
    m.set({
        "attention.head_count_kv": kv if global_kv else None,
        "feed_forward_length": widths if wide else None,
        "attention.sliding_window": c["sliding_window"],
        "attention.sliding_window_pattern": sliding,
        "attention.shared_kv_layers": shared,
        "embedding_length_per_layer_input": per_layer,
        "final_logit_softcapping": real(c.get("final_logit_softcapping")),
        "rope.freq_base_swa": float(c["rope_parameters"]["sliding_attention"]["rope_theta"]),
    })  # fmt: skip
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        m.set({key: c["global_head_dim"], f"{key}_swa": c["head_dim"]})
    m.add("rope_freqs.weight", c["global_head_dim"] // 2)
    if per_layer:
        m.add("per_layer_token_embd.weight", per_layer * count, c["vocab_size"])
        m.add("per_layer_model_proj.weight", m.embd, per_layer * count)
        m.add("per_layer_proj_norm.weight", per_layer)
    for i in layers(c):
        dim = c["head_dim"] if sliding[i] else c["global_head_dim"]
        m.norms(i, *GEMMA_NORMS)
        m.norms(i, "attn_q_norm", "attn_k_norm", width=dim)
        m.linear(i, "attn_q", m.embd, dim * c["num_attention_heads"])
        m.linear(i, "attn_k", m.embd, dim * kv[i])
        if sliding[i] or not c.get("attention_k_eq_v"):
            m.linear(i, "attn_v", m.embd, dim * kv[i])
        m.linear(i, "attn_output", dim * c["num_attention_heads"], m.embd)
        m.linear(i, "layer_output_scale", 1)
        m.ffn(i, widths[i])
        if experts := expert_count(c):
            width = first(c, "moe_intermediate_size", "expert_intermediate_size")
            m.norms(i, "pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2")
            m.linear(i, "ffn_gate_inp", m.embd, experts)
            m.add("ffn_gate_inp.scale", m.embd, layer=i)
            m.linear(i, "ffn_gate_up_exps", m.embd, 2 * width, experts)
            m.linear(i, "ffn_down_exps", width, m.embd, experts)
            m.add("ffn_down_exps.scale", experts, layer=i)
        if per_layer:
            m.linear(i, "inp_gate", m.embd, per_layer)
            m.linear(i, "proj", per_layer, m.embd)
            m.norms(i, "post_norm")
    return m


def gpt_oss(c: Config) -> Model:
    m = start("gpt-oss", c)
    m.set({"attention.sliding_window": c["sliding_window"], "expert_feed_forward_length": c["intermediate_size"]})
    for i in layers(c):
        m.norms(i, "attn_norm", "post_attention_norm")
        m.attention(i, c, bias=True, out_bias=True)
        m.linear(i, "attn_sinks", c["num_attention_heads"])
        m.moe(i, c["intermediate_size"], expert_count(c), bias=True)
    return m


def dense_or_routed(m: Model, c: Config, layer: int, *, router_bias: bool) -> None:
    if layer < c["first_k_dense_replace"]:
        m.ffn(layer, c["intermediate_size"])
        return
    m.moe(layer, c["moe_intermediate_size"], expert_count(c))
    m.ffn(layer, c["moe_intermediate_size"] * c["n_shared_experts"], "_shexp")
    if router_bias:
        m.add("exp_probs_b.bias", expert_count(c), layer=layer)


def deepseek(c: Config) -> Model:
    m = start("deepseek2", c)
    heads, q_rank, kv_rank = c["num_attention_heads"], c.get("q_lora_rank"), c["kv_lora_rank"]
    plain, rotary, v_dim = c["qk_nope_head_dim"], c["qk_rope_head_dim"], c["v_head_dim"]
    mscale = rope(c).get("mscale_all_dim")
    m.set({
        "attention.head_count_kv": 1,
        "attention.q_lora_rank": q_rank,
        "attention.kv_lora_rank": kv_rank,
        "attention.key_length": kv_rank + rotary,
        "attention.value_length": kv_rank,
        "attention.key_length_mla": plain + rotary,
        "attention.value_length_mla": v_dim,
        "rope.dimension_count": rotary,
        "rope.scaling.yarn_log_multiplier": None if mscale is None else 0.1 * mscale,
    })  # fmt: skip
    for i in layers(c):
        m.norms(i, "attn_norm", "ffn_norm")
        if q_rank:
            m.linear(i, "attn_q_a", m.embd, q_rank)
            m.norms(i, "attn_q_a_norm", width=q_rank)
            m.linear(i, "attn_q_b", q_rank, heads * (plain + rotary))
        else:
            m.linear(i, "attn_q", m.embd, heads * (plain + rotary))
        m.linear(i, "attn_kv_a_mqa", m.embd, kv_rank + rotary)
        m.norms(i, "attn_kv_a_norm", width=kv_rank)
        m.linear(i, "attn_k_b", plain, kv_rank, heads)
        m.linear(i, "attn_v_b", kv_rank, v_dim, heads)
        m.linear(i, "attn_output", heads * v_dim, m.embd)
        dense_or_routed(m, c, i, router_bias=c.get("topk_method") == "noaux_tc")
    return m


def glm4_moe(c: Config) -> Model:
    extra = c.get("num_nextn_predict_layers", 0)
    m = start("glm4moe", c, extra_layers=extra)
    m.set({
        "rope.dimension_count": int(head_dim(c) * rope(c).get("partial_rotary_factor", 0.5)),
        "expert_gating_func": 2,
    })  # fmt: skip
    for i in range(c["num_hidden_layers"] + extra):
        m.norms(i, "attn_norm", "post_attention_norm")
        m.attention(i, c, bias=c["attention_bias"])
        if c.get("use_qk_norm"):
            m.norms(i, "attn_q_norm", "attn_k_norm", width=head_dim(c))
        dense_or_routed(m, c, i, router_bias=True)
        if i >= c["num_hidden_layers"]:
            m.norms(i, "nextn.enorm", "nextn.hnorm", "nextn.shared_head_norm")
            m.linear(i, "nextn.eh_proj", 2 * m.embd, m.embd)
            m.linear(i, "nextn.embed_tokens", m.embd, c["vocab_size"])
            m.linear(i, "nextn.shared_head_head", m.embd, c["vocab_size"])
    return m


def phi3(c: Config) -> Model:
    m = start("phi3", c)
    rotary = int(head_dim(c) * rope(c).get("partial_rotary_factor", 1))
    m.set({
        "rope.dimension_count": rotary,
        "rope.scaling.original_context_length": c.get("original_max_position_embeddings"),
        "attention.sliding_window": c.get("sliding_window") or 0,
    })  # fmt: skip
    if "long_factor" in rope(c):
        m.add("rope_factors_long.weight", rotary // 2)
        m.add("rope_factors_short.weight", rotary // 2)
    for i in layers(c):
        m.norms(i, "attn_norm", "ffn_norm")
        m.linear(i, "attn_qkv", m.embd, m.embd + 2 * kv_heads(c) * head_dim(c))
        m.linear(i, "attn_output", m.embd, m.embd)
        m.linear(i, "ffn_up", m.embd, 2 * c["intermediate_size"])
        m.linear(i, "ffn_down", c["intermediate_size"], m.embd)
    return m


def granite_hybrid(c: Config) -> Model:
    m = start("granitehybrid", c)
    ssm = (c["mamba_d_conv"], c["mamba_expand"] * m.embd, c["mamba_d_state"], c["mamba_n_heads"], c["mamba_n_groups"])
    attends = [kind == "attention" for kind in c["layer_types"]]
    m.ssm_keys(*ssm)
    m.set({
        "context_length": None if all(attends) else 2**20,
        "attention.head_count_kv": [kv_heads(c) if a else 0 for a in attends],
        "rope.dimension_count": head_dim(c),
        "rope.scaling.finetuned": all(attends),
        "expert_shared_feed_forward_length": c["shared_intermediate_size"],
        "attention.scale": float(c["attention_multiplier"]),
        "embedding_scale": float(c["embedding_multiplier"]),
        "residual_scale": float(c["residual_multiplier"]),
        "logit_scale": float(c["logits_scaling"]),
    })  # fmt: skip
    for i in layers(c):
        m.norms(i, "attn_norm", "ffn_norm")
        if attends[i]:
            m.attention(i, c)
        else:
            m.mamba2(i, *ssm)
        if expert_count(c):
            m.moe(i, c["intermediate_size"], expert_count(c))
        m.ffn(i, c["shared_intermediate_size"], "_shexp" if expert_count(c) else "")
    return m


def nemotron_h(c: Config) -> Model:
    m = start("nemotron_h_moe" if expert_count(c) else "nemotron_h", c)
    heads, pattern = c["mamba_num_heads"], c["hybrid_override_pattern"]
    ssm = (c["conv_kernel"], heads * c["mamba_head_dim"], c["ssm_state_size"], heads, c["n_groups"])
    width = c["moe_intermediate_size" if expert_count(c) else "intermediate_size"]
    m.ssm_keys(*ssm)
    m.set({
        "context_length": 2**20,
        "attention.head_count_kv": [kv_heads(c) if kind == "*" else 0 for kind in pattern],
        "attention.key_length": head_dim(c),
        "attention.value_length": head_dim(c),
        "attention.layer_norm_epsilon": float(c["layer_norm_epsilon"]),
        "feed_forward_length": [width if kind in "-E" else 0 for kind in pattern],
        "rope.scaling.finetuned": False,
        "expert_shared_feed_forward_length": c.get("moe_shared_expert_intermediate_size"),
    })  # fmt: skip
    for i, kind in enumerate(pattern):
        m.norms(i, "attn_norm")
        if kind == "M":
            m.mamba2(i, *ssm)
        elif kind == "*":
            m.attention(i, c)
        elif kind == "-":
            m.ffn(i, width, gate=False)
        else:
            m.moe(i, width, expert_count(c), gate=False)
            m.add("exp_probs_b.bias", expert_count(c), layer=i)
            m.ffn(i, c["moe_shared_expert_intermediate_size"], "_shexp", gate=False)
    return m


def mamba(c: Config) -> Model:
    second = c["model_type"] == "mamba2"
    m = start("mamba2" if second else "mamba", c | {"head_dim": None}, tied=not second)
    conv, inner, state = c["conv_kernel"], 2 * m.embd, c["state_size"]
    rank = c["num_heads" if second else "time_step_rank"]
    m.ssm_keys(conv, inner, state, rank, c["n_groups"] if second else None)
    m.set({"feed_forward_length": 0, "attention.head_count": 0})
    if not second:
        m.set({"ssm.dt_b_c_rms": c["model_type"] == "falcon_mamba"})
    for i in layers(c):
        m.norms(i, "attn_norm")
        if second:
            m.mamba2(i, conv, inner, state, rank, c["n_groups"])
            continue
        m.linear(i, "ssm_in", m.embd, 2 * inner)
        m.linear(i, "ssm_conv1d", conv, inner, bias=True)
        m.linear(i, "ssm_x", inner, rank + 2 * state)
        m.linear(i, "ssm_dt", rank, inner, bias=True)
        m.add("ssm_a", state, inner, layer=i)
        m.add("ssm_d", inner, layer=i)
        m.linear(i, "ssm_out", inner, m.embd)
    return m


BUILDERS: dict[str, Callable[[Config], Model]] = {
    "llama": llama, "mistral": llama, "mixtral": llama,
    "qwen2": qwen, "qwen3": qwen, "qwen3_moe": qwen,
    "qwen3_next": qwen_delta_net, "qwen3_5_text": qwen_delta_net, "qwen3_5_moe_text": qwen_delta_net,
    "gemma2": gemma, "gemma3_text": gemma, "gemma4_text": gemma4,
    "gpt_oss": gpt_oss, "deepseek_v2": deepseek, "deepseek_v3": deepseek, "kimi_k2": deepseek,
    "glm4_moe": glm4_moe, "phi3": phi3, "granitemoehybrid": granite_hybrid, "nemotron_h": nemotron_h,
    "mamba": mamba, "falcon_mamba": mamba, "mamba2": mamba,
}  # fmt: skip


def build(config: Path) -> Model:
    c = load_config(config)
    if c.get("model_type") not in BUILDERS:
        raise SystemExit(f"{config.name}: model_type {c.get('model_type')!r} is not supported")
    m = BUILDERS[c["model_type"]](c)
    m.metadata |= {"general.name": model_name(config), "tokenizer.ggml.model": "none"}
    return m


def model_name(config: Path) -> str:
    return config.stem.split("--")[-1]
