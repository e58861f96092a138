//! The workbench as the page gets it. `page/state.d.ts` has the same types.

use indexmap::IndexMap;
use maud::html;
use serde::Serialize;

use super::controls::{self, Group};
use super::job::Job;
use super::run_view::{Maturity, RunView};
use super::search::{Search, SearchKind};
use super::subject::Subject;
use super::timeline::Timeline;
use super::workbench::{Command, Run, Workbench};
use crate::Error;
use crate::commands::run::report::workbench::before_and_after;

use crate::render::html::blocks;
use crate::text::visible;

#[derive(Serialize)]
pub(super) struct Reply {
    /// `None` if the page has this version already.
    state: Option<State>,
    /// The share done, for each command that is running.
    progress: IndexMap<&'static str, f64>,
    /// Why the request's action was not taken.
    refusal: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct State {
    version: u64,
    path: String,
    text: String,
    patch: Option<String>,
    is_utf8: bool,
    can_undo: bool,
    can_redo: bool,
    news_of_file: Option<String>,
    mistake: Option<Mistake>,
    designs: Vec<String>,
    /// `None` while the text is not TOML.
    controls: Option<Vec<Group>>,
    /// By the name of their command.
    panes: IndexMap<&'static str, Pane>,
    timelines: Option<Vec<Timeline>>,
}

#[derive(Serialize)]
struct Mistake {
    /// As the terminal prints it.
    text: String,
    line: Option<usize>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Pane {
    status: Status,
    error: Option<String>,
    /// HTML, by the name of its place on the page. `None` while there is no answer.
    parts: Option<IndexMap<&'static str, String>>,
    /// `None` where it takes saving to give the same answer.
    command_line: Option<String>,
    has_report: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Running,
    Provisional,
    TryingFixes,
    Done,
    Stopped,
    StoppedProvisional,
    /// The answer is about another scenario than the text.
    Outdated,
    Failed,
}

pub(super) fn reply(
    workbench: &Workbench,
    known: Option<u64>,
    design: Option<&str>,
    refusal: Option<Error>,
) -> Reply {
    let mut progress = IndexMap::new();
    if let Some(run) = workbench.run.as_ref().filter(|run| run.job.is_running) {
        progress.insert(Command::Run.name(), run.job.share_done());
    }
    for (&kind, search) in &workbench.searches {
        if search.job.is_running {
            progress.insert(Command::Search(kind).name(), search.job.share_done());
        }
    }
    Reply {
        state: (known != Some(workbench.version)).then(|| state(workbench, design)),
        progress,
        refusal: refusal.as_ref().map(Error::sentence),
    }
}

fn state(workbench: &Workbench, design: Option<&str>) -> State {
    let Workbench { disk, draft, .. } = workbench;
    let path = disk.path().display().to_string();
    let table = disk.parse(draft.text()).ok().map(|file| file.to_toml());
    let mistake = workbench.subject.as_ref().err();
    let mut panes = IndexMap::new();
    if let Some(run) = &workbench.run {
        panes.insert(Command::Run.name(), run_pane(workbench, run));
    }
    for (&kind, search) in &workbench.searches {
        panes.insert(Command::Search(kind).name(), search_pane(workbench, kind, search));
    }
    State {
        version: workbench.version,
        text: draft.text().to_owned(),
        patch: workbench.unsaved_patch(),
        is_utf8: disk.is_utf8(),
        can_undo: draft.can_undo(),
        can_redo: draft.can_redo(),
        news_of_file: workbench.news_of_file.clone(),
        mistake: mistake
            .map(|error| Mistake { text: error.to_string(), line: error.line_in(&path) }),
        designs: table.as_ref().map(controls::designs).unwrap_or_default(),
        controls: table.map(|table| controls::groups(&table, design)),
        panes,
        timelines: workbench.run.as_ref().and_then(|run| timelines(workbench, run)),
        path: visible(&path),
    }
}

fn status<T>(workbench: &Workbench, subject: &Subject, job: &Job<T>) -> Status {
    if !workbench.is_current(subject) {
        Status::Outdated
    } else if job.error.is_some() {
        Status::Failed
    } else if job.is_running {
        Status::Running
    } else if job.was_stopped {
        Status::Stopped
    } else {
        Status::Done
    }
}

fn run_pane(workbench: &Workbench, run: &Run) -> Pane {
    let view = run.job.answer.as_deref();
    let status = match (status(workbench, &run.subject, &run.job), view.map(|view| view.maturity)) {
        (Status::Running, Some(Maturity::Provisional)) => Status::Provisional,
        (Status::Running, Some(_)) => Status::TryingFixes,
        (Status::Stopped, Some(Maturity::Provisional)) => Status::StoppedProvisional,
        (status, _) => status,
    };
    let parts = view.map(|view| {
        IndexMap::from([
            ("verdict", view.verdict.clone()),
            ("comparison", comparison(workbench, run, view)),
            ("problems", view.problems.clone()),
            ("details", view.details.clone()),
            ("flow", view.flow.clone()),
        ])
    });
    Pane {
        status,
        error: run.job.error.as_ref().map(Error::to_string),
        parts,
        command_line: workbench.command_line(&run.subject).map(|line| line.of("run")),
        has_report: workbench.report(Command::Run).is_some(),
    }
}

fn search_pane(workbench: &Workbench, kind: SearchKind, search: &Search) -> Pane {
    let command = Command::Search(kind).name();
    let command_line = workbench.command_line(&search.subject).map(|line| match &search.design {
        Some(design) => line.on_design(command, design),
        None => line.of(command),
    });
    let view = search.job.answer.as_ref();
    Pane {
        status: status(workbench, &search.subject, &search.job),
        error: search.job.error.as_ref().map(Error::to_string),
        parts: view.map(|view| IndexMap::from([(command, view.html.clone())])),
        command_line,
        has_report: view.is_some(),
    }
}

/// The answer that `run` is compared with, if that is of another scenario.
fn before<'a>(workbench: &'a Workbench, run: &Run) -> Option<&'a RunView> {
    let before = workbench.before.as_ref()?;
    if before.subject.has_same_answer_as(&run.subject) { None } else { before.view.as_deref() }
}

fn comparison(workbench: &Workbench, run: &Run, view: &RunView) -> String {
    let Some(before) = before(workbench, run) else { return String::new() };
    let markup = html! {
        h2 { "Before and after" }
        @if view.maturity == Maturity::Provisional {
            p { "The two are compared once this run is judged." }
        } @else {
            (blocks(&before_and_after(&before.result, &view.result, run.subject.scenario.is_random)))
            div.offer {
                p.footnote {
                    "Before is the scenario as it was opened, or as you last kept it. Latencies and \
                     losses are listed where they rise by over 5%, or surely fall by as much."
                }
                button type="button" data-keep-as-before { "Keep this as before" }
            }
        }
    };
    markup.into_string()
}

fn timelines(workbench: &Workbench, run: &Run) -> Option<Vec<Timeline>> {
    let view = run.job.answer.as_ref()?;
    let mut timelines = view.timelines.clone();
    if let Some(before) = before(workbench, run)
        && view.maturity != Maturity::Provisional
    {
        timelines.iter_mut().for_each(|timeline| timeline.add_before(&before.timelines));
    }
    Some(timelines)
}
