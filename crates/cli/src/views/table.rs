//! Text in columns.

use vramplan::Bytes;

/// A change of size, with its sign.
pub fn signed(bytes: i64) -> String {
    format!("{}{}", if bytes < 0 { "-" } else { "+" }, Bytes(bytes.unsigned_abs()))
}

/// Rows of cells. A row with one cell is a line of its own, and does not widen the columns.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    /// `rows` under `headings`. A heading that starts with `>` has its column to the right.
    pub fn under(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
        let alignment: String =
            headings.iter().map(|heading| if heading.starts_with('>') { '>' } else { '<' }).collect();
        let headings = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
        Self { rows: [headings].into_iter().chain(rows).collect() }.render(&alignment)
    }

    /// Adds a row.
    pub fn row(&mut self, cells: &[&dyn ToString]) {
        self.rows.push(cells.iter().map(|cell| cell.to_string()).collect());
    }

    /// `alignment` has `<` or `>` for each column.
    pub fn render(&self, alignment: &str) -> String {
        let width = |column: usize| {
            let cells = self.rows.iter().filter(|row| row.len() > 1).filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let columns: Vec<_> = alignment.chars().enumerate().map(|(column, side)| (side, width(column))).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&columns).map(|(cell, &(side, width))| match side {
                '>' => format!("{cell:>width$}"),
                _ => format!("{cell:width$}"),
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
        };
        self.rows.iter().map(line).collect()
    }
}
