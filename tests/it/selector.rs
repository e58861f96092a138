//! The `selector` command, and the recorded cases of the language.

use std::process::Stdio;

use assert_cmd::Command;
use serde_json::{Value as Json, json};

use crate::support::{BINARY, brokersim, stdout};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/selectors");

/// The topics in which the `activemq` dialect departs from the broker. See src/selector/README.md.
const NOT_EMULATED: [&str; 8] = [
    "extension-function",
    "extension-header",
    "extension-loose-grammar",
    "extension-xpath",
    "int-overflow",
    "like-escape",
    "literal-out-of-range",
    "unlike-literals",
];

fn selector(arguments: &[&str]) -> Command {
    let mut command = brokersim(&["selector"]);
    command.args(arguments);
    command
}

/// What a command that is given bad input says.
fn refusal(command: &mut Command) -> String {
    String::from_utf8(command.assert().code(2).stdout("").get_output().stderr.clone()).unwrap()
}

/// Each case of a file, with the command's answer.
fn answered(file: &str, dialect: &str) -> Vec<(Json, String)> {
    let path = format!("{DATA}/{file}");
    let cases = std::fs::read_to_string(&path).unwrap();
    let answers = stdout(&mut selector(&["--cases", &path, "--dialect", dialect]));
    assert_eq!(answers.lines().count(), cases.lines().count());
    let cases = cases.lines().map(|line| serde_json::from_str(line).unwrap());
    cases.zip(answers.lines().map(str::to_owned)).collect()
}

#[test]
fn both_dialects_give_the_answers_on_which_specification_and_broker_agree() {
    for dialect in ["jms", "activemq"] {
        for (case, answer) in answered("cases.jsonl", dialect) {
            assert_eq!(answer, case["expect"], "{dialect}: {case}");
        }
    }
}

#[test]
fn jms_follows_the_specification_where_the_broker_does_not() {
    for (case, answer) in answered("divergences.jsonl", "jms") {
        if case["spec"] != "unspecified" {
            assert_eq!(answer, case["spec"], "{case}");
        }
    }
}

#[test]
fn activemq_follows_the_broker_where_the_specification_does_not() {
    for (case, answer) in answered("divergences.jsonl", "activemq") {
        if !NOT_EMULATED.iter().any(|topic| case["topic"] == *topic) {
            // A selector that throws in the broker selects nothing.
            let expected = case["activemq"].as_str().unwrap().replace("error", "unknown");
            assert_eq!(answer, expected, "{case}");
        }
    }
}

#[test]
fn artemis_answers_as_activemq_does_except_where_its_own_answer_is_recorded() {
    let recorded = answered("artemis.jsonl", "artemis");
    for (case, answer) in &recorded {
        assert_eq!(*answer, case["artemis"], "{case}");
    }
    for file in ["cases.jsonl", "divergences.jsonl"] {
        let both = answered(file, "artemis").into_iter().zip(answered(file, "activemq"));
        for ((case, artemis), (_, activemq)) in both {
            let is_recorded = recorded.iter().any(|(own, _)| own["selector"] == case["selector"]);
            assert!(artemis == activemq || is_recorded, "{case}");
        }
    }
}

#[test]
fn prints_one_word_for_one_message() {
    let cases: [(&[&str], &str); 6] = [
        (&["age > 25", "--message", r#"{"age": 30, "body": {"unread": []}}"#], "true\n"),
        (&["-age > 25", "--message", r#"{"age": 30}"#], "false\n"),
        (&["--message", r#"{"age": null}"#, "age > 25"], "unknown\n"),
        (&[""], "true\n"),
        (&["7 / 2 = 3"], "true\n"),
        (&["7 / 2 = 3", "--dialect", "ActiveMQ"], "false\n"),
    ];
    for (arguments, expected) in cases {
        assert_eq!(stdout(&mut selector(arguments)), expected, "{arguments:?}");
    }
}

#[test]
fn json_is_one_document_for_one_message_or_many() {
    let read = |command: &mut Command| serde_json::from_str::<Json>(&stdout(command)).unwrap();
    assert_eq!(read(&mut selector(&["a = 1", "--json"])), json!({ "result": "unknown" }));

    let lines =
        "\u{feff}{\"selector\": \"a\", \"message\": {\"a\": true}}\r\n\r\n{\"selector\": \"(a\"}";
    let invalid = json!({ "result": "invalid", "error": "this `(` is never closed" });
    assert_eq!(
        read(selector(&["--cases", "-", "--json"]).write_stdin(lines)),
        json!({ "cases": [{ "result": "true" }, invalid] })
    );
}

#[test]
fn bad_input_has_status_2_and_names_its_cause() {
    let cases: [(&[&str], &str); 9] = [
        (&["--jsno"], "no such option"),
        (&["amount between (10,20)"], "amount BETWEEN 10 AND 20"),
        (&["a", "--message", "{a: 1}"], "--message: the message is not JSON"),
        (&["a", "--message", "[1]"], "a message is a JSON object"),
        (&["a", "--message", r#"{"a": [1]}"#], "`a`: a property is a string"),
        (&["a", "--message", r#"{"a": 9223372036854775808}"#], "too large for a Java long"),
        (&["a", "--dialect", "sql"], "a dialect is `jms`, `activemq` or `artemis`"),
        (&["--cases", "absent.jsonl"], "cannot read absent.jsonl"),
        (&[], "<EXPR>"),
    ];
    for (arguments, cause) in cases {
        let text = refusal(&mut selector(arguments));
        assert!(text.contains(cause), "{text}");
    }
    let text = refusal(selector(&["--cases", "-"]).write_stdin("{\"selector\": \"a\"}\n\n{}"));
    assert!(text.contains("standard input:3: missing field `selector`"), "{text}");
}

#[test]
fn the_length_limit_can_be_raised() {
    let case = json!({ "selector": "a OR ".repeat(300_000) + "TRUE" }).to_string();
    let mut command = selector(&["--cases", "-"]);
    assert_eq!(stdout(command.write_stdin(case)), "invalid\n");
    assert_eq!(stdout(command.env("BROKERSIM_MAX_SELECTOR_BYTES", "2000000")), "true\n");
}

/// The status and standard error of a command whose standard output is `sink`.
fn writing_to(sink: impl Into<Stdio>, arguments: &[&str]) -> (Option<i32>, String) {
    let output = std::process::Command::new(BINARY).args(arguments).stdout(sink).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

const WRITERS: [&[&str]; 3] = [&["selector", "a"], &["selector", "a", "--json"], &["--help"]];

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    for arguments in WRITERS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(writing_to(writer, arguments), (Some(0), String::new()), "{arguments:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_with_status_3() {
    for arguments in WRITERS {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let (status, text) = writing_to(full, arguments);
        assert_eq!(status, Some(3), "{arguments:?}");
        assert!(text.starts_with("error: cannot write to standard output: No space"), "{text}");
    }
}
