//! The fuzzer needs a nightly compiler, so this is what keeps its harness building and its seeds useful.

#[path = "../../../../fuzz/parsers.rs"]
mod parsers;

use std::fs;
use std::path::Path;

fn inside(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    folder.read_dir().expect("it is a folder").flatten()
}

#[test]
fn every_seed_gets_through_its_parser_to_a_result() {
    for parser in inside(&super::root().join("fuzz/seeds")) {
        for seed in inside(&parser.path()).map(|seed| seed.path()) {
            let result = parsers::feed(&parser.file_name().to_string_lossy(), &fs::read(&seed).unwrap());
            assert!(result.is_some(), "{}", seed.display());
        }
    }
}
