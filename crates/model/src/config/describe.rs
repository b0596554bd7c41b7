//! From a config to parts: finds the text decoder's family and the wrapper around it, and reads what all share.

use super::{Json, Keys, Section, keys, refusal};
use crate::families::{self, towers};
use crate::{Dtype, Error, Model, RopeScaling, Rotary, quantisation};

const MAX_TYPE_NAME: usize = 100;

/// The parts of the model whose config is `outer`.
pub fn describe(outer: &Section) -> Result<Model, Error> {
    let model_type = outer.text("model_type");
    if model_type.is_empty() {
        return Err(refusal::without_model_type(outer.json));
    }
    let nested = outer.section("text_config");
    let text = if nested.exists() { &nested } else { outer };
    let text_type = Some(text.text("model_type")).filter(|name| !name.is_empty()).unwrap_or(model_type);
    let text_type = text_type.strip_suffix("_text_model").or(text_type.strip_suffix("_text")).unwrap_or(text_type);

    if model_type.len().max(text_type.len()) > MAX_TYPE_NAME {
        return Err(Error::Invalid { key: "model_type".into(), expected: "a name of at most 100 characters" });
    }

    let wrapper = towers::find(model_type);
    let known = families::find(text_type).or_else(|| families::find_by_class(architecture(text)));
    if known.is_none() {
        refusal::check_decoder(outer.json, model_type, architecture(outer))?;
    }
    let (text_type, family) = known.unwrap_or((text_type, &families::PLAIN));
    let text = text.with_defaults(&[family.defaults, wrapper.map_or("", |wrapper| wrapper.text_defaults)]);

    let weights_dtype = dtype(outer, keys::DTYPE).or_else(|| dtype(&text, keys::DTYPE)).unwrap_or_default();
    let mut model = family.read(&text, weights_dtype);
    model.model_type = model_type.into();
    model.text_type = text_type.into();
    let forwarded = wrapper.is_some_and(|wrapper| wrapper.forwards_tie) && text.flag(keys::TIED);
    let stated = outer.switch(keys::TIED).or_else(|| text.switch(keys::TIED));
    model.tied = family.can_tie() && (forwarded || stated.unwrap_or(model.tied));
    model.state_dtype = dtype(&text, "mamba_ssm_cache_dtype mamba_ssm_dtype");
    model.rotary = Rotary { local_table: model.rotary.local_table, ..rotary(&text) };
    if let Some(wrapper) = wrapper {
        wrapper.read(outer, &mut model);
    }
    // It is read later, and is accounted for.
    quantisation::section(outer);

    if known.is_none() {
        // A key that is missing matters less than those that are not understood.
        refusal::check_accounted_for(text.json, text_type).inspect_err(|_| outer.forget_fault())?;
        model.notes.push(format!("`{text_type}` is not a known model type. It is planned as a plain decoder."));
    }
    let has_towers = outer.json.get("vision_config").or(outer.json.get("audio_config")).is_some();
    if wrapper.is_none() && (nested.exists() || has_towers) {
        refusal::check_accounted_for(outer.json, model_type)?;
    }
    Ok(model)
}

/// The first class in `architectures`.
fn architecture<'a>(config: &'a Section) -> &'a str {
    config.list("architectures").and_then(<[Json]>::first).and_then(Json::as_str).unwrap_or_default()
}

fn dtype(config: &Section, keys: Keys) -> Option<Dtype> {
    let name = config.text(keys);
    if matches!(name, "" | "auto") {
        return None;
    }
    let dtype = Dtype::from_name(name).filter(|dtype| matches!(dtype, Dtype::F32 | Dtype::Bf16 | Dtype::F16));
    if dtype.is_none() {
        config.unsupported(keys, name);
    }
    dtype
}

fn rotary(text: &Section) -> Rotary {
    const ORIGINAL: &str = "original_max_position_embeddings";
    let all = text.section(keys::ROPE);
    let full = all.section("full_attention");
    let rope = if full.exists() { &full } else { &all };
    let scaling = match rope.text("rope_type type") {
        "linear" => RopeScaling::Linear,
        "dynamic" => RopeScaling::Dynamic,
        "yarn" | "deepseek_yarn" => RopeScaling::Yarn,
        "longrope" | "su" => RopeScaling::LongRope,
        "llama3" => RopeScaling::Llama3,
        _ => RopeScaling::None,
    };
    Rotary {
        scaling,
        factor: rope.factor("factor").unwrap_or(0.0),
        original_length: rope.rows(ORIGINAL).or_else(|| text.rows(ORIGINAL)).unwrap_or(0),
        multimodal: rope.value("mrope_section").is_some(),
        local_table: false,
    }
}
