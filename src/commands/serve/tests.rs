use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::state;
use super::workbench::Workbench;
use crate::Result;

const SCENARIO: &str = r#"# A comment.
duration = "10s"

[[producer]]
name = "p"
rate = "50/s"
properties.n = { cycle = [1, 2] }

[[consumer]]
name = "c"
count = 2   # for now
service = { lognormal = { mean = "5ms", sd = "3ms" } }

[[design]]
name = "one"

[[design]]
name = "two"
consumer.c.count = 3
"#;

/// A workbench on `inside/a.toml` of a temporary folder.
struct Bench {
    root: TempDir,
    workbench: Workbench,
}

impl Bench {
    fn on(contents: impl AsRef<[u8]>) -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("inside")).unwrap();
        fs::write(root.path().join("outside.toml"), "cores = 2").unwrap();
        let path = root.path().join("inside/a.toml");
        fs::write(&path, contents).unwrap();
        Self { workbench: Workbench::open(&path).unwrap(), root }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("inside").join(name)
    }

    fn act(&mut self, action: Json) -> Result<()> {
        self.workbench.refresh();
        self.workbench.act(serde_json::from_value(action).unwrap())
    }

    fn turn(&mut self, design: Option<&str>, key: &str, value: &str) -> Result<()> {
        self.act(json!({ "kind": "turn", "design": design, "key": key, "value": value }))
    }

    fn type_text(&mut self, text: &str) {
        self.act(json!({ "kind": "type", "base": self.text(), "text": text })).unwrap();
    }

    fn save(&mut self) -> Result<()> {
        self.act(json!({ "kind": "save", "patch": self.workbench.unsaved_patch() }))
    }

    fn text(&self) -> &str {
        self.workbench.draft.text()
    }

    fn on_disk(&self) -> String {
        fs::read_to_string(self.path("a.toml")).unwrap()
    }

    fn state(&mut self) -> Json {
        self.workbench.refresh();
        json!(state::reply(&self.workbench, None, None, None))["state"].take()
    }

    fn state_when(&mut self, holds: impl Fn(&Json) -> bool) -> Json {
        for _ in 0..6000 {
            let state = self.state();
            if holds(&state) {
                return state;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        panic!("it never came to that: {}", self.state()["panes"]);
    }
}

#[test]
fn a_control_changes_its_key_and_nothing_else() {
    let cases = [
        (None, "traffic", "1.5", "\"10s\"\n", "\"10s\"\ntraffic = 1.5\n"),
        (None, "consumer.c.service", "10ms", r#""5ms", sd = "3ms""#, r#""10ms", sd = "6ms""#),
        (None, "consumer.c.offline", "2s - 3s", "} }\n", "} }\noffline = [[\"2s\", \"3s\"]]\n"),
        (None, "broker.down", "2s-3s", "\"10s\"\n", "\"10s\"\nbroker.down = [[\"2s\", \"3s\"]]\n"),
        (
            None,
            "design.one",
            "split by n",
            "\"one\"\n",
            "\"one\"\nlayout = \"split\"\nby = [\"n\"]\n",
        ),
        (Some("one"), "consumer.c.count", "5", "\"one\"\n", "\"one\"\nconsumer.c.count = 5\n"),
        (Some("two"), "consumer.c.count", "", "consumer.c.count = 3\n", ""),
    ];
    for (design, key, value, old, new) in cases {
        let mut bench = Bench::on(SCENARIO);
        bench.turn(design, key, value).unwrap();
        assert_eq!(bench.text(), SCENARIO.replace(old, new), "{key}");
        bench.act(json!({ "kind": "undo" })).unwrap();
        assert_eq!(bench.text(), SCENARIO);
    }
}

#[test]
fn a_control_for_all_designs_reaches_those_with_a_value_of_their_own() {
    let mut bench = Bench::on(SCENARIO);
    bench.turn(None, "consumer.c.count", "7").unwrap();
    let designs = &bench.workbench.subject.as_ref().unwrap().scenario.designs;
    assert_eq!(Vec::from_iter(designs.iter().map(|design| design.consumers[0].count)), [7, 7]);
}

#[test]
fn one_design_can_be_rid_of_the_restart_of_all() {
    let mut bench = Bench::on(SCENARIO);
    bench.turn(None, "broker.down", "2s-3s").unwrap();
    bench.turn(Some("two"), "broker.down", "").unwrap();
    let designs = &bench.workbench.subject.as_ref().unwrap().scenario.designs;
    assert_eq!(Vec::from_iter(designs.iter().map(|design| design.broker.down.len())), [1, 0]);
}

#[test]
fn a_value_that_would_break_the_scenario_is_refused() {
    let mut bench = Bench::on(SCENARIO);
    for (key, value) in
        [("consumer.c.count", "x"), ("consumer.c.service", "5"), ("broker.down", "2s")]
    {
        assert!(bench.turn(None, key, value).is_err(), "{key}");
        assert_eq!(bench.text(), SCENARIO);
    }
}

#[test]
fn a_mistake_has_its_line_outdates_the_answer_and_is_not_saved() {
    let mut bench = Bench::on(SCENARIO);
    bench.type_text(&SCENARIO.replace("rate =", "rat ="));
    let state = bench.state();
    assert_eq!(state["mistake"]["line"], 6);
    assert_eq!(state["panes"]["run"]["status"], "outdated");
    assert!(bench.save().is_err());
    assert_eq!(bench.on_disk(), SCENARIO);
}

#[test]
fn a_change_is_compared_with_the_scenario_as_opened_even_if_that_never_ran_to_its_end() {
    let mut bench = Bench::on(SCENARIO);
    let turn = json!({ "kind": "turn", "key": "consumer.c.service", "value": "100ms" });
    bench.workbench.act(serde_json::from_value(turn).unwrap()).unwrap();
    let comparison = |state: &Json| state["panes"]["run"]["parts"]["comparison"].to_string();
    let state = bench.state_when(|state| comparison(state).contains("<table"));
    assert!(comparison(&state).contains("worse"));
    let line = state["panes"]["run"]["commandLine"].as_str().unwrap();
    assert!(line.ends_with("lognormal.mean=100ms --set consumer.c.service.lognormal.sd=60ms"));
}

#[test]
fn a_change_cancels_a_search_and_outdates_its_answer() {
    let mut bench = Bench::on(SCENARIO.replace("10s", "1h"));
    bench.act(json!({ "kind": "start", "command": "advise" })).unwrap();
    bench.turn(None, "traffic", "2").unwrap();
    assert!(bench.workbench.searches[0].job.was_stopped);
    assert_eq!(bench.state()["panes"]["advise"]["status"], "outdated");
}

#[test]
fn saving_keeps_line_ends_and_the_byte_order_mark() {
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let mut bench = Bench::on(as_on_windows(SCENARIO));
    bench.turn(None, "producer.p.rate", "60/s").unwrap();
    bench.save().unwrap();
    assert_eq!(bench.on_disk(), as_on_windows(&SCENARIO.replace("50/s", "60/s")));
    assert_eq!(bench.state()["patch"], Json::Null);
}

#[test]
fn a_change_made_elsewhere_is_merged_and_never_overwritten() {
    let mut bench = Bench::on(SCENARIO);
    bench.turn(None, "producer.p.rate", "60/s").unwrap();
    let seen = bench.workbench.unsaved_patch();
    let elsewhere = SCENARIO.replace("10s", "20s");
    fs::write(bench.path("a.toml"), &elsewhere).unwrap();
    // The workbench has not looked at the file again.
    let save = serde_json::from_value(json!({ "kind": "save", "patch": seen })).unwrap();
    assert!(bench.workbench.act(save).is_err());
    bench.workbench.refresh();
    assert_eq!(bench.on_disk(), elsewhere);
    assert!(!bench.workbench.draft.can_undo());

    bench.save().unwrap();
    assert_eq!(bench.on_disk(), elsewhere.replace("50/s", "60/s"));
}

#[test]
fn only_the_difference_that_was_shown_is_saved() {
    let mut bench = Bench::on(SCENARIO);
    bench.turn(None, "producer.p.rate", "60/s").unwrap();
    let seen = bench.workbench.unsaved_patch();
    bench.turn(None, "traffic", "2").unwrap();
    assert!(bench.act(json!({ "kind": "save", "patch": seen })).is_err());
    assert_eq!(bench.on_disk(), SCENARIO);
}

#[test]
fn two_changes_to_one_line_are_both_kept_for_the_user_to_choose() {
    let mut bench = Bench::on(SCENARIO);
    bench.turn(None, "producer.p.rate", "60/s").unwrap();
    fs::write(bench.path("a.toml"), SCENARIO.replace("50/s", "70/s")).unwrap();
    assert_eq!(bench.state()["mistake"]["line"], 6);
    assert!(bench.text().contains("60/s") && bench.text().contains("70/s"));
    assert!(bench.save().is_err());

    for elsewhere in ["", &SCENARIO.replace("50/s", "80/s")] {
        fs::write(bench.path("a.toml"), elsewhere).unwrap();
        bench.workbench.refresh();
    }
    assert_eq!(bench.text().matches("<<<<<<<").count(), 1);
    assert!(bench.text().contains("60/s") && bench.text().contains("80/s"));
}

#[test]
fn a_profile_that_changes_on_disk_is_read_again() {
    let mut bench = Bench::on(SCENARIO);
    fs::write(bench.path("own.toml"), "cores = 3").unwrap();
    bench.type_text(&format!("broker.profile = 'own.toml'\n{SCENARIO}"));
    fs::remove_file(bench.path("own.toml")).unwrap();
    assert_eq!(bench.state()["mistake"]["line"], 1);
}

#[test]
fn the_page_can_name_no_file_outside_the_folder() {
    let mut bench = Bench::on(SCENARIO);
    let outside = bench.root.path().join("outside.toml");
    fs::write(bench.path("own.toml"), "cores = 3").unwrap();
    fs::write(bench.path("heir.toml"), "extends = '../outside.toml'").unwrap();
    let mut names = vec!["../outside.toml", "../absent.toml", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, bench.path("link.toml")).unwrap();
        names.push("link.toml");
    }
    let mut texts = vec![format!("broker.profile = 'heir.toml'\n{SCENARIO}")];
    for name in names {
        texts.push(format!("broker.profile = '{name}'\n{SCENARIO}"));
        texts.push(format!("{SCENARIO}broker.profile = '{name}'"));
        texts.push(format!("{SCENARIO}producer.p.trace = '{name}'"));
        texts.push(SCENARIO.replace("rate = \"50/s\"", &format!("counts = '{name}'")));
    }
    for text in texts {
        bench.type_text(&text);
        let mistake = bench.state()["mistake"].to_string();
        assert!(mistake.contains("in the scenario's folder"), "{text}: {mistake}");
    }
    bench.type_text(&format!("broker.profile = 'own.toml'\n{SCENARIO}"));
    assert_eq!(bench.state()["mistake"], Json::Null);
}

#[test]
fn a_file_outside_may_be_read_once_the_file_on_disk_has_named_it() {
    let naming = format!("broker.profile = '../outside.toml'\n{SCENARIO}");
    assert_eq!(Bench::on(&naming).state()["mistake"], Json::Null);

    let mut bench = Bench::on(SCENARIO);
    fs::write(bench.path("a.toml"), &naming).unwrap();
    assert_eq!(bench.state()["mistake"], Json::Null);
}
