//! The catalogue against what transformers builds, and against published file sizes.

use serde_json::json;
use vramplan_model::ggml::{Mix, fit_mixers};
use vramplan_model::{Model, Role, catalogue};

use crate::samples::{changed, known, read};

const FIGURES: &str = include_str!("../../../../tests/measured/models.tsv");

/// Checks every figure in `column`, and that there are at least `cases` of them.
fn check(column: usize, tolerance: f64, cases: usize, predict: fn(&Model) -> u64) {
    let rows = FIGURES.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect::<Vec<_>>());
    let figures: Vec<(&str, u64)> = rows.filter_map(|row| Some((row[0], row[column].parse().ok()?))).collect();
    assert!(figures.len() >= cases, "only {} figures", figures.len());
    for (id, measured) in figures {
        let predicted = predict(&known(id));
        assert!(
            predicted.abs_diff(measured) as f64 <= tolerance * measured as f64,
            "{id}: {predicted}, not {measured}"
        );
    }
}

#[test]
fn total_parameters() {
    check(1, 1e-4, 145, |model| model.parameters().total);
}

#[test]
fn routed_expert_parameters() {
    check(2, 0.0, 145, |model| model.parameters().routed_experts);
}

#[test]
fn tower_parameters() {
    check(3, 1e-3, 145, |model| model.parameters().vision);
}

/// transformers keeps one token fewer than the window, which the tolerance covers.
#[test]
fn cache_bytes() {
    check(4, 2e-3, 140, |model| {
        let caches = model.layers.iter().flat_map(|layer| layer.caches());
        let tokens: u64 = caches.map(|cache| 2 * cache.elements() * cache.entries(32_768)).sum();
        tokens + model.layers.iter().map(|layer| 2 * layer.conv_elements() + 4 * layer.state_elements()).sum::<u64>()
    });
}

#[test]
fn checkpoint_bytes() {
    check(5, 4e-3, 39, |model| model.checkpoint_bytes().0);
}

#[test]
fn every_catalogue_entry_is_of_a_known_family_and_has_a_source() {
    let sources = include_str!("../../catalogue-sources.tsv").lines().filter_map(|line| line.split_once('\t'));
    assert!(sources.map(|(id, _)| id).eq(catalogue::ids()));
    assert!(catalogue::ids().count() >= 120);
    for id in catalogue::ids() {
        let model = known(id);
        assert!(vramplan_model::model_types().any(|(_, name)| name == model.text_type), "{id}");
    }
}

#[test]
fn catalogue_ids_ignore_case_and_outer_spaces() {
    assert_eq!(known(" qwen/qwen3-32b "), known("Qwen/Qwen3-32B"));
    assert_eq!(catalogue::get("Qwen/Qwen3-32"), None);
}

/// The sizes are those of `llama-quantize --dry-run`, build 9222, for the only width that llama.cpp loads.
#[test]
fn a_gguf_of_mamba_has_mixers_twice_as_wide_as_the_model() {
    for (id, changes, mix, measured) in [
        (
            "state-spaces/mamba-2.8b-hf",
            json!({"hidden_size": 3072, "intermediate_size": 2880, "num_hidden_layers": 82, "vocab_size": 38176}),
            "q5_k_m",
            3_462_660_864_u64,
        ),
        (
            "AntonV/mamba2-130m-hf",
            json!({"hidden_size": 512, "num_hidden_layers": 15, "vocab_size": 64560}),
            "q4_k_m",
            42_078_368,
        ),
    ] {
        let mut model = read(&changed(id, changes));
        fit_mixers(&mut model);
        let predicted = Mix::named(mix).unwrap().apply(&model).bytes().0;
        assert!(predicted.abs_diff(measured) < measured / 200, "{id}: {predicted}");
    }
}

/// llama.cpp's loader wants a row for every token.
#[test]
fn a_gguf_pads_the_table_of_per_layer_inputs_to_the_vocabulary() {
    let mut config = changed("google/gemma-4-E2B-it", json!({}));
    config["text_config"]["vocab_size"] = json!(300_000);
    let outer = Mix::USUAL.apply(&read(&config)).outer;
    assert_eq!(outer.iter().find(|tensor| tensor.role == Role::Lookup).unwrap().rows, 300_000);
}

/// Each total is that of the model that transformers builds. Where it ignores the changed key and vLLM honours it, the
/// change was given to transformers in the form that it reads: `mlp_layer_types`, or `text_config`.
#[test]
fn changed_keys_give_the_parameters_that_engines_build() {
    for (id, changes, total) in [
        ("tencent/Hy3-preview", json!({"first_k_dense_replace": 3}), 288_073_605_120_u64),
        ("zai-org/GLM-4.7-Flash", json!({"first_k_dense_replace": 0}), 30_494_024_448),
        ("zai-org/GLM-4.1V-9B-Thinking", json!({"num_hidden_layers": 10}), 4_173_706_752),
        ("meta-models/Muse-Glimmer-30B", json!({"text_config": {"tie_word_embeddings": true}}), 29_776_626_688),
        (
            "Qwen/Qwen3-VL-2B-Instruct",
            json!({"tie_word_embeddings": null, "text_config": {"tie_word_embeddings": true}}),
            2_438_696_960,
        ),
        ("Qwen/Qwen3-VL-2B-Instruct", json!({"vision_config": {"in_channels": 6}}), 2_129_104_896),
        ("LiquidAI/LFM2.5-1.2B-Thinking", json!({"tie_word_embeddings": false, "tie_embedding": true}), 1_170_340_608),
    ] {
        let predicted = read(&changed(id, changes)).parameters().total;
        assert!(predicted.abs_diff(total) < total / 10_000, "{id}: {predicted}");
    }
}
