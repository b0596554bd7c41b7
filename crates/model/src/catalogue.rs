//! Popular models, under their Hub ids.
//!
//! Each line of `catalogue.tsv` is an id, a reduced config, which goes through the same reader as any other, and
//! sometimes a note for the user.
//! `catalogue-sources.tsv` says where each config came from.

use std::cmp::Ordering;

use crate::Model;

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
