//! Holds the README and the manual to the product: their commands, figures, links, flags and fields.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::{BINARY, brokersim, in_repository, stdout};

/// The most that the pages of `docs/` may have together, as `wc -w` counts.
const MAX_WORDS: usize = 30_000;
/// The page all of whose figures come from the commands of their section.
const GUIDE: &str = "docs/guide.md";
const UNITS: [&str; 5] = [" ms", " s", " µs", "%", "/s"];

/// A command of a `console` block, and the excerpts of its output that the block shows.
struct Example {
    command: String,
    excerpts: Vec<String>,
}

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(in_repository("").join(page)).unwrap()
}

fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The text outside of code blocks, or else outside of backticks.
fn outside<'a>(text: &'a str, fence: &'a str) -> String {
    text.split(fence).step_by(2).collect()
}

fn examples(text: &str) -> Vec<Example> {
    let blocks = text.split("```").filter_map(|block| block.strip_prefix("console"));
    let mut examples = Vec::new();
    for entry in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
        examples.push(Example {
            command: command.replace("cargo run --release --", "brokersim"),
            excerpts: shown.split("\n...\n").map(on_one_line).collect(),
        });
    }
    examples
}

/// A folder in which the repository's inputs are at hand, as in its root.
fn scratch_folder() -> TempDir {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for inputs in ["scenarios", "tests"] {
        std::os::unix::fs::symlink(in_repository(inputs), folder.path().join(inputs)).unwrap();
    }
    folder
}

/// What `command` prints on both streams. It has to give an answer, which may be no.
fn run_in(folder: &Path, command: &str) -> String {
    let script = format!("brokersim() {{ \"$0\" \"$@\"; }}; {command}");
    let output = Command::new("bash").args(["-c", &script, BINARY]).current_dir(folder).output();
    let output = output.unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{command}: {printed}");
    printed
}

/// The numbers in `text` that have a unit, each with it.
fn figures(text: &str) -> BTreeSet<String> {
    let is_digit = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let mut found = BTreeSet::new();
    for unit in UNITS {
        for (at, _) in text.match_indices(unit) {
            let number = &text[text[..at].trim_end_matches(is_digit).len()..at];
            let is_whole_unit = !text[at + unit.len()..].starts_with(char::is_alphabetic);
            if number.ends_with(|c: char| c.is_ascii_digit()) && is_whole_unit {
                found.insert(format!("{number}{unit}"));
            }
        }
    }
    found
}

fn assert_examples_hold(page: &str) {
    let folder = scratch_folder();
    let text = read(page);
    assert!(!examples(&text).is_empty(), "{page} has no examples");
    for section in text.split("\n## ") {
        let mut all_printed = String::new();
        for Example { command, excerpts } in examples(section) {
            let printed = run_in(folder.path(), &command);
            let flat = on_one_line(&printed);
            let mut rest = flat.as_str();
            for excerpt in excerpts {
                let Some((_, after)) = rest.split_once(&excerpt) else {
                    panic!("{page}: `{command}` does not print\n{excerpt}\nbut\n{printed}");
                };
                rest = after;
            }
            all_printed += &format!("{flat} ");
        }
        if page == GUIDE {
            let stated = figures(&on_one_line(&outside(&outside(section, "```"), "`")));
            let untrue = Vec::from_iter(stated.difference(&figures(&all_printed)).cloned());
            assert_eq!(untrue, [""; 0], "{page}: {}", section.lines().next().unwrap());
        }
    }
}

#[test]
fn the_first_examples_print_what_they_show() {
    for page in ["README.md", "docs/first-answer.md", "docs/stuck-broker.md", "docs/selectors.md"] {
        assert_examples_hold(page);
    }
}

#[test]
#[ignore = "slow"]
fn the_guide_states_only_figures_that_its_commands_print() {
    assert_examples_hold(GUIDE);
}

#[test]
#[ignore = "slow"]
fn the_other_examples_print_what_they_show() {
    for page in ["README.zh-CN.md", "docs/sizing.md", "docs/failures.md", "docs/gate.md"] {
        assert_examples_hold(page);
    }
}

#[test]
fn the_reference_has_every_command_and_flag_and_no_other() {
    let flags_in = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        let is_flag = |word: &&str| word.starts_with("--") && !word.starts_with("---");
        words.filter(is_flag).map(str::to_owned).collect()
    };
    let reference = read("docs/commands.md");
    let help = stdout(&mut brokersim(&["--help"]));
    let commands = help.split("Commands:\n").nth(1).unwrap().lines();
    let mut flags = BTreeSet::new();
    for line in commands.take_while(|line| !line.starts_with("  help")) {
        let command = line[2..].split(' ').next().unwrap();
        if !command.is_empty() {
            assert!(reference.contains(&format!("`{command}`")), "{command}");
            flags.extend(flags_in(&stdout(&mut brokersim(&[command, "--help"]))));
        }
    }
    assert_eq!(flags_in(&reference), flags);
}

/// The result of `run` is held to the reference in `src/metrics/tests.rs`.
#[test]
#[ignore = "slow"]
fn the_reference_has_every_field_of_the_other_commands() {
    let folder = scratch_folder();
    run_in(folder.path(), "brokersim run scenarios/spring.toml --json > before.json");
    let reference = read("docs/results.md") + &read("src/checks/README.md");
    let words = reference.split('`').skip(1).step_by(2);
    let documented = BTreeSet::from_iter(words.flat_map(|code| code.split(['.', '[', '"'])));
    for arguments in [
        "run scenarios/spring.toml --baseline before.json",
        "capacity scenarios/spring.toml",
        "stress scenarios/spring.toml",
        "advise scenarios/tenants.toml --cheapest",
        "sweep scenarios/spring.toml --vary traffic=1,2",
        "check scenarios/zombies.toml",
        "inspect tests/data/inspect/slow-selector/*.json",
        "init new.toml --trace scenarios/tickets.csv",
        "selector 'a = 1'",
    ] {
        let printed = run_in(folder.path(), &format!("brokersim {arguments} --json --quiet"));
        let mut fields = BTreeSet::new();
        let json = serde_json::from_str(&printed).unwrap();
        collect_fields(&json, false, &mut fields);
        let missing = Vec::from_iter(fields.difference(&documented).copied());
        assert_eq!(missing, [""; 0], "{arguments}");
    }
}

/// `has_names` says that the keys of `json` are the user's names, and no fields.
fn collect_fields<'a>(json: &'a Json, has_names: bool, fields: &mut BTreeSet<&'a str>) {
    const BY_NAME: [&str; 10] = [
        "producers",
        "consumers",
        "destinations",
        "resources",
        "intervals",
        "figures",
        "counts",
        "stages_ms",
        "set",
        "example",
    ];
    match json {
        Json::Array(items) => items.iter().for_each(|item| collect_fields(item, false, fields)),
        Json::Object(entries) => {
            for (key, value) in entries {
                if !has_names {
                    fields.insert(key);
                }
                collect_fields(value, !has_names && BY_NAME.contains(&key.as_str()), fields);
            }
        }
        _ => {}
    }
}

fn pages_below(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            pages.extend(pages_below(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The name under which GitHub links to a heading.
fn anchor(heading: &str) -> String {
    let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    text.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut pages = Vec::from(["README.md", "README.zh-CN.md", "CHANGELOG.md"].map(in_repository));
    for folder in ["docs", "src", "benches", "examples", "scenarios", "tests"] {
        pages.extend(pages_below(&in_repository(folder)));
    }
    let mut broken = Vec::new();
    for page in pages {
        let text = outside(&read(&page), "```");
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let leads_somewhere = target.exists() && (heading.is_empty() || has_heading());
            if !leads_somewhere && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_manual_can_be_read_in_an_evening() {
    let pages = pages_below(&in_repository("docs"));
    let words: usize = pages.iter().map(|page| read(page).split_whitespace().count()).sum();
    assert!(words <= MAX_WORDS, "{words} words");
}
