//! Popular models, under their Hub ids.
//!
//! Each line of `catalogue.tsv` is an id, a reduced config, which goes through the same reader as any other, and
//! sometimes a note for the user.
//! `catalogue-sources.tsv` says where each config came from.

use std::cmp::Ordering;

use crate::config::Json;
use crate::{Error, Model};

/// In the order of their ids in lower case.
const LINES: &str = include_str!("../catalogue.tsv");

/// The Hub id of every model in the catalogue.
pub fn ids() -> impl Iterator<Item = &'static str> {
    LINES.split('\n').filter_map(|line| line.split_once('\t')).map(|(id, _)| id)
}

/// Whether [`get`] has a model for this Hub id.
pub fn has(id: &str) -> bool {
    find(id).is_some()
}

/// The model with this Hub id, in any case.
pub fn get(id: &str) -> Option<Model> {
    let entry = find(id)?;
    let (config, note) = entry.split_once('\t').unwrap_or((entry, ""));
    let mut model = Model::from_reduced(config)?;
    if !note.is_empty() {
        model.notes.push(note.into());
    }
    Some(model)
}

/// What follows `id` on its line. It bisects the text, since a scan would take longer than reading the model.
fn find(id: &str) -> Option<&'static str> {
    let id = id.trim().to_ascii_lowercase();
    let mut lines = LINES;
    loop {
        let middle = lines.as_bytes()[..lines.len() / 2].iter().rposition(|&letter| letter == b'\n');
        let (before, rest) = lines.split_at_checked(middle.map_or(0, |end| end + 1))?;
        let (known, rest) = rest.split_once('\t')?;
        let (entry, after) = rest.split_once('\n')?;
        lines = match id.cmp(&known.to_ascii_lowercase()) {
            Ordering::Less => before,
            Ordering::Equal => return Some(entry.trim_ascii_end()),
            Ordering::Greater => after,
        };
    }
}

/// The line of `catalogue.tsv` for `model`: its reduced config, less the lists and switches that change nothing.
pub fn entry(id: &str, model: &Model) -> Result<String, Error> {
    let mut config = Json::parse(model.config.as_bytes())?;
    for path in ["", "text_config", "vision_config"] {
        let section = if path.is_empty() { Some(&config) } else { config.get(path) };
        let members = section.map(Json::members).unwrap_or_default();
        let keys: Vec<_> =
            members.iter().filter(|member| member.value.as_u64().is_none()).map(|member| member.key.clone()).collect();
        for key in keys {
            let mut shorter = config.clone();
            if let Some(Json::Object(members)) =
                if path.is_empty() { Some(&mut shorter) } else { shorter.get_mut(path) }
            {
                members.retain(|member| member.key != key);
            }
            if Model::from_json(shorter.clone())
                .is_ok_and(|read| Model { config: model.config.clone(), ..read } == *model)
            {
                config = shorter;
            }
        }
    }
    Ok(format!("{id}\t{}", Model::from_json(config)?.config))
}
