//! A device's stacked bar.

use leptos::prelude::*;
use vramplan::chart::bar_scale;
use vramplan::{Bytes, Ledger, TermId};

use crate::dom::{Live, live, percent};
use crate::session::{Session, Shown};

/// A term's colour, unless a host's custom property replaces it.
pub fn colour(term: TermId) -> String {
    format!("var(--vp-{},{})", term.id().replace('_', "-"), term.colour())
}

/// The square of colour beside a term's name.
#[component]
pub fn Swatch(term: TermId) -> impl IntoView {
    view! { <span class="swatch" style=("--colour", colour(term))></span> }
}

/// Whether a term is under the pointer or the focus.
pub fn heat(session: Session, term: TermId) -> Live<bool> {
    live(move || session.hot.get() == Some(term))
}

/// The width of what lies past the device's limit, if it has one.
fn past_limit(ledger: &Ledger, scale: Bytes) -> Option<String> {
    ledger.budget.map(|limit| percent((scale - limit).0, scale.0))
}

/// The bar of the device that decides the verdict. It follows every input, and carries the page's hooks.
#[component]
pub fn FullestBar(session: Session) -> impl IntoView {
    let width = move |size: fn(&Ledger, usize) -> Bytes, index| {
        session.live(move |shown| percent(size(shown.plan.fullest(), index).0, bar_scale(shown.plan.fullest()).0))
    };
    let segment = move |term: TermId| {
        let size = move |shown: &Shown| Some(shown.plan.fullest().terms[term as usize].bytes).filter(|size| size.0 > 0);
        let warm = move || session.hot.set(Some(term));
        let cool = move || session.hot.set(None);
        view! {
            <div class="term" style=("--colour", colour(term))>
            <div
                class="segment"
                class:hot=heat(session, term)
                role="img"
                tabindex="0"
                title=session.settled(move |shown| size(shown).map(|size| format!("{}: {size}", term.label())))
                data-term=session.live(move |shown| size(shown).map(|_| term.id().to_owned()))
                data-bytes=session.live(move |shown| size(shown).map(|size| size.0.to_string()))
                style:width=width(|ledger, index| ledger.terms[index].bytes, term as usize)
                on:pointerenter=move |_| warm()
                on:pointerleave=move |_| cool()
                on:focus=move |_| warm()
                on:blur=move |_| cool()
            ></div>
            </div>
        }
        .into_any()
    };
    let beyond = |shown: &Shown| past_limit(shown.plan.fullest(), bar_scale(shown.plan.fullest()));
    view! {
        <div class="bar" role="group" aria-label="Memory by term">
            {Vec::from(TermId::ALL.map(segment))}
            <div class="term" style=("--colour", colour(TermId::KvCache))>
            <div
                class="spare"
                title="Reserved for the cache, and not needed by this load"
                style:width=width(|ledger, _| ledger.spare, 0)
            ></div>
            </div>
            <div
                class="limit"
                hidden=session.live(move |shown| beyond(shown).is_none())
                style:width=session.live(move |shown| beyond(shown).unwrap_or_default())
            ></div>
        </div>
    }
}

/// A still picture of any ledger, whose whole width stands for `scale`.
#[component]
pub fn Bar<'a>(ledger: &'a Ledger, scale: Bytes) -> impl IntoView + use<> {
    let part = |class: &'static str, term, size: Bytes| {
        view! { <div class=class style=("--colour", colour(term)) style:width=percent(size.0, scale.0)></div> }
            .into_any()
    };
    let terms = TermId::ALL.into_iter().zip(&ledger.terms).filter(|(_, term)| term.bytes.0 > 0);
    let mut parts: Vec<_> = terms.map(|(id, term)| part("segment", id, term.bytes)).collect();
    parts.push(part("spare", TermId::KvCache, ledger.spare));
    parts.extend(
        past_limit(ledger, scale).map(|width| view! { <div class="limit" style:width=width></div> }.into_any()),
    );
    view! {
        <div class="bar still" aria-hidden="true">
            {parts}
        </div>
    }
}
