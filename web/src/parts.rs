//! The parts of the wasm that are downloaded apart from the rest, so that a first result waits only for its own code.
//!
//! Each `#[wasm_split]` function names one part, and the build moves into it all that only its result leads to. The
//! only way to that code is through the result, so nothing can call code that has not arrived. To keep something out
//! of the first download, see that no other function names it.

use std::pin::Pin;
use std::sync::OnceLock;

use vramplan::engines::{self, Rules};
use vramplan::scenario::keys;
use vramplan::{Error, Model, Scenario};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::details::Details;
use crate::import::Reader;
use crate::widget::Inside;

/// What to tell the user when a part cannot be had.
pub const UNLOADED: &str = "part of vramplan could not be downloaded; check the connection, or reload the page";

/// A download that is under way, and then whether it arrived.
pub type Download = Pin<Box<dyn Future<Output = bool>>>;

/// A value whose code is downloaded when it is first asked for.
pub struct Part<T> {
    value: OnceLock<T>,
    download: fn() -> Download,
}

impl<T: Copy> Part<T> {
    /// The value, if it has arrived.
    pub fn get(&self) -> Option<T> {
        self.value.get().copied()
    }

    /// The value, once it has arrived. After a failure, another call tries again.
    pub async fn load(&self) -> Option<T> {
        (self.download)().await;
        self.get()
    }
}

/// Declares parts, one a line: `NAME: Type = value, in name;`. `web/js/page.js` knows them by the second name.
macro_rules! parts {
    ($($(#[$doc:meta])* $part:ident: $type:ty = $value:expr, in $name:ident;)+) => {$(
        #[wasm_split($name, fallible)]
        fn $name() -> Result<$type, SplitLoaderError> {
            Ok($value)
        }

        $(#[$doc])*
        pub static $part: Part<$type> = Part {
            value: OnceLock::new(),
            download: || Box::pin(async { $name().await.map(|value| $part.value.set(value)).is_ok() }),
        };
    )+};
}

parts! {
    /// The page beyond its first result.
    DETAILS: &'static Details = &crate::details::DETAILS, in details;
    /// The widget's views.
    WIDGET: &'static Inside = &crate::widget::INSIDE, in widget;
    /// What reads files and the Hub.
    READER: Reader = crate::import::read_model, in reader;
    /// What finds a model that a scenario carries in `config`.
    PACKED: fn(&Scenario) -> Result<Model, Error> = vramplan::find_model, in packed;
    VLLM: &'static Rules = &engines::vllm::RULES, in vllm;
    SGLANG: &'static Rules = &engines::sglang::RULES, in sglang;
    LLAMA_CPP: &'static Rules = &engines::llama_cpp::RULES, in llama_cpp;
    TRANSFORMERS: &'static Rules = &engines::transformers::RULES, in transformers;
}

/// The engines that are parts, in the order of [`engines::ALL`] after the generic one.
static ENGINES: [&Part<&Rules>; engines::ALL.len() - 1] = [&VLLM, &SGLANG, &LLAMA_CPP, &TRANSFORMERS];

/// The part that holds a scenario's engine, unless that is the generic one.
fn engine_part(scenario: &Scenario) -> Option<&'static Part<&'static Rules>> {
    engines::ALL[1..].iter().zip(ENGINES).find(|(engine, _)| engine.id == scenario.engine().id).map(|(_, part)| part)
}

/// The rules of a scenario's engine, if they have arrived.
pub fn rules(scenario: &Scenario) -> Option<&'static Rules> {
    engine_part(scenario).map_or(Some(&engines::generic::RULES), Part::get)
}

/// A scenario's model, if what reads it has arrived.
pub fn model(scenario: &Scenario) -> Option<Result<Model, Error>> {
    match scenario.text(&keys::CONFIG) {
        Some(_) => Some(PACKED.get()?(scenario)),
        None => Some(vramplan::catalogue_model(scenario.text(&keys::MODEL).unwrap_or(keys::MODEL.default))),
    }
}

/// Starts to download a part that planning a scenario needs and lacks, if there is one.
pub fn load_missing(scenario: &Scenario) -> Option<Download> {
    match scenario.text(&keys::CONFIG) {
        Some(_) if PACKED.get().is_none() => Some((PACKED.download)()),
        _ => engine_part(scenario).filter(|part| part.get().is_none()).map(|part| (part.download)()),
    }
}

/// Downloads all that the page can use. The details lead to all of it, so the rest need no further request.
pub async fn load_page() -> Option<&'static Details> {
    let parts = [DETAILS.download, READER.download, PACKED.download];
    for download in parts.into_iter().chain(ENGINES.map(|part| part.download)) {
        download().await.then_some(())?;
    }
    DETAILS.get()
}
