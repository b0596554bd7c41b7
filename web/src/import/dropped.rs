//! The files of a drop or a file picker, with dropped folders opened.

use js_sys::{Array, Function, Promise};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

use super::NamedFile;
use crate::parts::READER;

/// A checkpoint has a few hundred files. This stops the walk of a home folder that was dropped by mistake.
const MOST_FILES: usize = 20_000;

/// The files of a list.
pub fn listed_files(list: Option<FileList>) -> Vec<NamedFile> {
    let files = list.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)));
    files.map(|file| (file.name(), file.into())).collect()
}

/// The files of a drop. Call this inside the event, after which the browser empties `transfer`.
pub fn dropped_files(transfer: &DataTransfer) -> impl Future<Output = Vec<NamedFile>> + use<> {
    let items = transfer.items();
    let entries = (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
    let entries: Vec<FileSystemEntry> = entries.collect();
    let loose = listed_files(transfer.files());
    async move {
        if entries.iter().any(FileSystemEntry::is_directory)
            && let Some(reader) = READER.load().await
        {
            return (reader.walk)(entries).await;
        }
        loose
    }
}

/// The files of these entries, and all under them.
pub async fn walk(mut entries: Vec<FileSystemEntry>) -> Vec<NamedFile> {
    let mut files = Vec::new();
    while let Some(entry) = entries.pop().filter(|_| files.len() < MOST_FILES) {
        if entry.is_file() {
            let file: &FileSystemFileEntry = entry.unchecked_ref();
            let opened = outcome(&|done, failed| file.file_with_callback_and_callback(done, failed)).await;
            // The loader names a needed file that is missing, so one that cannot be opened is left out.
            files.extend(opened.map(|blob| (entry.full_path().trim_start_matches('/').into(), blob.unchecked_into())));
            continue;
        }
        let reader = entry.unchecked_into::<FileSystemDirectoryEntry>().create_reader();
        let read =
            |done: &Function, failed: &Function| drop(reader.read_entries_with_callback_and_callback(done, failed));
        // A reader gives its entries in batches, and then an empty one.
        while let Some(batch) =
            outcome(&read).await.map(Array::unchecked_from_js).filter(|batch: &Array| batch.length() > 0)
        {
            let inside = batch.iter().map(FileSystemEntry::unchecked_from_js);
            entries.extend(inside.filter(|entry| !entry.name().starts_with('.')));
        }
    }
    files
}

/// What a call that takes two callbacks gives to the first.
async fn outcome(call: &dyn Fn(&Function, &Function)) -> Option<JsValue> {
    JsFuture::from(Promise::new(&mut |done, failed| call(&done, &failed))).await.ok()
}
