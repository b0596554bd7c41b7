//! The tabs' one table.

use leptos::prelude::*;
use vramplan::Bytes;

use crate::components::button;
use crate::dom::Views;

/// One line of a table.
pub struct Row {
    /// Its cells, of which the first names it.
    pub cells: Vec<String>,
    /// What its name does, which makes that a button.
    pub action: Option<Box<dyn Fn()>>,
}

/// A table. A heading that starts with `>` is of a column of figures, which are set to the right.
pub fn table(headings: &'static [&'static str], rows: Vec<Row>) -> AnyView {
    let class = |heading: &str| if heading.starts_with('>') { "figure" } else { "" };
    let heading =
        |heading: &&'static str| view! { <th class=class(heading)>{heading.trim_start_matches('>')}</th> }.into_any();
    let row = |Row { cells, mut action }| {
        let cell = |(text, heading): (String, &&str)| {
            let content = match action.take() {
                Some(action) => button(text, action),
                None => text.into_any(),
            };
            view! { <td class=class(heading)>{content}</td> }.into_any()
        };
        let cells: Views = cells.into_iter().zip(headings).map(cell).collect();
        view! { <tr>{cells}</tr> }.into_any()
    };
    view! {
        <div class="table" tabindex="0">
            <table>
                <thead>
                    <tr>{headings.iter().map(heading).collect::<Views>()}</tr>
                </thead>
                <tbody>{rows.into_iter().map(row).collect::<Views>()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

/// A change in size, with its sign.
pub fn signed(change: i64) -> String {
    let sign = ["−", "", "+"][(change.signum() + 1) as usize];
    format!("{sign}{}", Bytes(change.unsigned_abs()))
}
