//! The ledger and the chart as files.

use js_sys::encode_uri_component;
use leptos::prelude::*;
use vramplan::chart::{Axis, Chart, bar_svg, chart_svg};

use super::{Context, remark};
use crate::components::Snippet;
use crate::session::Shown;

/// A link's text, its file's name and type, and what writes the file.
type Format = (&'static str, &'static str, &'static str, fn(&Shown, Axis) -> String);

const FORMATS: [Format; 4] = [
    ("Ledger as Markdown", "vramplan.md", "text/markdown", |shown, _| markdown(shown)),
    ("Plan as JSON", "vramplan.json", "application/json", |shown, _| {
        serde_json::to_string(&shown.plan).unwrap_or_default()
    }),
    ("Chart as SVG", "vramplan-chart.svg", "image/svg+xml", |shown, axis| {
        let chart = Chart::new(&mut shown.planner.borrow_mut(), axis, None);
        chart_svg(&chart, &shown.plan, &shown.title())
    }),
    ("Bar as SVG", "vramplan-bar.svg", "image/svg+xml", |shown, _| bar_svg(&shown.plan, &shown.title())),
];

fn markdown(shown: &Shown) -> String {
    shown.plan.to_markdown(&shown.title())
}

pub(super) fn tab(Context { session, axis, .. }: Context) -> AnyView {
    let content = session.settled(move |shown| {
        let link = |(label, name, media_type, write): Format| {
            let content = String::from(encode_uri_component(&write(shown, axis.get())));
            let address = ["data:", media_type, ";charset=utf-8,", &content].concat();
            view! {
                <a class="button" download=name href=address>
                    {label}
                </a>
            }
            .into_any()
        };
        vec![
            view! { <div class="actions">{Vec::from(FORMATS.map(link))}</div> }.into_any(),
            remark("Or copy the ledger into an issue or a pull request:"),
            view! { <Snippet copy_label="Copy Markdown" text=markdown(shown) /> }.into_any(),
        ]
    });
    content.into_any()
}
