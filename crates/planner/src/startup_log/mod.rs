//! Start-up logs of vLLM, SGLang and llama.cpp: the settings in one, and its figures beside a plan's.

mod devices;
mod lines;
mod llama_cpp;
mod sglang;
mod vllm;

use serde::Serialize;
use vramplan_model::Bytes;

use self::lines::Lines;
use crate::command::{Dialect, Reader};
use crate::scenario::{Group, Scenario, Value, keys};
use crate::{Error, Figure, Plan, TermId};

/// The longest log that is read, in bytes.
pub const LOG_LIMIT: usize = 32 << 20;

static FORMATS: [&Format; 3] = [&vllm::FORMAT, &sglang::FORMAT, &llama_cpp::FORMAT];

/// How one engine's log is read.
struct Format {
    dialect: &'static Dialect,
    /// Text that marks the lines that matter, with `|` between. The first begins a start, and the next two are the
    /// ones that a user is told of.
    marks: &'static str,
    read: fn(&Lines, &mut Reader, &mut Log),
}

/// What a log says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    /// The scenario with the log's settings, and no measured overheads.
    pub scenario: Scenario,
    /// What was assumed, and what could not be used.
    pub notes: Vec<String>,
    /// The GGUF mix that was loaded, which suits a model that is known only by its config.
    pub model_mix: Option<&'static str>,
    figures: Vec<(&'static str, Predicted, Figure)>,
    overheads: Vec<(&'static str, Bytes)>,
}

/// Where a plan has a log's figure.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Predicted {
    /// Under this key of the engine's report.
    Report(&'static str),
    /// As the weights on all GPUs.
    GpuWeights,
}

/// One figure, predicted and actual.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// What it is.
    pub label: &'static str,
    /// The plan's.
    pub predicted: Figure,
    /// The log's.
    pub actual: Figure,
    /// How far the plan is off, as `+1.2%`; empty where the log's figure is zero.
    pub error: String,
}

/// Reads the last start in a log, with any timestamps, colours and rank prefixes.
///
/// `base` gives what the log does not: the load, and often the device.
pub fn read(text: &str, base: &Scenario) -> Result<Log, Error> {
    if text.len() > LOG_LIMIT {
        return Err(Error::new("log", "it is past the limit of 32 MiB"));
    }
    // Chat tools and web pages turn spaces into no-break ones.
    let found = lines::last_start(&text.replace('\u{a0}', " "), &FORMATS.map(|format| format.marks));
    let Some((format, lines)) = found.map(|(index, lines)| (FORMATS[index], lines)) else { return Err(unrecognised()) };
    let (mut reader, mut log) = (Reader::new(format.dialect, base)?, Log::default());
    (format.read)(&lines, &mut reader, &mut log);
    let pasted = reader.finish();
    log.scenario = pasted.scenario.clone();
    log.scenario.unset(&keys::EXTRA_ARGS);
    pasted
        .scenario
        .values()
        .filter(|(key, _)| key.group == Group::Measured)
        .for_each(|(key, _)| log.scenario.unset(key));
    log.notes.extend(pasted.notes.into_iter().chain(pasted.errors.iter().map(|error| format!("{error}."))));
    if lines.0.iter().any(|line| line.len() >= lines::LINE_LIMIT) {
        log.notes.push("A line is past the limit of 64 KiB, and its end was not read.".to_owned());
    }
    if log.figures.is_empty() {
        log.notes.push("The log has no memory figures: it may end too soon, or its level may hide them.".to_owned());
    }
    Ok(log)
}

fn unrecognised() -> Error {
    let looked_for = FORMATS.map(|format| {
        let marks: Vec<_> = format.marks.split('|').take(3).map(str::trim).collect();
        format!("\"{}\" ({})", marks.join("\", \""), format.dialect.engine)
    });
    Error::new("log", format!("no line of a start-up was found; looked for {}", looked_for.join("; ")))
}

impl Log {
    /// Each figure of the log that a plan predicts.
    pub fn compare(&self, plan: &Plan) -> Vec<Comparison> {
        let gpus = plan.devices.iter().filter(|ledger| ledger.kind == "gpu");
        let weights = gpus.flat_map(|gpu| {
            gpu.terms.iter().filter(|term| term.id == TermId::Weights.id()).map(|term| term.bytes * gpu.count)
        });
        let weights = Figure::Mib(weights.sum());
        let compared = self.figures.iter().filter_map(|(label, place, actual)| {
            let predicted = if let Predicted::Report(key) = place { plan.engine.get(key)? } else { &weights };
            let error = predicted.number()? / actual.number()? - 1.0;
            let tenths = (error.abs() * 1000.0).round() as u64;
            let sign = if error < 0.0 && tenths > 0 { "−" } else { "+" };
            let error =
                if error.is_finite() { format!("{sign}{}.{}%", tenths / 10, tenths % 10) } else { String::new() };
            Some(Comparison { label, predicted: predicted.clone(), actual: actual.clone(), error })
        });
        compared.collect()
    }

    /// A scenario with the log's overheads in place of the calibrated ones, if the log gives any.
    pub fn with_measured(&self, scenario: &Scenario) -> Option<Scenario> {
        let mut measured = scenario.clone();
        for (name, size) in &self.overheads {
            // A log's figures are rounded to hundredths of a GiB, so whole MiB lose nothing.
            measured.put(scenario.key(name).ok()?, Value::Size(Bytes::mib(size.as_mib().round() as u64)));
        }
        (!self.overheads.is_empty()).then_some(measured)
    }

    fn figure(&mut self, label: &'static str, key: &'static str, figure: Option<Figure>) {
        self.figures.extend(figure.map(|figure| (label, Predicted::Report(key), figure)));
    }

    /// A figure in GiB.
    fn size(&mut self, label: &'static str, key: &'static str, figure: Option<f64>) {
        self.figure(label, key, figure.map(|figure| Figure::Gib(gib(figure))));
    }

    fn count(&mut self, label: &'static str, key: &'static str, figure: Option<f64>) {
        self.figure(label, key, figure.map(|figure| Figure::Count(figure as u64)));
    }

    /// An overhead in GiB, which this scenario key can carry.
    fn overhead(&mut self, key: &'static str, figure: Option<f64>) {
        self.overheads.extend(figure.map(|figure| (key, gib(figure))));
    }
}

/// Differences of free memory can come out below zero, and are then taken as none.
fn gib(figure: f64) -> Bytes {
    Bytes::gib(1).scaled(figure.max(0.0)).min(Bytes::LIMIT)
}
