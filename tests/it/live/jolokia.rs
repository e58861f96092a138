//! `inspect` over HTTP: against a mock, and with `--ignored` against real brokers with a Jolokia agent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Output, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value as Json;

use super::broker::Broker;
use super::{assert_fails, brokersim, stderr};
use crate::inspect::{causes, made_up};

/// Gives each request the next answer. Returns its address, and the requests as they come.
fn serve(answers: Vec<String>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/api/jolokia", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for answer in answers {
            let (mut socket, mut request) =
                (BufReader::new(listener.accept().unwrap().0), String::new());
            while !request.ends_with("\r\n\r\n") && socket.read_line(&mut request).unwrap() > 0 {}
            let length =
                request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            _ = sender.send(request);
            _ = socket.get_mut().write_all(answer.as_bytes());
        }
    });
    (url, requests)
}

fn ok(body: impl ToString) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn inspect(url: &str, more: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = brokersim(&folder);
    command.args(["inspect", url, "--json", "--user", "me"]).env("BROKERSIM_PASSWORD", "sesame");
    command.args(more).output().unwrap()
}

fn result(output: &Output) -> Json {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(output)))
}

#[test]
fn it_logs_in_and_reads_twice_and_browses_only_when_told_to() {
    let samples = made_up("q", [300, 400], &[("a = 1", 5, [(0, 9), (0, 9)])]);
    let browse = r#"{"status":200,"request":{"mbean":"d:destinationName=q","operation":"browse()"},
        "value":[{"Text":"secret-body","IntProperties":{"a":7}}]}"#;
    for (flag, operations) in
        [("--all", &["read", "read"][..]), ("--browse", &["read", "read", "exec"])]
    {
        let (url, requests) = serve(samples.iter().map(ok).chain([ok(browse)]).collect());
        let result = result(&inspect(&url, &["--interval", "1ms", flag]));
        assert_eq!(causes(&result), "q=zombies");
        assert_eq!(result.to_string().contains("with `a = 7`"), flag == "--browse");
        assert!(
            !result.to_string().contains("secret-body") && !result.to_string().contains("sesame")
        );
        let requests = Vec::from_iter(requests.try_iter());
        assert_eq!(requests.len(), operations.len());
        for (request, operation) in requests.iter().zip(operations) {
            let parts = [
                "origin: http://localhost:",
                "Basic bWU6c2VzYW1l",
                &format!(r#""type":"{operation}""#),
            ];
            assert!(parts.iter().all(|it| request.contains(it)), "{request}");
        }
    }
}

/// The reply of a broker with one consumer, `seconds` into its samples.
fn reading(seconds: u64, held: u64, consumed: u64) -> String {
    let [mut reply, _] = made_up("q", [0, 0], &[("", 1000, [(held, consumed); 2])]);
    reply["timestamp"] = (1000 + seconds).into();
    reply["value"]["org.apache.activemq:type=Broker,brokerName=b"]["UptimeMillis"] =
        (60_000 + 1000 * seconds).into();
    ok(reply)
}

#[test]
fn it_reads_on_until_a_batch_is_acknowledged_or_a_minute_has_passed() {
    for (last, expected) in
        [(reading(25, 2, 5100), ""), (reading(61, 254, 5000), "q=consumer_stuck")]
    {
        let (url, requests) =
            serve(vec![reading(0, 10, 5000), reading(10, 50, 5000), reading(20, 90, 5000), last]);
        let result = result(&inspect(&url, &["--interval", "1ms"]));
        assert_eq!((causes(&result).as_str(), requests.try_iter().count()), (expected, 4));
    }
}

#[test]
fn a_backlog_that_is_acknowledged_all_at_once_was_a_batch() {
    for (last, expected) in
        [(reading(14, 500, 5900), ""), (reading(14, 640, 5120), "q=consumer_overloaded")]
    {
        let readings =
            vec![reading(0, 100, 5000), reading(10, 500, 5100), reading(12, 600, 5100), last];
        assert_eq!(causes(&result(&inspect(&serve(readings).0, &["--interval", "1ms"]))), expected);
    }
}

#[test]
fn the_literal_origin_is_tried_where_localhost_is_refused() {
    let refusal =
        ok(r#"{"status":403,"error":"Origin http://localhost is not allowed to call this agent"}"#);
    let (url, requests) = serve(vec![refusal, reading(0, 0, 0), reading(10, 0, 9)]);
    let result = result(&inspect(&url, &["--interval", "1ms"]));
    assert!(requests.try_iter().last().unwrap().contains("origin: http://127.0.0.1:"));
    assert!(result["curl"].as_str().unwrap().contains("Origin: http://127.0.0.1:"));
}

#[test]
fn watch_outlasts_a_failed_reading_and_says_when_the_backlog_is_gone() {
    let failure = "HTTP/1.1 500 Oh\r\nContent-Length: 0\r\n\r\n".to_owned();
    let overloaded = [reading(0, 400, 0), reading(10, 600, 100)];
    let cured = [failure, reading(20, 400, 600), reading(30, 0, 1300)];
    let (url, _requests) = serve(overloaded.into_iter().chain(cured).collect());
    let mut watch = std::process::Command::new(env!("CARGO_BIN_EXE_brokersim"))
        .args(["inspect", &url, "--watch", "--interval", "1ms"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let changes = Vec::from_iter(lines.filter(|line| line.starts_with('+')).take(2));
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert!(
        changes[0]
            .ends_with("q: overloaded → draining, depth 400, 30/s in, 50/s out, empty in 20 s"),
        "{changes:?}"
    );
    assert!(changes[1].contains("q: draining → ok"), "{changes:?}");
}

#[test]
fn a_bad_answer_is_named_and_a_redirect_is_not_followed() {
    let (elsewhere, followed) = serve(vec![ok("{}")]);
    let empty = |status: &str| format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n");
    let cases = [
        (empty(&format!("307 Moved\r\nLocation: {elsewhere}")), "no redirect is followed"),
        (empty("401 Unauthorized"), "it refused the login"),
        (empty("404 Not Found"), "/console/jolokia"),
        (ok("<html>Log in</html>"), "such as a login page"),
        (ok(r#"{"status":403,"error":"not with sesame"}"#), "error 403: not with ***"),
        (ok(" ".repeat(2000)), "over the limit of 1 KiB"),
        (ok("{ }").replace("{ }", "{"), "is cut short"),
    ];
    for (answer, cause) in cases {
        assert_fails(&inspect(&serve(vec![answer]).0, &["--max-reply", "1KiB"]), 3, cause);
    }
    assert!(followed.try_recv().is_err());
    let output = inspect(&elsewhere.replace("//", "//me:hidden@"), &[]);
    assert_fails(&output, 2, "takes no login");
    assert!(!stderr(&output).contains("hidden"));
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn real_brokers_show_a_gap_in_the_selectors_and_a_hung_consumer() {
    for (kind, prefix) in [("classic6", "/queue/"), ("artemis", "")] {
        let (broker, url) = Broker::with_jolokia(kind, "user=me,password=sesame");
        let subscribe = |queue: &str, more: &str| {
            format!(
                "SUBSCRIBE\nid:{queue}\ndestination:{prefix}{queue}\nsubscription-type:ANYCAST\n{more}\n\n\0"
            )
        };
        let send = |queue: &str, many: usize| {
            format!("SEND\ndestination:{prefix}{queue}\ndestination-type:ANYCAST\nregion:APAC\n\nsecret-body\0").repeat(many)
        };
        let plant = [
            subscribe("gap", "selector:region = 'EU'"),
            subscribe("hung", "ack:client-individual"),
            subscribe("well", "ack:auto"),
            send("gap", 250),
            send("hung", 5),
            send("well", 5),
        ];
        let mut client = broker.connect(&plant.concat());
        let inspection = std::thread::spawn(move || {
            inspect(&url, &["--interval", "3s", "--patience", "1s", "--browse"])
        });
        while !inspection.is_finished() {
            client.write_all(send("gap", 1).as_bytes()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        let result = result(&inspection.join().unwrap());
        assert_eq!(causes(&result), "gap=zombies hung=consumer_stuck", "{kind}: {result}");
        assert!(result.to_string().contains("with `region = 'APAC'`"), "{kind}: {result}");
        assert!(!result.to_string().contains("secret-body"));
    }
}
