//! "Any engine": what a lean server needs, with the settings by which real ones differ.

mod images;
pub mod keys;
mod kv;
mod lists;
mod offload;
pub(super) mod overheads;
mod policy;
mod prepare;
mod settings;
mod state;

use vramplan_model::Dtype;

pub(crate) use lists::{CacheUnit, Lists, ServedRule};
pub(crate) use prepare::prepare_with;
pub(crate) use settings::DEFAULT_CHUNK;

use super::{Engine, Rules, Setup};
use crate::scenario::{self, Key, keys as shared};

pub(super) static ENGINE: Engine = Engine {
    id: "generic",
    label: "Any engine",
    versions: &[],
    keys: keys::ALL,
    shared_keys: shared::ALL,
    applies,
    unavailable,
};

/// How the generic engine plans.
pub static RULES: Rules = Rules { engine: &ENGINE, prepare: |setup| prepare_with(setup, Lists::default()) };

fn applies(setup: &Setup, key: &Key) -> bool {
    let recurrent = setup.model.layers.kinds.iter().any(|layer| layer.recurrent.is_some());
    match key.name {
        "padding_slots" | "state_dtype" | "conv_dtype" | "prefix_snapshots" | "rollback_depth" => recurrent,
        "verify_replay" => recurrent && !setup.model.draft.is_empty(),
        _ => key.group != scenario::Group::Speculation || !setup.model.draft.is_empty(),
    }
}

fn unavailable(setup: &Setup, key: &Key, choice: &str) -> Option<&'static str> {
    match (key.name, choice) {
        ("kv_dtype" | "k_dtype" | "v_dtype" | "draft_kv_dtype", _)
            if choice != "auto" && Dtype::from_name(choice).is_none() =>
        {
            Some("this format is one engine's own; choose that engine, or fp8")
        }
        ("offload", "experts") if !setup.has_experts() => Some("this model has no experts; offload layers instead"),
        ("offload", "layers" | "experts") if setup.device().is_host() => Some("everything is on the host already"),
        _ => None,
    }
}
