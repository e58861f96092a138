//! How the driver behaves towards a broker, and when the broker does not behave.

use serde_json::{Value as Json, json};

use super::mock::{Mischief, Mock};
use super::{assert_fails, brokersim, interrupt, json, measure, stderr};
use crate::support::{assert_counts, figure, in_repository};

const TWENTY: &str = "duration = '2s'
[[producer]]
name = 'p'
rate = '200/s'
messages = 20
[[consumer]]
name = 'c'
";

#[test]
fn both_sides_see_the_same_messages_and_service_times() {
    let mock = Mock::plain();
    let (_folder, mut command) =
        measure(&format!("{TWENTY}service = {{ exponential = '5ms' }}"), &mock.url);
    let result = json(&mut command);
    let [predicted, measured] = ["predicted", "measured"].map(|side| &result[side]["designs"][0]);
    assert_counts(
        measured,
        &[("messages.produced", 20), ("messages.consumed", 20), ("depth.end", 0)],
    );
    assert_eq!(
        figure(measured, "consumers.c.utilization"),
        figure(predicted, "consumers.c.utilization")
    );
}

#[test]
fn what_cannot_be_seen_is_null_and_named() {
    let mock = Mock::plain();
    let objective = "[[objective]]\nmetric = 'broker.threads'\nmax = 1";
    let (_folder, mut command) = measure(&format!("{TWENTY}{objective}"), &mock.url);
    let result = json(&mut command);
    let design = &result["measured"]["designs"][0];
    for key in ["threads", "cpu_utilization", "selector_evaluations", "peak_memory_bytes"] {
        assert_eq!(design["broker"][key], Json::Null, "{key}");
        assert!(
            design["not_measured"].as_array().unwrap().contains(&json!(format!("broker.{key}")))
        );
    }
    assert_eq!(
        (&design["producers"]["p"]["blocked_ms"], &design["objectives"]),
        (&Json::Null, &json!([]))
    );
}

#[test]
fn no_name_or_property_leaves_the_prefix_that_was_announced() {
    let scenario = r#"duration = "1s"
        [[producer]]
        name = "p"
        rate = "100/s"
        messages = 8
        properties.kind = { cycle = ["*", ">", "a,/queue/theirs?x=1", "a\ndestination:/queue/theirs\u0000"] }
        properties.destination = "/queue/theirs"
        [[consumer]]
        name = "c"
        start = "1h"
        [[design]]
        name = "d"
        layout = "split"
        by = ["kind"]"#;
    let mock = Mock::plain();
    let (_folder, mut command) = measure(scenario, &mock.url);
    let told = stderr(&command.output().unwrap());
    assert!(told.contains("up to 8 messages (8 KiB)"), "{told}");
    let prefix = told.split("under ").nth(1).unwrap().lines().next().unwrap();
    let frames = [mock.heard("SEND"), mock.heard("SUBSCRIBE")].concat();
    assert_eq!(frames.len(), 8 + 4);
    for frame in frames {
        let rest = frame.headers["destination"].strip_prefix(&format!("/queue/{prefix}.")).unwrap();
        assert!(rest.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)), "{rest}");
    }
    assert!(mock.state().held.is_empty());
}

#[test]
fn ctrl_c_takes_back_what_was_sent() {
    let mock = Mock::plain();
    let (_folder, mut command) =
        measure(&format!("{}service = '1h'", TWENTY.replace("'2s'", "'2min'")), &mock.url);
    let child = command.spawn().unwrap();
    mock.await_sends(20);
    interrupt(&child);
    assert_fails(&child.wait_with_output().unwrap(), 3, "interrupted");
    assert!(mock.state().held.is_empty());
}

#[test]
fn ctrl_c_in_the_second_design_keeps_the_first() {
    let mock = Mock::plain();
    let designs = "design = [{ name = 'first' }, { name = 'second' }]";
    let (folder, mut command) =
        measure(&format!("{designs}\n{}", TWENTY.replace("'2s'", "'4s'")), &mock.url);
    let child = command.args(["--json", "--out", "out"]).spawn().unwrap();
    mock.await_sends(21);
    interrupt(&child);
    let output = child.wait_with_output().unwrap();
    assert_fails(&output, 3, "interrupted");
    for json in [output.stdout, std::fs::read(folder.path().join("out/measurement.json")).unwrap()]
    {
        let designs = &serde_json::from_slice::<Json>(&json).unwrap()["measured"]["designs"];
        assert_eq!((&designs[0]["name"], &designs[1]), (&json!("first"), &Json::Null));
    }
}

#[test]
fn a_broker_that_freezes_just_before_the_end_is_a_failure() {
    let mock = Mock::misbehaving("SEND", Mischief::Stall);
    let (_folder, mut command) = measure(TWENTY, &mock.url);
    assert_eq!(command.args(["--timeout", "3s"]).output().unwrap().status.code(), Some(3));
}

#[test]
fn a_broker_that_misbehaves_ends_the_run_with_the_cause() {
    let cases = [
        ("CONNECT", Mischief::Stall, "no answer to a login within 2 s"),
        ("CONNECT", Mischief::Say("HTTP/1.1 400 Bad Request\r\n"), "does not speak STOMP"),
        ("CONNECT", Mischief::Say("CONNECTED\nversion:1.0\n\n\0"), "does not speak STOMP 1.2"),
        ("SUBSCRIBE", Mischief::Say("ERROR\nmessage:bad selector\n\n\0"), "bad selector"),
        ("SUBSCRIBE", Mischief::Say("\n"), "no answer to a subscription"),
        ("SEND", Mischief::Say("ERROR\n\nno \x1b[2Jroom\0"), "no  [2Jroom"),
        (
            "SEND",
            Mischief::Say("MESSAGE\ncontent-length:99999999999\n\n"),
            "past the limit of 16777216 bytes",
        ),
        ("SEND", Mischief::HangUp, "closed the connection"),
        ("SEND", Mischief::Stall, "has stalled"),
    ];
    let runs = cases.map(|(command, mischief, cause)| {
        let mock = Mock::misbehaving(command, mischief);
        let (folder, mut command) = measure(&TWENTY.replace("'2s'", "'2min'"), &mock.url);
        (command.args(["--timeout", "2s"]).spawn().unwrap(), cause, mock, folder)
    });
    for (child, cause, _mock, _folder) in runs {
        assert_fails(&child.wait_with_output().unwrap(), 3, cause);
    }
}

#[test]
fn a_refused_connection_is_a_failure() {
    // The near end of a connection holds a port on which nothing listens.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("stomp://{}", holder.local_addr().unwrap());
    let (folder, mut command) = measure(TWENTY, &url);
    assert_fails(&command.output().unwrap(), 3, "cannot connect");
    assert_fails(
        &brokersim(&folder).args(["calibrate", "--broker", &url]).output().unwrap(),
        3,
        "cannot connect",
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_login_is_sent_and_never_shown() {
    let echo = Mischief::Say("ERROR\nmessage:wrong password s3cret for alice\n\n\0");
    let (refusing, mock) = (Mock::misbehaving("CONNECT", echo), Mock::plain());
    let (_folder, mut command) = measure(TWENTY, &refusing.url);
    let refused = command.args(["--user", "alice", "--password", "s3cret"]).output().unwrap();
    assert_fails(&refused, 3, "refused the connection: wrong password *** for ***");

    let (_folder, mut command) = measure(TWENTY, &mock.url.replace("//", "//alice:s3cret@"));
    let in_address = command.output().unwrap();
    assert_fails(&in_address, 2, "takes no login");

    let (folder, mut command) = measure(TWENTY, &mock.url);
    command.env("BROKERSIM_USER", "alice").env("BROKERSIM_PASSWORD", "s3cret");
    let (done, help) =
        (command.args(["--out", "out"]).output().unwrap(), command.arg("--help").output().unwrap());
    assert!(mock.heard("CONNECT").iter().all(|frame| frame.headers["passcode"] == "s3cret"));
    let files = [
        "report.html",
        "measurement.json",
        "comparison.csv",
        "summary.md",
        "charts/measured-depth.svg",
    ];
    let saved = files.map(|name| std::fs::read(folder.path().join("out").join(name)).unwrap());
    let shown = [refused, in_address, done, help]
        .into_iter()
        .flat_map(|output| [output.stdout, output.stderr]);
    assert!(shown.chain(saved).all(|bytes| !String::from_utf8_lossy(&bytes).contains("s3cret")));
}

#[test]
fn tls_needs_a_certificate_that_is_trusted_and_for_that_host() {
    let (mock, authority) = (Mock::with_tls(), in_repository("tests/data/tls/ca.pem"));
    let (_folder, mut command) =
        measure(&TWENTY.replace("messages = 20", "messages = 20\nsize = '100KiB'"), &mock.url);
    assert_fails(&command.output().unwrap(), 3, "certificate that is not trusted");
    let (_folder, mut other_name) = measure(TWENTY, &mock.url.replace("127.0.0.1", "localhost"));
    assert_fails(
        &other_name.arg("--ca-file").arg(&authority).output().unwrap(),
        3,
        "not valid for name",
    );
    assert!(mock.state().heard.is_empty());
    let result = json(command.arg("--ca-file").arg(&authority));
    assert_counts(&result["measured"]["designs"][0], &[("messages.consumed", 20)]);
}

#[test]
fn what_passes_a_bound_is_refused_before_any_connection() {
    let mock = Mock::plain();
    let cases = [
        ("--max-messages 19", "--max-messages"),
        ("--max-bytes 19KiB", "--max-bytes"),
        ("--max-connections 3", "--max-connections"),
        ("--set duration=1h", "--max-time"),
        ("--set producer.p.size=17MiB", "--max-frame"),
        ("--timeout 0s", "duration"),
        ("--ca-file scenario.toml", "stomp+ssl://"),
    ];
    for (flags, advice) in cases {
        let (_folder, mut command) = measure(TWENTY, &mock.url);
        assert_fails(&command.args(flags.split(' ')).output().unwrap(), 2, advice);
    }
    let (folder, mut command) = measure(TWENTY, &mock.url);
    assert!(command.arg("--dry-run").output().unwrap().status.success());
    assert_fails(
        &brokersim(&folder).args(["measure", "scenario.toml"]).output().unwrap(),
        2,
        "--broker",
    );
    let over_a_file = ["calibrate", "--out", "scenario.toml", "--broker", &mock.url];
    assert_fails(&brokersim(&folder).args(over_a_file).output().unwrap(), 2, "exists");
    assert!(mock.state().heard.is_empty());
}

#[test]
fn stomp_refuses_artemis_and_what_takes_a_jms_client() {
    let hello = Mischief::Say("CONNECTED\nversion:1.2\nserver:ActiveMQ-Artemis/2.44.0\n\n\0");
    let mock = Mock::misbehaving("CONNECT", hello);
    let keys = [
        "consumer.c.concurrency=2",
        "consumer.c.ack=transacted",
        "producer.p.batch=5",
        "producer.p.delay=1s",
        "seed=1",
    ];
    for key in keys {
        let (_folder, mut command) = measure(TWENTY, &mock.url);
        assert_fails(&command.args(["--set", key]).output().unwrap(), 2, "--classpath");
    }
    assert_eq!(mock.state().heard.len(), 1, "only the last connects");
}

#[test]
fn a_consumer_can_be_slow_or_hung() {
    let mock = Mock::plain();
    let designs = "design = [
        { name = 'slow', consumer.c.slow = [{ times = 5 }] },
        { name = 'hung', consumer.c.hung = [['0s', '1h']] },
    ]";
    let (_folder, mut command) = measure(&format!("{designs}\n{TWENTY}service = '1ms'"), &mock.url);
    let designs = &json(&mut command)["measured"]["designs"];
    assert!((figure(&designs[0], "consumers.c.utilization") - 0.05).abs() < 1e-6);
    assert_counts(&designs[1], &[("messages.consumed", 0), ("depth.in_flight", 20)]);
}

#[test]
fn a_closed_loop_stops_at_its_bound_and_says_so() {
    let mock = Mock::plain();
    let (_folder, mut command) =
        measure(&TWENTY.replace("rate = '200/s'\nmessages = 20", "outstanding = 5"), &mock.url);
    let result = json(command.args(["--max-messages", "30"]));
    assert_eq!(mock.heard("SEND").len(), 30);
    assert!(result["warnings"].to_string().contains("sending stopped"));
}

#[test]
fn a_driver_that_was_held_up_says_so() {
    let mock = Mock::plain();
    let (_folder, mut command) = measure(
        &TWENTY.replace("rate = '200/s'", "rate = '10/s'\narrivals = 'constant'"),
        &mock.url,
    );
    let child = command.arg("--json").spawn().unwrap();
    mock.await_sends(1);
    let pause = format!("kill -STOP {0}; sleep 0.5; kill -CONT {0}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &pause]).status().unwrap().success());
    assert_fails(&child.wait_with_output().unwrap(), 0, "the driver itself fell behind");
}
