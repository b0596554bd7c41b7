//! Reading a `config.json`, and reducing it to the keys that matter.

mod depth;
mod edit;
mod json;
pub mod keys;
mod pack;
mod parse;
mod reduced;
mod refusal;
mod section;

pub use edit::Dimension;
pub use json::{Json, Member};
pub use section::{Findings, Keys, Section};

use crate::families::{self, towers};
use crate::{Dtype, Error, Model, RopeScaling, Rotary, checkpoint, quantisation};

const MAX_TYPE_NAME: usize = 100;

impl Model {
    /// Reads a `config.json`.
    ///
    /// ```
    /// let config = br#"{"model_type": "llama", "hidden_size": 576, "intermediate_size": 1536, "vocab_size": 49152,
    ///     "num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3, "tie_word_embeddings": true}"#;
    /// assert_eq!(vramplan_model::Model::from_config(config)?.parameters().total, 134_515_008);
    /// # Ok::<(), vramplan_model::Error>(())
    /// ```
    pub fn from_config(config: &[u8]) -> Result<Self, Error> {
        Self::from_configs(config, None)
    }

    /// Reads a `config.json`, with the `hf_quant_config.json` beside it if there is one.
    pub fn from_configs(config: &[u8], quantisation: Option<&[u8]>) -> Result<Self, Error> {
        let mut json = Json::parse(config)?;
        if let Some(file) = quantisation {
            let file =
                Json::parse(file).map_err(|error| Error::Checkpoint(format!("in hf_quant_config.json, {error}")))?;
            quantisation::adopt(&mut json, &file)?;
        }
        Self::from_json(json)
    }

    /// Reads a config that has been parsed.
    pub(crate) fn from_json(mut json: Json) -> Result<Self, Error> {
        quantisation::condense(&mut json)?;
        let findings = Findings::default();
        let outer = Section::new(&json, &findings);
        let model = match outer.text("gguf") {
            "" => derive(&outer),
            summary => checkpoint::gguf_model(summary),
        };
        let measured = outer.text("measured");
        // What follows a fault is worked out from stand-ins, so the fault comes first.
        let mut model = findings.error.take().map_or(model, Err)?;
        if !measured.is_empty() {
            checkpoint::apply_measured(&mut model, measured)?;
        }
        model.config = reduced::write(&json);
        Ok(model)
    }

    /// Reads a config of the catalogue, which is reduced already and holds nothing from a checkpoint's headers.
    pub(crate) fn from_reduced(config: &str) -> Option<Self> {
        let mut model = derive(&Section::new(&reduced::read(config), &Findings::default())).ok()?;
        model.config = config.into();
        Some(model)
    }
}

/// The model whose config is `outer`, with the tensors and formats that follow from it.
fn derive(outer: &Section) -> Result<Model, Error> {
    let mut model = describe(outer)?.with_derived_weights()?;
    quantisation::apply(outer, &mut model);
    Ok(model)
}

/// The parts of the model whose config is `outer`.
fn describe(outer: &Section) -> Result<Model, Error> {
    let model_type = outer.text("model_type");
    if model_type.is_empty() {
        return Err(refusal::without_model_type(outer.json));
    }
    let nested = outer.section("text_config");
    let text = if nested.exists() { &nested } else { outer };
    let text_type = Some(text.text("model_type")).filter(|name| !name.is_empty()).unwrap_or(model_type);
    let text_type = text_type.trim_end_matches("_text_model").trim_end_matches("_text");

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

    let mut model = family.read(&text);
    model.model_type = model_type.into();
    model.text_type = text_type.into();
    let forwarded = wrapper.is_some_and(|wrapper| wrapper.forwards_tie) && text.flag(keys::TIED);
    let stated = outer.switch(keys::TIED).or_else(|| text.switch(keys::TIED));
    model.tied = family.can_tie() && (forwarded || stated.unwrap_or(model.tied));
    model.dtype = dtype(outer, keys::DTYPE).or_else(|| dtype(&text, keys::DTYPE)).unwrap_or_default();
    model.state_dtype = dtype(&text, "mamba_ssm_cache_dtype mamba_ssm_dtype");
    model.rotary = Rotary { local_table: model.rotary.local_table, ..rotary(&text) };
    if let Some(wrapper) = wrapper {
        wrapper.read(outer, &mut model);
    }
    quantisation::section(outer);

    if known.is_none() {
        // A key that is missing matters less than those that are not understood.
        refusal::check_accounted_for(text.json, text_type).inspect_err(|_| outer.forget_fault())?;
        model.notes.push(format!("`{text_type}` is not a known model type. It is planned as a plain decoder."));
    }
    let has_towers = ["vision_config", "audio_config"].iter().any(|key| outer.json.get(key).is_some());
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
    match Dtype::from_name(name) {
        Some(dtype @ (Dtype::F32 | Dtype::Bf16 | Dtype::F16)) => return Some(dtype),
        _ if matches!(name, "" | "auto") => {}
        _ => config.unsupported(keys, name),
    }
    None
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
