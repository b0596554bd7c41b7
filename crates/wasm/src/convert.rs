//! Values on their way to and from JavaScript.

use serde::{Serialize, Serializer};
use vramplan::scenario::Value;
use vramplan::{Error, Scenario};
use wasm_bindgen::{JsError, JsValue};

/// A value to return, or an error to throw.
pub type Outcome = Result<JsValue, JsValue>;

/// `value` as plain objects. One string crosses much sooner than a call for each field.
pub fn to_js(value: &impl Serialize) -> Outcome {
    js_sys::JSON::parse(&serde_json::to_string(value).map_err(JsError::from)?)
}

/// A JavaScript `Error` with a `field` property.
pub fn thrown(error: Error) -> JsValue {
    let thrown = js_sys::Error::new(&error.to_string());
    match js_sys::Reflect::set(&thrown, &"field".into(), &error.field.into()) {
        Ok(_) => thrown.into(),
        Err(other) => other,
    }
}

/// Reads a list in which each name is followed by its text, and throws for the first bad pair.
pub fn scenario_of(pairs: &[String]) -> Result<Scenario, JsValue> {
    let pairs: Vec<_> = pairs.as_chunks().0.iter().map(|[name, text]| (&**name, &**text)).collect();
    let (scenario, errors) = Scenario::from_pairs(&pairs);
    errors.into_iter().next().map_or(Ok(scenario), |error| Err(thrown(error)))
}

/// A scenario as an object: counts are numbers, flags are booleans, and the rest is text as a link holds it.
pub struct Settings(pub Scenario);

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.values().map(|(key, value)| (key.name, Setting(value))))
    }
}

struct Setting<'a>(&'a Value);

impl Serialize for Setting<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Count(count) => count.serialize(serializer),
            Value::Number(number) => number.serialize(serializer),
            Value::Flag(on) => on.serialize(serializer),
            other => serializer.collect_str(other),
        }
    }
}
