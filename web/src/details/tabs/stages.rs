//! What a forward pass holds stage by stage, and how fast decoding could be at best.

use leptos::prelude::*;
use vramplan::schedule::StageBytes;
use vramplan::solve::speed_ceiling;
use vramplan::words::grouped;
use vramplan::{Figure, TermId};

use super::{Context, remark};
use crate::components::colour;
use crate::details::facts::{fact_list, titled};
use crate::dom::{Views, percent};
use crate::session::Shown;

pub(super) fn tab(Context { session, .. }: Context) -> AnyView {
    let content = session.settled(|shown| [stages(shown), speed(shown)].into_iter().flatten().collect::<Views>());
    view! { <div class="reports">{content}</div> }.into_any()
}

fn stages(shown: &Shown) -> Option<AnyView> {
    let peak = shown.plan.stages.iter().map(|stage| stage.bytes).max()?;
    let stage = |&StageBytes { stage, bytes, .. }: &StageBytes| {
        view! {
            <li class:peak=bytes == peak>
                <span>{stage}</span>
                <span>
                    <i style=("--colour", colour(TermId::Activations)) style:width=percent(bytes.0, peak.0)></i>
                </span>
                <span>{bytes.to_string()}</span>
            </li>
        }
        .into_any()
    };
    let list = view! { <ul class="stages">{shown.plan.stages.iter().map(stage).collect::<Views>()}</ul> }.into_any();
    let about = remark("Live bytes in the largest forward pass. The fullest stage sets the peak.");
    Some(titled("Activations by stage".into(), vec![list, about]))
}

fn speed(shown: &Shown) -> Option<AnyView> {
    let ceiling = speed_ceiling(&mut shown.planner.borrow_mut())?;
    let rate = |tokens: f64| match tokens < 10.0 {
        true => format!("{} tokens/s", Figure::Number(tokens)),
        false => grouped(tokens as u64) + " tokens/s",
    };
    let mut facts = vec![
        ("Each sequence, at most", rate(ceiling.tokens_per_second)),
        ("Whole batch, at most", rate(ceiling.batch_tokens_per_second)),
        ("Weights read per step", ceiling.weight_bytes.to_string()),
        ("Cache read per step", ceiling.cache_bytes.to_string()),
        ("Bandwidth", grouped(ceiling.bandwidth) + " GB/s"),
    ];
    if ceiling.host_bytes.0 > 0 {
        facts.push((
            "Read from the host per step",
            format!("{} at {} GB/s", ceiling.host_bytes, ceiling.host_bandwidth),
        ));
    }
    let about = remark("An upper bound, from the bytes that each step must read. Real servers reach less.");
    Some(titled("Decode speed ceiling".into(), vec![fact_list(facts), about]))
}
