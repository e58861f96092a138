//! TLS and logins, against real brokers.

use std::process::Command;

use super::broker::Broker;
use super::{assert_fails, brokersim, json, measure, stderr};
use crate::support::{assert_counts, in_repository};

const FIVE: &str = "duration = '2s'
producer = [{ name = 'p', rate = '100/s', messages = 5 }]
consumer = [{ name = 'c' }]";

fn trusting(command: &mut Command) -> &mut Command {
    command.arg("--ca-file").arg(in_repository("tests/data/tls/ca.pem"))
}

/// The broker's certificate must be trusted and for its host. Returns a command that works.
fn verifies(broker: &Broker, scheme: &str) -> (tempfile::TempDir, Command) {
    let command = |url: &str| {
        let (folder, mut command) = measure(FIVE, url);
        command
            .args(["--timeout", "30s"])
            .envs([("BROKERSIM_USER", "alice"), ("BROKERSIM_PASSWORD", "s3cret")]);
        command.args(
            broker.classpath.iter().filter(|_| scheme == "ssl").flat_map(|it| ["--classpath", it]),
        );
        (folder, command)
    };
    let url = broker.url_with(scheme);
    let (_folder, mut other_name) = command(&url.replace("127.0.0.1", "localhost"));
    assert_fails(&trusting(&mut other_name).output().unwrap(), 3, "localhost");
    let (folder, mut command) = command(&url);
    assert_fails(&command.output().unwrap(), 3, "--ca-file");
    assert_counts(
        &json(trusting(&mut command))["measured"]["designs"][0],
        &[("messages.consumed", 5)],
    );
    (folder, command)
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn classic_is_verified_and_refuses_a_wrong_password() {
    let logins = r#"<plugins><simpleAuthenticationPlugin><users>
        <authenticationUser username="alice" password="s3cret" groups="all"/>
        </users></simpleAuthenticationPlugin></plugins>"#;
    let (broker, jolokia) = Broker::with_tls("classic5", logins);
    for scheme in ["stomp+ssl", "ssl"] {
        let (_folder, mut command) = verifies(&broker, scheme);
        let refused = command.env("BROKERSIM_PASSWORD", "wr0ng").output().unwrap();
        assert_fails(&refused, 3, "refused the connection");
        assert!(!stderr(&refused).contains("wr0ng"));
    }

    let folder = tempfile::tempdir().unwrap();
    let mut inspect = brokersim(&folder);
    inspect
        .args(["inspect", &jolokia, "--user", "alice", "--interval", "1s"])
        .env("BROKERSIM_PASSWORD", "wr0ng");
    assert_fails(&inspect.output().unwrap(), 3, "--ca-file");
    assert_fails(&trusting(&mut inspect).output().unwrap(), 3, "401");
    assert!(json(inspect.env("BROKERSIM_PASSWORD", "s3cret"))["destinations"].is_array());
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn artemis_is_verified() {
    verifies(&Broker::with_tls("artemis", "").0, "ssl");
}
