//! A few distinct values, and the pattern in which the layers repeat them.

use std::ops::Range;

/// One `T` per layer, stored as the distinct values and each layer's index among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layered<T> {
    /// The distinct values, in order of first use.
    pub kinds: Vec<T>,
    /// Each layer's index into `kinds`.
    pub pattern: Vec<usize>,
}

impl<T> Default for Layered<T> {
    fn default() -> Self {
        Self { kinds: Vec::new(), pattern: Vec::new() }
    }
}

impl<T> Layered<T> {
    /// The number of layers.
    pub fn len(&self) -> usize {
        self.pattern.len()
    }

    /// Whether there are no layers.
    pub fn is_empty(&self) -> bool {
        self.pattern.is_empty()
    }

    /// The value of one layer.
    pub fn get(&self, layer: usize) -> Option<&T> {
        self.kinds.get(*self.pattern.get(layer)?)
    }

    /// The value of each layer in turn.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.pattern.iter().filter_map(|&kind| self.kinds.get(kind))
    }

    /// Each kind that is in use, with its number of layers.
    pub fn counts(&self) -> impl Iterator<Item = (&T, u64)> + Clone {
        self.counts_in(0..self.len())
    }

    /// Each kind that `layers` use, with how many of them do.
    pub fn counts_in(&self, layers: Range<usize>) -> impl Iterator<Item = (&T, u64)> + Clone {
        let pattern = self.pattern.get(layers.start..layers.end.min(self.len())).unwrap_or_default();
        self.kinds.iter().enumerate().map(|(kind, value)| (value, uses(pattern, kind))).filter(|&(_, count)| count > 0)
    }

    /// The same pattern, with each kind converted once.
    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> Layered<U> {
        Layered { kinds: self.kinds.iter().map(convert).collect(), pattern: self.pattern.clone() }
    }
}

/// How often `kind` is in `pattern`. A build for size leaves iterator adapters as calls, and this is hot.
fn uses(pattern: &[usize], kind: usize) -> u64 {
    let mut count = 0;
    for &used in pattern {
        count += u64::from(used == kind);
    }
    count
}

impl<T: PartialEq> Layered<T> {
    /// Adds a layer, as a new kind only if no earlier layer is equal to it.
    pub fn push(&mut self, layer: T) {
        let known = self.kinds.iter().position(|kind| *kind == layer);
        self.pattern.push(known.unwrap_or(self.kinds.len()));
        if known.is_none() {
            self.kinds.push(layer);
        }
    }
}

impl<T: PartialEq> FromIterator<T> for Layered<T> {
    fn from_iter<I: IntoIterator<Item = T>>(layers: I) -> Self {
        let mut layered = Self::default();
        layers.into_iter().for_each(|layer| layered.push(layer));
        layered
    }
}
