//! The vramplan page and the `<vram-plan>` widget: the same components over a [`session::Session`] each.
//!
//! Only `page` and its `details` touch the address bar or the document. No figure is worked out here: all come from the planner.

mod components;
mod details;
mod dom;
mod import;
mod page;
mod parts;
mod session;
mod widget;
