//! The ledger: each term with its basis, opening to its parts and their formulas. With several devices, a bar for each.

use leptos::prelude::*;
use vramplan::chart::bar_scale;
use vramplan::{Bytes, Ledger, Plan, Term, TermId};

use crate::components::{Bar, Swatch, heat, note_list, of_limit};
use crate::dom::{Views, live, steady};
use crate::session::{Session, Shown};

/// The device that the user picked, by its index. Until then the ledger is the fullest device's.
type Picked = RwSignal<Option<usize>>;

fn ledger_of(plan: &Plan, picked: Picked) -> &Ledger {
    picked.get().and_then(|index| plan.devices.get(index)).unwrap_or_else(|| plan.fullest())
}

fn name_of(ledger: &Ledger) -> String {
    if ledger.count > 1 { format!("{} × {}", ledger.count, ledger.name) } else { ledger.name.clone() }
}

/// One device's terms, and the devices to pick from.
#[component]
pub fn Ledgers(session: Session) -> impl IntoView {
    let picked: Picked = RwSignal::new(None);
    let of_ledger = move |read: fn(&Ledger) -> String| session.live(move |shown| read(ledger_of(&shown.plan, picked)));
    let aside = move |label: &'static str, size: fn(&Ledger) -> Bytes| {
        let text = steady(session.live(move |shown| {
            Some(size(ledger_of(&shown.plan, picked)))
                .filter(|size| size.0 > 0)
                .map(|size| size.to_string())
                .unwrap_or_default()
        }));
        view! {
            <p class="line muted" hidden=live(move || text.get().is_empty())>
                <span>{label}</span>
                <span>{live(move || text.get())}</span>
            </p>
        }
        .into_any()
    };
    view! {
        <section class="ledger">
            <h2>
                {of_ledger(|ledger| {
                    if ledger.count > 1 { ["Each of ", &name_of(ledger)].concat() } else { name_of(ledger) }
                })}
            </h2>
            <ul>{Vec::from(TermId::ALL.map(|term| view! { <TermRow session picked term /> }.into_any()))}</ul>
            <p class="line sum">
                <span>"Total needed"</span>
                <span>{of_ledger(|ledger| ledger.total.to_string())}</span>
            </p>
            {aside("Spare pool, reserved for the cache", |ledger| ledger.spare)}
            {aside("Held by other processes", |ledger| ledger.in_use)}
            {aside("Limit", |ledger| ledger.budget.filter(|&limit| Some(limit) != ledger.capacity).unwrap_or_default())}
            {aside("Capacity, as the driver offers it", |ledger| ledger.capacity.unwrap_or_default())}
            <ul class="devices">{session.settled(move |shown| devices(&shown.plan, picked))}</ul>
            {session.settled(|shown| vec![note_list(&shown.plan.notes)])}
        </section>
    }
}

fn devices(plan: &Plan, picked: Picked) -> Views {
    let device = |(index, ledger): (usize, &Ledger)| {
        let is_shown = std::ptr::eq(ledger, ledger_of(plan, picked));
        let bar = view! { <Bar ledger scale=bar_scale(ledger) /> }.into_any();
        view! {
            <li>
                <button type="button" aria-pressed=is_shown.to_string() on:click=move |_| picked.set(Some(index))>
                    <span>{name_of(ledger)}</span>
                    <span>{ledger.total.to_string() + &of_limit(ledger)}</span>
                </button>
                {bar}
            </li>
        }
        .into_any()
    };
    plan.devices.iter().enumerate().filter(|_| plan.devices.len() > 1).map(device).collect()
}

#[component]
fn TermRow(session: Session, picked: Picked, term: TermId) -> impl IntoView {
    let is_open = RwSignal::new(false);
    let size = move |shown: &Shown| ledger_of(&shown.plan, picked).terms[term as usize].bytes;
    let basis = move |shown: &Shown| ledger_of(&shown.plan, picked).terms[term as usize].basis.name().to_owned();
    let mut parts = session.live(move |shown| explain(&ledger_of(shown.explained(), picked).terms[term as usize]));
    view! {
        <li
            data-row=term.id()
            class:hot=heat(session, term)
            hidden=session.live(move |shown| size(shown) == Bytes::ZERO)
            on:pointerenter=move |_| session.hot.set(Some(term))
            on:pointerleave=move |_| session.hot.set(None)
        >
            <button
                type="button"
                class="line"
                aria-expanded=live(move || is_open.get().to_string())
                on:click=move |_| is_open.set(!is_open.get())
            >
                <span>
                    <Swatch term />
                    {term.label()}
                </span>
                <span class="basis">{session.settled(basis)}</span>
                <span class="size">{session.live(move |shown| size(shown).to_string())}</span>
            </button>
            {live(move || if is_open.get() { parts() } else { Vec::new() })}
        </li>
    }
}

/// A term's sentence and formulas, and then each of its parts.
fn explain(term: &Term) -> Views {
    let line = |class: &'static str, cells: [String; 3]| {
        let [text, basis, size] = cells;
        view! {
            <p class=class>
                <span>{text}</span>
                <span class="basis">{basis}</span>
                <span class="size">{size}</span>
            </p>
        }
        .into_any()
    };
    let mut views = Vec::new();
    if let Some(explanation) = &term.explanation {
        let range = term.range.map(|[least, most]| format!(" It may be {least} to {most}.")).unwrap_or_default();
        views.push(view! { <p class="why">{explanation.text.clone() + &range}</p> }.into_any());
        let formulas = explanation.formulas.iter();
        views.extend(
            formulas.map(|formula| line("line formula", [formula.text.clone(), "=".into(), formula.bytes.to_string()])),
        );
    }
    for part in &term.children {
        views.push(line("line part", [part.label.clone(), part.basis.name().into(), part.bytes.to_string()]));
        views.extend(explain(part));
    }
    views
}
