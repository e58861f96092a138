//! `serve`: the workbench, a page on which a scenario is changed and its answer follows.
//!
//! All state is here, in the [`workbench`], and the page (`page/`) only shows it. So a reload loses
//! nothing, and the page has no judgement of its own. It polls for the state, and each poll looks
//! at the file and collects what the [`job`]s have found.

pub(super) mod cli;
mod controls;
mod disk;
mod draft;
mod guard;
mod job;
mod routes;
mod run_view;
mod search;
mod state;
mod subject;
#[cfg(test)]
mod tests;
mod timeline;
mod workbench;
