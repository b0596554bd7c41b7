//! Files and configs that are dropped or pasted on the page.

use js_sys::Array;
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{Blob, DragEvent, Element};

use crate::import::{NamedFile, Origin, dropped_files, listed_files};
use crate::session::Session;

/// Reads a model from files, unless there are none.
pub fn import_files(session: Session, files: Vec<NamedFile>) {
    if !files.is_empty() {
        session.import(Origin::Files(files.into(), None));
    }
}

/// Whether pasted text is a config.
pub fn is_json(text: &str) -> bool {
    text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}').starts_with('{')
}

/// Reads a model from a pasted config.
pub fn import_config(session: Session, text: &str) {
    let blob = Blob::new_with_str_sequence(&Array::of1(&text.into()));
    import_files(session, blob.map(|blob| ("config.json".to_owned(), blob)).into_iter().collect());
}

/// Takes files that are dropped or pasted anywhere, and a pasted config. Returns whether files are over the page.
pub fn accept_drops_and_pastes(session: Session) -> RwSignal<bool> {
    let is_over = RwSignal::new(false);
    let files_of = |event: &DragEvent| event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0));
    window_event_listener(ev::dragover, move |event| {
        if files_of(&event).is_some() {
            event.prevent_default();
            is_over.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |event| is_over.set(is_over.get() && event.related_target().is_some()));
    window_event_listener(ev::drop, move |event| {
        is_over.set(false);
        if let Some(files) = files_of(&event).as_ref().map(dropped_files) {
            event.prevent_default();
            spawn_local(async move { import_files(session, files.await) });
        }
    });
    window_event_listener(ev::paste, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        let is_for_textarea = target.is_some_and(|target| target.tag_name() == "TEXTAREA");
        let Some(data) = event.clipboard_data().filter(|_| !is_for_textarea) else { return };
        match data.get_data("text/plain").ok().filter(|text| is_json(text)) {
            Some(config) => {
                event.prevent_default();
                import_config(session, &config);
            }
            None => import_files(session, listed_files(data.files())),
        }
    });
    is_over
}
