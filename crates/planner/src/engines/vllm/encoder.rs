//! The image encoder's part in the profile run, which encodes as many of the largest images as one step may hold.

use vramplan_model::{Bytes, Json, Role, TowerKind, product};

use super::constants::ENCODER_STREAMS;
use super::settings::{GEMMA_4_VIDEO, Settings};
use super::{kernels, keys};
use crate::Error;
use crate::engines::Setup;
use crate::scenario::keys as shared;
use crate::vision::{Image, patch_elements};

#[derive(Default)]
pub(super) struct Encoder {
    /// Whether the towers' weights are loaded.
    pub is_loaded: bool,
    /// The most that encoding holds at once.
    pub peak: Bytes,
    /// Its outputs, which are kept through the forward pass.
    pub outputs: Bytes,
}

impl Encoder {
    pub fn read(setup: &Setup, settings: &Settings) -> Result<Self, Error> {
        let Setup { scenario, model, .. } = setup;
        let limits = scenario.text(&keys::LIMIT_MM_PER_PROMPT).map(|text| Json::parse(text.as_bytes()));
        let limits = match limits {
            None => Json::Null,
            Some(Ok(object @ Json::Object(_))) => object,
            Some(_) => return Err(Error::new(keys::LIMIT_MM_PER_PROMPT.name, "it must be JSON such as {\"image\":2}")),
        };
        let is_text_only = scenario.flag(&keys::LANGUAGE_MODEL_ONLY) == Some(true);
        let limit = |medium| match limits.get(medium) {
            _ if is_text_only => 0,
            limit => limit.and_then(|it| it.get("count").unwrap_or(it).as_u64()).unwrap_or(u64::MAX),
        };
        if scenario.count(&shared::IMAGES).is_some_and(|images| images > limit("image")) {
            return Err(Error::new("images", "language_model_only or limit_mm_per_prompt does not allow so many"));
        }
        let has_audio = limit("audio") > 0 && model.towers.iter().any(|tower| tower.is_audio());
        let Some(tower) = model.vision_tower() else { return Ok(Self { is_loaded: has_audio, ..Self::default() }) };

        let is_gemma_4 = matches!(tower.kind, TowerKind::Gemma4 | TowerKind::Gemma4Unified);
        let videos = if tower.temporal > 1 || is_gemma_4 { limit("video") } else { 0 };
        let image = Image::largest(tower);
        let budget = settings.chunk.max(if is_gemma_4 && videos > 0 { GEMMA_4_VIDEO } else { image.tokens });
        let count = (budget / image.tokens.max(1)).min(product([limit("image").max(videos), settings.max_num_seqs]));

        let ranks = if kernels::splits(tower, Role::TowerMlp, settings.split.tp) { settings.split.tp } else { 1 };
        let inner = tower.mlp_width / ranks * if tower.gated { 3 } else { 2 };

        let per_patch = settings.dtype.bytes(inner + ENCODER_STREAMS * tower.width + patch_elements(tower));
        Ok(Self {
            is_loaded: count > 0 || has_audio,
            peak: per_patch * product([count, image.tiles, image.patches]),
            outputs: settings.dtype.bytes(model.hidden) * product([count, image.tokens, 1 + tower.taps]),
        })
    }
}
