//! Moves the layer numbers in a quantisation config to a model of another depth.

use super::patterns::{alternatives, listed_layers};
use crate::config::Json;

/// Rewrites the condensed names of a model with `old` layers for one whose layers copy `originals`.
pub fn renumber(config: &mut Json, old: u64, originals: &[u64]) {
    for section in super::sections(config) {
        rewrite(section, old, originals);
    }
}

/// Returns whether `json` still names anything.
fn rewrite(json: &mut Json, old: u64, originals: &[u64]) -> bool {
    match json {
        Json::String(name) => return rename(name, old, originals),
        Json::List(items) => items.retain_mut(|item| rewrite(item, old, originals)),
        Json::Object(members) => members
            .retain_mut(|member| rename(&mut member.key, old, originals) && rewrite(&mut member.value, old, originals)),
        _ => {}
    }
    true
}

/// Returns whether `name` still has a layer. One that does not spell its numbers out stays as it is.
fn rename(name: &mut String, old: u64, originals: &[u64]) -> bool {
    let Some((before, listed, after)) = listed_layers(name).filter(|(before, ..)| !before.contains("mtp")) else {
        return true;
    };
    let listed: Vec<u64> = listed.split('|').filter_map(|number| number.parse::<u16>().ok().map(u64::from)).collect();
    let decoder = (0..).zip(originals).filter(|(_, original)| listed.contains(original)).map(|(layer, _)| layer);
    // Draft layers are numbered on from the decoder's.
    let draft = listed.iter().filter_map(|number| Some(number.checked_sub(old)? + originals.len() as u64));
    let numbers: Vec<u64> = decoder.chain(draft).collect();
    *name = [before, &alternatives(&numbers), after].concat();
    !numbers.is_empty()
}
