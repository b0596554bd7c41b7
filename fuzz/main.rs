//! Fuzzes the parser that `PARSER` names.

#![no_main]

mod parsers;

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names a parser"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    parsers::feed(&PARSER, bytes);
});
