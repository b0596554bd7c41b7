use vramplan_model::{Bytes, Dtype, Format, Group, Model};

use super::writers::{CONFIG, CONFIG_BYTES, index, llama_tensors, safetensors, string};
use super::{Files, done, model, refusal, run};

fn measured(config: &str, dtype: &str, tensors: &[(String, u64)]) -> Model {
    model(&[("config.json", config.as_bytes()), ("model.safetensors", &safetensors(dtype, tensors))])
}

fn group_bytes(model: &Model, group: Group) -> u64 {
    let mut bytes = 0;
    model.weights.for_each(&mut |tensor, layers| bytes += u64::from(tensor.group == group) * tensor.bytes().0 * layers);
    bytes
}

/// The config still gives a model, and this is why it was not measured.
fn problem(weights: Files) -> String {
    let loaded = done(run(&[&[("config.json", CONFIG.as_bytes())], weights].concat(), None));
    assert_eq!((loaded.model.measured, loaded.model.checkpoint_bytes()), (false, Bytes(CONFIG_BYTES)));
    loaded.problem.expect("the files are bad").to_string()
}

#[test]
fn headers_that_agree_with_the_config_confirm_each_tensor() {
    let mut model = measured(CONFIG, "BF16", &llama_tensors());
    for tensor in model.weights.iter_mut() {
        assert_eq!(tensor.measured.take(), Some(tensor.bytes()));
    }
    assert_eq!(model.weights, Model::from_config(CONFIG.as_bytes()).unwrap().weights);
}

#[test]
fn measured_sizes_replace_derived_ones_part_by_part_and_survive_a_link() {
    let mut tensors = llama_tensors();
    tensors.iter_mut().filter(|(name, _)| name.contains("layers.1.mlp")).for_each(|(_, bytes)| *bytes /= 2);
    tensors.push(("model.layers.1.mlp.up_proj.weight_scale".into(), 4));
    let model = measured(CONFIG, "BF16", &tensors);
    assert_eq!(group_bytes(&model, Group::DenseMlp), 3 * 16_384 + 3 * 8192 + 4);
    assert_eq!(group_bytes(&model, Group::Attention), 2 * 2 * 12_288);
    assert_eq!(Model::unpack(&model.pack()).unwrap(), model);
}

#[test]
fn an_override_that_changes_no_tensor_keeps_all_that_the_files_showed() {
    let mut tensors = llama_tensors();
    tensors.retain(|(name, _)| !name.contains("lm_head"));
    tensors.push(("model.rotary_emb.inv_freq".into(), 64));
    let model = measured(CONFIG, "BF16", &tensors);
    let longer = model.with_overrides(r#"{"max_position_embeddings": 777}"#).unwrap();
    assert_eq!((longer.trained_length, longer.tied, longer.unloaded), (777, true, Bytes(64)));
    assert_eq!(Model::unpack(&longer.pack()).unwrap().weights, model.weights);
    assert!(!model.with_overrides(r#"{"vocab_size": 777}"#).unwrap().measured);
}

#[test]
fn the_files_dtype_wins_over_the_configs() {
    let doubled: Vec<_> = llama_tensors().into_iter().map(|(name, bytes)| (name, 2 * bytes)).collect();
    let model = measured(CONFIG, "F32", &doubled);
    assert_eq!(model.checkpoint_bytes(), Bytes(2 * CONFIG_BYTES));
    assert_eq!(model.weights.outer[0].format, Format::Plain(Dtype::F32));
}

#[test]
fn a_config_with_no_dtype_takes_the_files() {
    assert_eq!(measured(&CONFIG.replace("torch_dtype", "unused"), "F16", &llama_tensors()).dtype, Dtype::F16);
    assert_eq!(measured(CONFIG, "F16", &llama_tensors()).dtype, Dtype::Bf16);
}

#[test]
fn files_far_from_their_config_are_noted() {
    assert_eq!(measured(CONFIG, "BF16", &llama_tensors()).notes, [""; 0]);
    let narrow = measured(&CONFIG.replace("128", "32"), "BF16", &llama_tensors());
    assert!(narrow.notes[0].starts_with("The weight files hold 169.6 KiB, where the config implies 97.6 KiB"));
}

#[test]
fn what_no_engine_loads_counts_only_in_the_checkpoint() {
    let mut tensors = llama_tensors();
    tensors.push(("model.layers.0.self_attn.rotary_emb.inv_freq".into(), 32));
    tensors.push(("mtp.layers.0.mlp.up_proj.weight".into(), 1000));
    let model = measured(&CONFIG.replace('{', r#"{"tie_word_embeddings": true,"#), "BF16", &tensors);
    assert_eq!(model.checkpoint_bytes(), Bytes(CONFIG_BYTES + 1032));
    assert_eq!(model.weights.bytes(), Bytes(CONFIG_BYTES - 12_800));
}

#[test]
fn a_head_that_is_not_stored_is_tied_and_a_tower_that_is_stored_counts() {
    let mut tensors = llama_tensors();
    tensors.retain(|(name, _)| name != "lm_head.weight");
    tensors.push(("vision_tower.encoder.layers.0.mlp.fc1.weight".into(), 500));
    let model = measured(CONFIG, "BF16", &tensors);
    assert!(model.tied);
    assert_eq!([Group::Head, Group::Towers].map(|group| group_bytes(&model, group)), [0, 500]);
}

#[test]
fn routed_experts_are_told_from_their_router() {
    let config =
        CONFIG.replace("llama", "mixtral").replace('{', r#"{"num_local_experts": 4, "num_experts_per_tok": 2,"#);
    let mut tensors = llama_tensors();
    tensors.retain(|(name, _)| !name.contains("mlp"));
    for layer in 0..2 {
        let moe = format!("model.layers.{layer}.block_sparse_moe");
        tensors.extend((0..4).map(|expert| (format!("{moe}.experts.{expert}.w1.weight"), 1000)));
        tensors.push((format!("{moe}.gate.weight"), 512));
    }
    let model = measured(&config, "BF16", &tensors);
    assert_eq!([Group::RoutedExperts, Group::SharedExperts].map(|group| group_bytes(&model, group)), [8000, 1024]);
}

#[test]
fn the_index_decides_which_shards_count() {
    let tensors = llama_tensors();
    let (first, second) = tensors.split_at(7);
    let files = [
        ("config.json", CONFIG.as_bytes()),
        ("consolidated.safetensors", &safetensors("BF16", &tensors)),
        ("model.safetensors.index.json", &index(&[("model-1-of-2.safetensors", first), ("rest.safetensors", second)])),
        ("model-1-of-2.safetensors", &safetensors("BF16", first)),
        ("rest.safetensors", &safetensors("BF16", second)),
    ];
    assert_eq!(model(&files).checkpoint_bytes(), Bytes(CONFIG_BYTES));
    assert!(model(&[files[0], files[2], ("model.safetensors", files[1].1)]).measured, "the index is left over");
    assert_eq!(problem(&files[1..4]), "rest.safetensors is missing: all shards are needed");
    assert_eq!(problem(&files[3..4]), "model-00002-of-2.safetensors is missing: all shards are needed");
    assert_eq!(refusal(&files[4..]), "rest.safetensors holds only weights: give the model's config.json too");
}

#[test]
fn bad_weight_files_name_their_cause_and_leave_the_configs_sizes() {
    let good = safetensors("BF16", &llama_tensors());
    let nested =
        |depth: usize| string(&format!(r#"{{"__metadata__":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1)));
    let claiming = |length: u64| [&length.to_le_bytes()[..], b"{"].concat();
    for (file, message) in [
        (Vec::new(), "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n".into(), "is a Git LFS pointer"),
        (b"<html><body>502</body></html>".into(), "is an HTML page"),
        (b"PK\x03\x04 a pickle".into(), "is not a safetensors file"),
        (good[..100].into(), "ends inside its header"),
        (claiming(256 << 20), "ends inside its header"),
        (claiming((256 << 20) + 1), "limit of 256 MiB"),
        (claiming(u64::MAX), "limit of 256 MiB"),
        (nested(64), "have no layer 0"),
        (nested(65), "limit of 64 levels of nesting"),
        (string(r#"{"a":{"data_offsets":[8,0]}}"#), "no valid data_offsets"),
        (string(r#"{"a":{"data_offsets":[0,8]},"b":{"data_offsets":[0,8]}}"#), "overlap or leave gaps"),
        (safetensors("BF16", &llama_tensors()[..12]), "have no layer 1"),
        (safetensors("BF16", &[("lm_head.weight".into(), 1 << 53)]), "limit of 2^53 bytes"),
    ] {
        let problem = problem(&[("model.safetensors", &file)]);
        assert!(problem.contains(message), "{problem}, not {message}");
    }
}

#[test]
fn an_index_may_have_a_million_tensors_and_no_more() {
    let with = |tensors: usize| {
        let index = format!(r#"{{"weight_map":{{{}"":"s"}}}}"#, r#""":"s","#.repeat(tensors - 1));
        problem(&[("model.safetensors.index.json", index.as_bytes())])
    };
    assert!(with(1_000_000).starts_with("s is missing"));
    assert!(with(1_000_001).contains("limit of 1,000,000 tensors"));
}

#[test]
fn headers_may_have_a_million_tensors_and_no_more() {
    let with = |tensors: usize| {
        let entries = vec![r#""0.experts.0":{"data_offsets":[0,0]}"#; tensors].join(",");
        problem(&[("model.safetensors", &string(&format!("{{{entries}}}")))])
    };
    assert!(with(1_000_000).contains("have no layer 0"));
    assert!(with(1_000_001).contains("limit of 1,000,000 tensors"));
}
