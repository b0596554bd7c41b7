//! Launch commands of vLLM, SGLang and llama.cpp: reading one into a scenario, and writing one for a plan.
//!
//! One reader and one writer serve every engine. A flag that is named as one of the engine's keys sets that key, and
//! the engine's dialect lists the rest.

mod container;
mod dialects;
pub(crate) mod fields;
mod flags;
mod model_name;
mod reader;
mod secrets;
mod shell;
mod variables;
mod writer;

pub(crate) use dialects::{Dialect, LLAMA_CPP, SGLANG, VLLM};
pub(crate) use flags::Flag;
pub(crate) use model_name::nearest_mix;
pub use reader::Pasted;
pub(crate) use reader::Reader;
pub use writer::{Command, write};

use crate::Error;
use crate::scenario::Scenario;

/// The longest command that is read, in bytes.
pub const COMMAND_LIMIT: usize = 64 << 10;
/// The keys by which a pasted command keeps its own length, whatever `seq` is.
pub(crate) const LENGTH_KEYS: [&str; 4] = ["ctx_trained", "ctx_extra", "max_model_len", "context_length"];

/// Reads a command as it is pasted from a shell or a script.
///
/// The command replaces every setting of `base` that a command can give. The device, and the load as far as the
/// command is silent on it, are kept.
pub fn read(text: &str, base: &Scenario) -> Result<Pasted, Error> {
    read_text(text, base, false)
}

fn read_text(text: &str, base: &Scenario, opens_files: bool) -> Result<Pasted, Error> {
    within_limit(text.len())?;
    let mut pasted = read_call(&variables::expand(shell::words(text)?)?, base, opens_files)?;
    let comments = text.lines().filter_map(|line| line.trim().strip_prefix("# ")?.split_once(' '));
    let title = pasted.scenario.engine().label;
    for (_, version) in comments.filter(|(name, version)| *name == title && shell::is_version(version)) {
        pasted.scenario.set("engine_version", version)?;
    }
    Ok(pasted)
}

/// [`read`], for a command that a shell has already split into words, and a caller that opens any model path itself.
///
/// A single word is a whole command in quotes.
pub fn read_words(words: &[String], base: &Scenario) -> Result<Pasted, Error> {
    if let [text] = words {
        return read_text(text, base, true);
    }
    within_limit(words.iter().map(String::len).sum())?;
    read_call(words, base, true)
}

fn read_call(words: &[String], base: &Scenario, opens_files: bool) -> Result<Pasted, Error> {
    let call = shell::find_call(words)?;
    let mut reader = Reader::new(call.dialect, base)?;
    reader.opens_files = opens_files;
    reader.read_call(&call);
    Ok(reader.finish())
}

/// Lets `seq` set the length again, after a command that left it to the model or the engine.
pub fn release_length(scenario: &mut Scenario) {
    scenario.unset_where(&|key| LENGTH_KEYS.contains(&key.name));
}

fn within_limit(length: usize) -> Result<(), Error> {
    if length > COMMAND_LIMIT { Err(Error::new("command", "it is past the limit of 64 KiB")) } else { Ok(()) }
}
