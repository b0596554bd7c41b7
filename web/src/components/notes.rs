//! A plan's or a command's notes.

use leptos::prelude::*;

use crate::dom::Views;

/// Sentences, one under another.
pub fn note_list(notes: &[String]) -> AnyView {
    let note = |note: &String| view! { <li>{note.clone()}</li> }.into_any();
    view! { <ul class="notes">{notes.iter().map(note).collect::<Views>()}</ul> }.into_any()
}
