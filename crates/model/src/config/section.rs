//! Typed, bounded reads from one object of a config.
//!
//! A read never fails: the first fault is kept in [`Findings`], and a harmless value stands in, so that a family's
//! mapping has no error handling.

use std::cell::{Cell, RefCell};

use super::edit::{Dimension, Editable, LayerNumbers};
use super::reduced::{self, decimal, rounded};
use super::{Json, Member};
use crate::error::excerpt;
use crate::model::MAX_DIMENSION;
use crate::{Error, words};

/// The largest vocabulary, table or length.
const MAX_ROWS: u64 = 1 << 32;
/// Sections and their lists are scanned once per layer, so their lengths are bounded.
const MAX_KEYS: usize = 1024;
const MAX_ITEMS: usize = 8192;

const REMEMBERED: usize = 127;

/// A key and its aliases, separated by spaces.
pub type Keys = &'static str;

/// Where some keys are among a section's members, and among its defaults.
type Places = [Option<usize>; 2];

/// What reading a config has turned up besides the model.
#[derive(Default)]
pub struct Findings {
    /// The first fault.
    pub error: RefCell<Option<Error>>,
    /// What was read that can be edited, if that is wanted.
    pub editable: Option<RefCell<Editable>>,
}

/// One object of a config, with the values that its absent keys take.
pub struct Section<'a> {
    /// The object.
    pub json: &'a Json,
    /// Its key in the outer object; empty for that one.
    path: &'a str,
    defaults: Vec<Member>,
    /// Recent look-ups, by the address of their keys. Every layer asks for the same ones.
    remembered: Vec<Cell<(Keys, Places)>>,
    findings: &'a Findings,
}

impl<'a> Section<'a> {
    /// The whole config.
    pub fn new(json: &'a Json, findings: &'a Findings) -> Self {
        let mut section = Self { json, path: "", defaults: Vec::new(), remembered: Vec::new(), findings };
        if json.members().len() > MAX_KEYS {
            section.fail(Error::Limit("a section of the config is over the limit of 1,024 keys"));
            section.json = &Json::Null;
        }
        section
    }

    /// A section for any object inside the config.
    pub fn nested(&self, path: &'a str, json: &'a Json) -> Self {
        Self { path, ..Self::new(json, self.findings) }
    }

    /// A section for the value of `member`, which counts as read.
    pub fn inside(&self, path: &'a str, member: &'a Member) -> Self {
        member.used.set(true);
        self.nested(path, &member.value)
    }

    /// The object at `keys`; an empty one if there is none.
    pub fn section(&self, keys: Keys) -> Self {
        let Some(member) = self.stated(keys).filter(|member| !matches!(member.value, Json::Null)) else {
            return self.nested(keys, &Json::Null);
        };
        if !matches!(member.value, Json::Object(_)) {
            self.invalid(&member.key, "an object");
        }
        self.inside(&member.key, member)
    }

    /// The same object, with defaults given as `key:value,key:value`. Later ones win.
    pub fn with_defaults(&self, defaults: &[&str]) -> Self {
        let mut section = self.nested(self.path, self.json);
        section.remembered = vec![Cell::default(); REMEMBERED];
        for text in defaults {
            section.defaults.append(&mut reduced::read_members(text));
        }
        section
    }

    /// Whether the config has this object.
    pub fn exists(&self) -> bool {
        matches!(self.json, Json::Object(_))
    }

    /// Keeps `error`, unless an earlier one is known.
    pub fn fail(&self, error: Error) {
        self.findings.error.borrow_mut().get_or_insert(error);
    }

    /// Makes room for a fault that matters more than the first.
    pub fn forget_fault(&self) {
        self.findings.error.take();
    }

    /// Whether a fault has been found.
    pub fn failed(&self) -> bool {
        self.findings.error.borrow().is_some()
    }

    /// Reports that the value at `keys` is not what is `expected`.
    pub fn invalid(&self, keys: &str, expected: &'static str) {
        self.fail(Error::Invalid { key: self.name(keys), expected });
    }

    /// Reports that `keys` asks for something that is not modelled.
    pub fn unsupported(&self, keys: &str, value: &str) {
        self.fail(Error::Unsupported { key: self.name(keys), value: excerpt(value).into() });
    }

    /// Reports that none of `keys` is there.
    pub fn missing(&self, keys: &str) {
        self.fail(Error::Missing(self.name(keys)));
    }

    /// The key as this config spells it, with its section.
    fn name(&self, keys: &str) -> String {
        let stated = find(self.json.members(), keys).and_then(|place| self.json.members().get(place));
        let key = stated.map_or_else(|| words::first(keys), |member| &member.key);
        [self.path, if self.path.is_empty() { "" } else { "." }, key].concat()
    }

    fn places(&self, keys: Keys) -> Places {
        let slot = self.remembered.get(keys.as_ptr().addr() % REMEMBERED);
        if let Some((_, places)) = slot.map(Cell::get).filter(|&(known, _)| std::ptr::eq(known, keys)) {
            return places;
        }
        let places = [find(self.json.members(), keys), find(&self.defaults, keys)];
        slot.inspect(|slot| slot.set((keys, places)));
        places
    }

    fn stated(&self, keys: Keys) -> Option<&'a Member> {
        self.json.members().get(self.places(keys)[0]?)
    }

    /// The value at `keys`, or its default if it is absent. An explicit null is no value.
    pub fn value(&self, keys: Keys) -> Option<&Json> {
        let [stated, default] = self.places(keys);
        let member = stated.map_or_else(|| self.defaults.get(default?), |place| self.json.members().get(place))?;
        // A null or false that overrides no default says nothing, and stays out of the reduced config.
        if default.is_some() || !matches!(member.value, Json::Null | Json::Bool(false)) {
            member.used.set(true);
        }
        Some(&member.value).filter(|value| !matches!(value, Json::Null))
    }

    /// `value` as a width or a count, which may be 0.
    pub fn whole(&self, keys: &str, value: &Json) -> u64 {
        self.bounded(keys, value, MAX_DIMENSION, "a whole number up to 1,048,576")
    }

    /// `value` as a vocabulary, a table's rows or a length.
    pub fn large(&self, keys: &str, value: &Json) -> u64 {
        self.bounded(keys, value, MAX_ROWS, "a whole number up to 4,294,967,296")
    }

    fn bounded(&self, keys: &str, value: &Json, most: u64, expected: &'static str) -> u64 {
        let quoted = value.as_str().and_then(|text| text.trim().parse().ok());
        value.as_u64().or(quoted).filter(|&number| number <= most).unwrap_or_else(|| {
            self.invalid(keys, expected);
            1
        })
    }

    fn number(&self, keys: Keys, read: fn(&Self, &str, &Json) -> u64) -> Option<u64> {
        let value = read(self, keys, self.value(keys).filter(|value| value.as_str() != Some("auto"))?);
        self.offer(keys, value);
        Some(value).filter(|&value| value > 0)
    }

    /// Lists `value` among the dimensions that can be edited, and returns it. Reads do so themselves; this is for a
    /// value that the config only implies.
    pub fn offer(&self, keys: Keys, value: u64) -> u64 {
        if let Some(editable) = &self.findings.editable {
            let (key, dimensions) = (self.name(keys), &mut editable.borrow_mut().dimensions);
            if !dimensions.iter().any(|known| known.key == key) {
                dimensions.push(Dimension { key, value });
            }
        }
        value
    }

    /// Takes `keys` off the dimensions that can be edited, because another key decides its value.
    pub fn withdraw(&self, keys: Keys) {
        if let Some(editable) = &self.findings.editable {
            let key = self.name(keys);
            editable.borrow_mut().dimensions.retain(|known| known.key != key);
        }
    }

    /// A width or a count that may be absent, null, 0 or `"auto"`.
    pub fn optional(&self, keys: Keys) -> Option<u64> {
        self.number(keys, Self::whole)
    }

    /// The same, with 0 for none.
    pub fn or_zero(&self, keys: Keys) -> u64 {
        self.optional(keys).unwrap_or(0)
    }

    /// A vocabulary or a length that may be absent.
    pub fn rows(&self, keys: Keys) -> Option<u64> {
        self.number(keys, Self::large)
    }

    /// A width or a count that must be there.
    pub fn count(&self, keys: Keys) -> u64 {
        self.required(keys, self.optional(keys))
    }

    /// `value`, reporting `keys` as missing or zero if there is none.
    pub fn required(&self, keys: Keys, value: Option<u64>) -> u64 {
        if value.is_none() {
            if self.stated(keys).is_some() { self.invalid(keys, "a number above 0") } else { self.missing(keys) }
        }
        value.unwrap_or(1)
    }

    /// A width that is worked out from `keys`, held to the bounds of one that is stated.
    pub fn derived(&self, keys: &str, width: u64) -> u64 {
        if !(1..=MAX_DIMENSION).contains(&width) {
            self.invalid(keys, "such that the width it gives is from 1 to 1,048,576");
        }
        width.clamp(1, MAX_DIMENSION)
    }

    /// A factor above 0.
    pub fn factor(&self, keys: Keys) -> Option<f64> {
        let factor = match self.value(keys)? {
            Json::Number(factor) => Some(*factor),
            quoted => quoted.as_str().and_then(|text| decimal(text.trim())),
        };
        let factor = factor.filter(|factor| (1e-6..1e6).contains(factor));
        if factor.is_none() {
            self.invalid(keys, "a number between 0 and 1,000,000");
        }
        factor.map(rounded)
    }

    /// A switch, if the config or the defaults have it.
    pub fn switch(&self, keys: Keys) -> Option<bool> {
        self.stated(keys).inspect(|member| member.used.set(true));
        self.value(keys).map(|_| self.flag(keys))
    }

    /// A switch that is off unless the config or the defaults turn it on.
    pub fn flag(&self, keys: Keys) -> bool {
        let value = self.value(keys).unwrap_or(&Json::Null);
        if !matches!(value, Json::Null | Json::Bool(_) | Json::Number(0.0 | 1.0)) {
            self.invalid(keys, "true or false");
        }
        value.is_truthy()
    }

    /// A string; empty if there is none.
    pub fn text(&self, keys: Keys) -> &str {
        self.value(keys).map_or("", |value| self.word(keys, value))
    }

    /// `value` as a string.
    pub fn word<'j>(&self, keys: &str, value: &'j Json) -> &'j str {
        value.as_str().unwrap_or_else(|| {
            self.invalid(keys, "text");
            ""
        })
    }

    /// An array, if there is one.
    pub fn list(&self, keys: Keys) -> Option<&[Json]> {
        match self.value(keys)? {
            Json::List(items) if items.len() <= MAX_ITEMS => return Some(items),
            _ => self.invalid(keys, "a list of at most 8,192 items"),
        }
        None
    }

    /// Where `layer` is in an array of layer numbers.
    pub fn position(&self, key: Keys, layer: u64) -> Option<usize> {
        let mut numbers = self.list(key)?.iter().map(|item| self.whole(key, item));
        if let Some(editable) = &self.findings.editable {
            let lists = &mut editable.borrow_mut().layer_numbers;
            if lists.iter().all(|list| list.key != key) {
                lists.push(LayerNumbers { section: self.path.into(), key, numbers: numbers.clone().collect() });
            }
        }
        numbers.position(|number| number == layer)
    }
}

/// The place of the first of `keys` that has a value, or else of one that is null.
fn find(members: &[Member], keys: &str) -> Option<usize> {
    let mut found = None;
    for key in words::each(keys).take_while(|_| !members.is_empty()) {
        found = members.iter().rposition(|member| member.key == key).or(found);
        if found.is_some_and(|place| !matches!(members[place].value, Json::Null)) {
            break;
        }
    }
    found
}
