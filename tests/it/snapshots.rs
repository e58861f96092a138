//! What every command prints, writes and exits with, held to the files in `snapshots/`.
//!
//! After a change that is meant, `INSTA_UPDATE=always cargo test --test it snapshots:: -- --include-ignored`
//! rewrites them, and `git diff` shows what users will see.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{brokersim_in, in_repository};

/// A longer file is held to its checksum, as are pages and charts.
const MAX_QUOTED_BYTES: usize = 20_000;

const SCREEN_LINES: usize = 45;

/// Where a command is to write. It is replaced by a new folder.
const OUT: &str = "OUT";

/// Runs `brokersim` with each line's words, and compares all that they do with the snapshot `name`.
fn assert_snapshot(name: &str, lines: &[impl AsRef<str>]) {
    let mut transcript = String::new();
    for line in lines {
        transcript += &transcript_of(line.as_ref());
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, transcript));
}

fn transcript_of(line: &str) -> String {
    // The scenarios that `init` writes name their traces by a path relative to this folder.
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for inputs in ["scenarios", "tests/data"] {
        let name = Path::new(inputs).file_name().unwrap();
        std::os::unix::fs::symlink(in_repository(inputs), folder.path().join(name)).unwrap();
    }
    let out = folder.path().join(OUT);
    fs::create_dir(&out).unwrap();
    let arguments = Vec::from_iter(line.split(' '));
    let output = brokersim_in(folder.path(), &arguments).output().unwrap();

    let printed = String::from_utf8(output.stdout).unwrap();
    let has_screen = ["run", "sweep", "capacity", "stress", "advise"].contains(&arguments[0]);
    if has_screen
        && !arguments.iter().any(|flag| ["--full", "--json", "--help", "--list"].contains(flag))
    {
        assert!(
            printed.lines().count() <= SCREEN_LINES,
            "{line} prints more than a screen:\n{printed}"
        );
    }
    let mut text = format!("$ brokersim {line}\n{}\n{printed}", output.status);
    if !output.stderr.is_empty() {
        write!(text, "--- standard error\n{}", String::from_utf8(output.stderr).unwrap()).unwrap();
    }
    for path in files_in(&out) {
        text += &describe_file(path.strip_prefix(&out).unwrap(), &fs::read(&path).unwrap());
    }
    without_what_varies(&text.replace(folder.path().to_str().unwrap(), "FOLDER")) + "\n"
}

/// The checkout's own path, and the random name under which `measure` would send.
fn without_what_varies(text: &str) -> String {
    let mut steady = String::new();
    for line in text.replace(env!("CARGO_MANIFEST_DIR"), "REPOSITORY").lines() {
        let kept = line.split_once(", under brokersim.").map_or(line, |(before, _)| before);
        writeln!(steady, "{kept}").unwrap();
    }
    steady
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path));
        } else if !path.ends_with(".brokersim-files") {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn describe_file(name: &Path, contents: &[u8]) -> String {
    let extension = name.extension().unwrap().to_str().unwrap();
    let is_data = ["json", "csv", "toml", "xml"].contains(&extension);
    if is_data && contents.len() <= MAX_QUOTED_BYTES {
        return format!("--- {}\n{}", name.display(), String::from_utf8_lossy(contents));
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(contents);
    format!("--- {}: {} bytes, CRC {:08x}\n", name.display(), contents.len(), checksum.sum())
}

fn assert_check_and_run(scenario: &str) {
    let file = format!("scenarios/{scenario}.toml");
    let lines = [
        format!("check {file}"),
        format!("check {file} --json"),
        format!("measure {file} --settings-for classic"),
        format!("run {file} --set replications=2 --full --out {OUT}"),
        format!("run {file} --set replications=1"),
    ];
    assert_snapshot(&format!("run-{scenario}"), &lines);
}

fn assert_searches(scenario: &str) {
    for command in ["capacity", "stress", "advise"] {
        let line = format!("{command} scenarios/{scenario}.toml --set replications=1 --out {OUT}");
        assert_snapshot(&format!("{command}-{scenario}"), &[line]);
    }
}

/// The searches take long, as does the run of a scenario marked `ignore`. Those are left to `.ci/run`.
/// On the five largest scenarios the searches would take minutes, and are left out.
macro_rules! shipped {
    ($($module:ident $scenario:literal $(#[$slow:meta])? $(=> $searches:ident)?,)*) => {
        $(mod $module {
            #[test]
            $(#[$slow])?
            fn check_and_run() {
                super::assert_check_and_run($scenario);
            }

            $(
                #[test]
                #[ignore = "slow"]
                fn $searches() {
                    super::assert_searches($scenario);
                }
            )?
        })*

        #[test]
        fn every_shipped_scenario_has_snapshots() {
            let listed = [$(concat!($scenario, ".toml")),*];
            for entry in fs::read_dir(in_repository("scenarios")).unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                assert!(!name.ends_with(".toml") || listed.contains(&name.as_str()), "{name}");
            }
        }
    };
}

shipped! {
    channel_density "channel-density" #[ignore = "slow"],
    late_replies "late-replies" => searches,
    order_types "order-types" #[ignore = "slow"],
    orders "orders" => searches,
    outage "outage" #[ignore = "slow"] => searches,
    persistent_sends "persistent-sends" #[ignore = "slow"] => searches,
    pipeline "pipeline" #[ignore = "slow"],
    poison "poison" #[ignore = "slow"] => searches,
    shared_memory "shared-memory" => searches,
    spring "spring" => searches,
    store_full "store-full" => searches,
    tenants "tenants" #[ignore = "slow"],
    thread_limit "thread-limit" #[ignore = "slow"],
    three_brokers "three-brokers" #[ignore = "slow"],
    topic_fan_out "topic-fan-out" => searches,
    trace_replay "trace-replay" => searches,
    zombies "zombies" => searches,
}

#[test]
fn sweeps() {
    let zombies = "sweep scenarios/zombies.toml --set replications=2 --set duration=20s";
    let orders = "sweep scenarios/orders.toml --set replications=2 --set duration=20s";
    let lines = [
        format!("{zombies} --vary broker.page_size=50,5000 --out OUT"),
        format!("{zombies} --vary broker.page_size=50,5000 --json --points OUT/../points"),
        format!(
            "{orders} --vary traffic=0.25..2:4:log --vary consumer.refunds.count=2,8 --out OUT"
        ),
    ];
    assert_snapshot("sweep", &lines);
}

#[test]
#[ignore = "slow"]
fn the_shipped_sweep() {
    assert_snapshot("sweep-channel-density", &["sweep scenarios/channel-density.toml --out OUT"]);
}

#[test]
fn inspect_and_init_on_dumps() {
    for entry in fs::read_dir(in_repository("tests/data/inspect")).unwrap() {
        let folder = entry.unwrap().path();
        let name = folder.file_name().unwrap().to_str().unwrap();
        if name == "written" {
            continue;
        }
        let mut dumps = Vec::new();
        for dump in ["before.json", "after.json", "browse.json"] {
            if folder.join(dump).exists() {
                dumps.push(format!("data/inspect/{name}/{dump}"));
            }
        }
        let lines = [
            format!("inspect {}", dumps.join(" ")),
            format!("inspect --json {}", dumps.join(" ")),
            format!("inspect {}", dumps[1]),
            format!("init OUT/new.toml --from {}", dumps.join(" --from ")),
        ];
        assert_snapshot(&format!("inspect-{name}"), &lines);
    }
}

#[test]
fn init() {
    let lines = [
        "init OUT/new.toml",
        "init OUT/new.toml --from data/activemq-xml/shop.xml",
        "init OUT/new.toml --from data/activemq-xml/broker.xml --heap 4GiB --json",
        "init OUT/new.toml --trace scenarios/tickets.csv",
        "init OUT/new.toml --counts data/counts/cloudwatch-statistics.json",
        "init OUT/new.toml --counts data/counts/grafana.csv",
    ];
    assert_snapshot("init", &lines);
}

#[test]
fn commands_that_simulate_nothing() {
    let lines = [
        "selector age>25 --message {\"age\":30} --json",
        "selector age>",
        "check --selector age>25 --selector age<25 --selector age>30",
        "measure scenarios/orders.toml --settings-for artemis",
        "measure scenarios/orders.toml --broker stomp://localhost:1 --dry-run",
        "measure scenarios/topic-fan-out.toml --broker stomp://localhost:1 --dry-run",
        "schema",
    ];
    assert_snapshot("without-simulation", &lines);
}

#[test]
fn help() {
    let commands = "init inspect run check measure capacity stress advise calibrate selector sweep";
    let mut lines = vec!["--help".to_owned()];
    for command in commands.split(' ') {
        lines.push(format!("{command} --help"));
    }
    assert_snapshot("help", &lines);
}
