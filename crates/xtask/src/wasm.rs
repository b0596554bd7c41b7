//! The steps that the page's wasm and the npm package's have in common.

use crate::{
    process::{root, run},
    tools::{Tool, WASM_TARGET, program, wasm_program},
};
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// The wasm features that Rust's target and `.cargo/config.toml` turn on.
const FEATURES: [&str; 4] =
    ["--enable-bulk-memory", "--enable-nontrapping-float-to-int", "--enable-sign-ext", "--enable-simd"];

/// gzip finds more to share among functions that are sorted by name, and that are neither merged nor inlined into large
/// ones. The lowest addresses are the far end of the stack.
const SHRINKING: [&str; 8] = [
    "-Oz",
    "-Oz",
    "--low-memory-unused",
    "--skip-pass=merge-similar-functions",
    "--reorder-functions-by-name",
    "--one-caller-inline-max-function-size=100",
    "--strip-debug",
    "--strip-producers",
];

/// Compiles a package's library with one of Cargo's profiles, and gives the path of its wasm.
pub fn compile(package: &str, profile: &str, linker_options: &[&str]) -> Result<PathBuf> {
    let folder = if profile == "dev" { "debug" } else { profile };
    let options = ["rustc", "--lib", "--locked", "--package", package, "--profile", profile, "--target", WASM_TARGET];
    let linker_options = linker_options.iter().map(|option| format!("-Clink-arg={option}"));
    run(wasm_program("cargo")?.args(options).arg("--").args(linker_options))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from);
    Ok(root().join(target).join(WASM_TARGET).join(folder).join(package.replace('-', "_") + ".wasm"))
}

/// A module as wasm-opt leaves it, or as it is on a machine that cannot get wasm-opt. The file is not changed, so it
/// keeps its functions' names for profilers.
pub fn shrink(module: &Path) -> Result<Vec<u8>> {
    static HAS_TOOL: LazyLock<bool> = LazyLock::new(|| {
        Tool::WasmOpt.ensure().inspect_err(|missing| eprintln!("{missing}\nWithout it, the wasm is larger.")).is_ok()
    });
    if !*HAS_TOOL {
        return Ok(fs::read(module)?);
    }
    // Its warnings are about the names that it is about to strip, so they are shown only if it fails.
    let output = program("wasm-opt")?.args(SHRINKING).args(FEATURES).arg(module).args(["--output", "-"]).output()?;
    ensure!(output.status.success(), "wasm-opt failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// A script that exports these bytes in base64.
pub fn as_script(bytes: &[u8]) -> String {
    format!("export default \"{}\";\n", BASE64_STANDARD.encode(bytes))
}
