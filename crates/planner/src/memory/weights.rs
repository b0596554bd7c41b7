//! The weights on one device: tensors at their declared and served formats, and the copies derived from them.

use vramplan_model::{Bytes, Format, Group, Role, Tensor, product};

use super::Basis;

/// A tensor, or this device's share of one, in each of several layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    /// The tensor at its declared format, which is what stays loaded.
    pub tensor: Tensor,
    /// How many layers have it.
    pub layers: u64,
    /// The format that kernels run. It costs nothing unless a [`CopyRule`] asks for it.
    pub served: Format,
}

impl Held {
    /// A tensor that is served as it is declared.
    pub fn new(tensor: Tensor, layers: u64) -> Self {
        Self { tensor, layers, served: tensor.format }
    }

    /// Its stored bytes, over all layers.
    pub fn bytes(&self) -> Bytes {
        self.tensor.bytes() * self.layers
    }
}

/// The size of a copy of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyLaw {
    /// The whole matrix in this format.
    Format(Format),
    /// The whole matrix in its served format, if that is not the declared one.
    Served,
    /// An f32 scale per row.
    RowScales,
    /// An f32 scale per block of so many rows and columns.
    BlockScales(u64, u64),
}

/// A copy that an engine's loader derives from each matrix that matches. An empty list matches anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyRule {
    /// Its name in the ledger.
    pub id: String,
    /// The `model_type`s that it applies to.
    pub model_types: Vec<String>,
    /// The roles that it applies to.
    pub roles: Vec<Role>,
    /// Whether it applies to draft layers alone, or to the rest alone.
    pub draft: Option<bool>,
    /// Names of the declared formats that it applies to.
    pub stored: Vec<&'static str>,
    /// Names of the served formats that it applies to.
    pub served: Vec<&'static str>,
    /// Settings that must all have these values.
    pub settings: Vec<(String, String)>,
    /// The size of one copy.
    pub law: CopyLaw,
    /// Copies per matrix.
    pub count: u64,
    /// Whether the copy is never read or freed. It is charged all the same.
    pub leaked: bool,
}

impl CopyRule {
    /// One copy of every matrix.
    pub fn new(id: &str, law: CopyLaw) -> Self {
        Self {
            id: id.to_owned(),
            model_types: Vec::new(),
            roles: Vec::new(),
            draft: None,
            stored: Vec::new(),
            served: Vec::new(),
            settings: Vec::new(),
            law,
            count: 1,
            leaked: false,
        }
    }

    fn bytes(&self, held: &Held) -> Bytes {
        let Tensor { rows, cols, copies, role, group, format, .. } = held.tensor;
        let matches = held.tensor.is_linear()
            && admits(&self.roles, |listed| *listed == role)
            && self.draft.is_none_or(|draft| draft == (group == Group::Draft))
            && admits(&self.stored, |name| *name == format.name())
            && admits(&self.served, |name| *name == held.served.name());
        let one = match self.law {
            _ if !matches => Bytes::ZERO,
            CopyLaw::Format(format) => format.bytes(rows, cols),
            CopyLaw::Served if held.served.name() == format.name() => Bytes::ZERO,
            CopyLaw::Served => held.served.bytes(rows, cols),
            CopyLaw::RowScales => Bytes(4) * rows,
            CopyLaw::BlockScales(high, wide) => Bytes(4) * rows.div_ceil(high.max(1)) * cols.div_ceil(wide.max(1)),
        };
        one * product([copies, held.layers, self.count])
    }
}

fn admits<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

/// The tensors on one device and the rules in force for them, summed once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Weights {
    held: Vec<Held>,
    bytes: Bytes,
    groups: [(Bytes, Basis); Group::ALL.len()],
    copies: Vec<(CopyRule, Bytes)>,
}

impl Weights {
    /// These tensors, with no copies.
    pub fn new(held: Vec<Held>) -> Self {
        let mut weights = Self { held, ..Self::default() };
        for held in &weights.held {
            let (bytes, (in_group, basis)) = (held.bytes(), &mut weights.groups[held.tensor.group as usize]);
            weights.bytes += bytes;
            *in_group += bytes;
            if held.tensor.measured.is_some() {
                *basis = Basis::Measured;
            }
        }
        weights
    }

    /// Adds the copies of each rule that applies to this `model_type` under these settings.
    pub fn with_copies(mut self, rules: &[CopyRule], model_type: &str, settings: &[(String, String)]) -> Self {
        for rule in rules {
            if admits(&rule.model_types, |name| name == model_type)
                && rule.settings.iter().all(|s| settings.contains(s))
            {
                let bytes = self.held.iter().map(|held| rule.bytes(held)).sum();
                self.bytes += bytes;
                self.copies.push((rule.clone(), bytes));
            }
        }
        self
    }

    /// The tensors.
    pub fn held(&self) -> &[Held] {
        &self.held
    }

    /// Stored bytes and copies together.
    pub fn bytes(&self) -> Bytes {
        self.bytes
    }

    /// The stored bytes and the basis of each of [`Group::ALL`].
    pub(super) fn groups(&self) -> &[(Bytes, Basis)] {
        &self.groups
    }

    /// Each rule in force, with the size of its copies.
    pub(super) fn copies(&self) -> &[(CopyRule, Bytes)] {
        &self.copies
    }
}
