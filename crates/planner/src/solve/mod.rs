//! Decisions. Every answer here is found by planning, so none can disagree with the forward plan.

mod compare;
mod fixes;
mod frontier;
mod levers;
mod speed;
mod sweep;

pub use compare::{Difference, compare};
pub use fixes::{Fix, fixes};
pub use frontier::{FrontierLine, frontier};
pub use speed::{SpeedCeiling, speed_ceiling};
pub use sweep::{DeviceFit, ModelFit, catalogue_models, devices_that_fit, fewest_gpus, models_that_fit};

use std::sync::Arc;

use vramplan_model::Model;

use crate::scenario::{Value, keys};
use crate::{Planner, Point, Scenario};

/// A scenario that the engine accepts, and its result at its own load.
struct Trial {
    planner: Planner,
    point: Point,
}

impl Trial {
    fn of(planner: &Planner, scenario: &Scenario, model: &Arc<Model>) -> Option<Self> {
        let mut planner = planner.alike(scenario, model.clone()).ok()?;
        let load = planner.load();
        Some(Self { point: planner.at(load.batch, load.seq), planner })
    }

    /// The planner's scenario with some keys changed; empty text unsets one. Its load stays as it is, defaults included.
    fn after(planner: &Planner, changes: &[Change]) -> Option<Self> {
        let mut scenario = planner.scenario().clone();
        let load = planner.load();
        scenario.put(&keys::BATCH, Value::Count(load.batch));
        scenario.put(&keys::SEQ, Value::Count(load.seq));
        changes.iter().try_for_each(|(name, text)| scenario.set(name, text)).ok()?;
        Self::of(planner, &scenario, &planner.setup().model)
    }

    fn fits(&self) -> bool {
        self.point.outcome.fits()
    }
}

/// A key's name and its new value.
type Change = (&'static str, String);
