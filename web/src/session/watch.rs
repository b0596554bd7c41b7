//! Values that are checked after every input, and that wake their view only when they differ.
//!
//! An input changes about a quarter of what follows it. A memo would still wake the view's task to find that out, and
//! that costs more than the value does.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use leptos::prelude::*;

use super::State;
use crate::dom::{Live, live};

/// What reads one value of the state.
pub type Reading<T> = Box<dyn Fn(&State) -> T + Send + Sync>;

/// The values that views follow. Each lasts as long as its view.
#[derive(Default)]
pub struct Watchers(Vec<Weak<dyn Watcher>>);

trait Watcher {
    fn check(&self, state: &State);
}

struct Watched<T> {
    read: Reading<T>,
    value: Mutex<T>,
    changed: ArcTrigger,
}

impl<T: PartialEq> Watcher for Watched<T> {
    fn check(&self, state: &State) {
        let (now, mut value) = ((self.read)(state), self.value.lock().unwrap_or_else(PoisonError::into_inner));
        if *value != now {
            *value = now;
            self.changed.notify();
        }
    }
}

impl Watchers {
    /// Starts to follow a value.
    pub fn add<T: Clone + PartialEq + Send + 'static>(&mut self, state: &State, read: Reading<T>) -> Live<T> {
        let watched = Arc::new(Watched { value: Mutex::new(read(state)), read, changed: ArcTrigger::new() });
        self.0.push(Arc::<Watched<T>>::downgrade(&watched));
        live(move || {
            watched.changed.track();
            watched.value.lock().unwrap_or_else(PoisonError::into_inner).clone()
        })
    }

    /// Reads every value anew.
    pub fn check(&mut self, state: &State) {
        self.0.retain(|watcher| watcher.upgrade().inspect(|watcher| watcher.check(state)).is_some());
    }
}
