//! The last planner, which is kept because callers ask about one model, and often one setup, many times.

use std::cell::Cell;

use vramplan::{Error, Planner, Scenario, find_model};
use wasm_bindgen::JsValue;

use crate::convert::thrown;

thread_local! {
    static LAST: Cell<Option<Planner>> = const { Cell::new(None) };
}

/// Asks a scenario's planner something.
pub fn ask<T>(scenario: &Scenario, question: impl FnOnce(&mut Planner) -> Result<T, Error>) -> Result<T, JsValue> {
    let mut planner = planner(scenario).map_err(thrown)?;
    let answer = question(&mut planner);
    LAST.set(Some(planner));
    answer.map_err(thrown)
}

fn planner(scenario: &Scenario) -> Result<Planner, Error> {
    let Some(mut last) = LAST.take().filter(|last| last.scenario().has_same_model(scenario)) else {
        return Planner::new(scenario, find_model(scenario)?.into());
    };
    if last.move_to(scenario) { Ok(last) } else { Planner::new(scenario, last.setup().model.clone()) }
}
