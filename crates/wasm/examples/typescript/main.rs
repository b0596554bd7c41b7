//! Prints the npm package's `types.d.ts`: `Scenario` from the table of keys, and the rest from the Rust types that
//! are serialised. It reads their source, so the planner needs no derives for it.

mod declarations;
mod scenario;

use std::path::Path;

use anyhow::Result;
use declarations::Sources;

/// What the API returns. The types that these hold follow.
const ROOTS: &[&str] = &["Plan", "Fix", "Command", "Comparison", "Parsed", "DeviceFacts", "KeyFacts", "Next"];

/// Types that serialise themselves by hand.
const BY_HAND: &str = "\
/** One of an engine's figures. */
export type Figure = boolean | number | string | Figure[];

/** Named figures, as an engine would print them. */
export type Report = Record<string, Figure>;
";

fn main() -> Result<()> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut sources = Sources::default();
    for name in ["model", "planner", "wasm"] {
        sources.read(&crates.join(name).join("src"))?;
    }
    println!("// Generated from the Rust types.\n\n{}\n{BY_HAND}{}", scenario::declaration(), sources.declare(ROOTS)?);
    Ok(())
}

/// A doc comment, or nothing for no text.
fn comment(text: &str, indent: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{indent}/** {} */\n", text.replace("*/", "* /")) }
}
