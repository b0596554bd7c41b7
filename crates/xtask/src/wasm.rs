//! The steps that the page's wasm and the npm package's have in common.

use crate::{
    process::{root, run},
    site::Profile,
    tools::{Tool, WASM_TARGET, command, wasm_program},
};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The wasm features that Rust's target and `.cargo/config.toml` turn on.
const FEATURES: [&str; 4] =
    ["--enable-bulk-memory", "--enable-nontrapping-float-to-int", "--enable-sign-ext", "--enable-simd"];

/// gzip finds more to share among functions that are sorted by name, and that are not inlined into large ones.
const SHRINKING: [&str; 5] = [
    "-Oz",
    "--reorder-functions-by-name",
    "--one-caller-inline-max-function-size=20",
    "--strip-debug",
    "--strip-producers",
];

/// Compiles a package's library, and gives the path of its wasm.
pub fn compile(package: &str, profile: Profile, linker_options: &[&str]) -> Result<PathBuf> {
    let (profile, folder) = if profile == Profile::Release { ("wasm", "wasm") } else { ("dev", "debug") };
    let options = ["rustc", "--lib", "--locked", "--package", package, "--profile", profile, "--target", WASM_TARGET];
    let linker_options = linker_options.iter().map(|option| format!("-Clink-arg={option}"));
    run(wasm_program("cargo")?.args(options).arg("--").args(linker_options))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from);
    Ok(root().join(target).join(WASM_TARGET).join(folder).join(package.replace('-', "_") + ".wasm"))
}

/// A module as wasm-opt leaves it. The file keeps its functions' names, for profilers.
pub fn shrink(module: &Path) -> Result<Vec<u8>> {
    let shrunk = module.with_extension("shrunk");
    run(command(Tool::WasmOpt)?.args(SHRINKING).args(FEATURES).arg(module).arg("-o").arg(&shrunk))?;
    Ok(fs::read(shrunk)?)
}

/// A script that exports these bytes in base64.
pub fn as_script(bytes: &[u8]) -> String {
    format!("export default \"{}\";\n", BASE64_STANDARD.encode(bytes))
}
