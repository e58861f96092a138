//! Who may talk to the workbench. Its page is tested in `tests/browser/`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::support::{BINARY, brokersim};

struct Server {
    process: Child,
    /// With the port.
    host: String,
    token: String,
}

impl Server {
    fn start() -> Self {
        let mut process = Command::new(BINARY)
            .args(["serve", "scenarios/trace-replay.toml", "--port", "0", "--no-open"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let address =
            BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) =
            address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, host: host.to_owned(), token: token.to_owned() }
    }

    /// The status of the reply to a request with this `target` and these `headers`.
    fn status(&self, target: &str, headers: &str, body: &str) -> u16 {
        let method = if body.is_empty() { "GET" } else { "POST" };
        let request = format!(
            "{method} {target} HTTP/1.1\r\n{headers}\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(&self.host).unwrap();
        // A server that refuses a request does not read all of it.
        let _ = stream.write_all(request.as_bytes());
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        str::from_utf8(&start[9..]).unwrap().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let server = Server::start();
    let Server { host, token, .. } = &server;
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    let own = format!("Host: {host}");
    for (path, body) in [("/", ""), ("/main.js", ""), ("/state", "{}")] {
        let with_token = format!("{path}?token={token}");
        let cases = [
            (with_token.clone(), own.clone(), 200),
            (with_token.clone(), format!("Host: localhost:{port}"), 200),
            (with_token.clone(), format!("{own}\r\nOrigin: http://{host}"), 200),
            (path.to_owned(), own.clone(), 403),
            (format!("{path}?token="), own.clone(), 403),
            (format!("{path}?token={}", &token[1..]), own.clone(), 403),
            (format!("{path}?ticket={token}"), own.clone(), 403),
            (with_token.clone(), format!("Host: example.com:{port}"), 403),
            (with_token.clone(), "Host: 127.0.0.1".to_owned(), 403),
            (with_token.clone(), format!("{own}\r\nOrigin: http://example.com"), 403),
            (with_token.clone(), format!("{own}\r\nOrigin: http://127.0.0.1:1"), 403),
            (with_token, format!("{own}\r\nOrigin: null"), 403),
        ];
        for (target, headers, status) in cases {
            assert_eq!(server.status(&target, &headers, body), status, "{target} {headers}");
        }
    }
    assert_eq!(server.status(&format!("/..%2FCargo.toml?token={token}"), &own, ""), 404);
    let enormous = " ".repeat((4 << 20) + 1);
    assert_eq!(server.status(&format!("/state?token={token}"), &own, &enormous), 413);
}

#[cfg(unix)]
#[test]
fn ending_the_server_prints_what_was_not_saved() {
    let mut server = Server::start();
    let change = r#"{ "action": { "kind": "apply", "set": ["seed=77"] } }"#;
    let target = format!("/state?token={}", server.token);
    assert_eq!(server.status(&target, &format!("Host: {}", server.host), change), 200);
    Command::new("kill").args(["-INT", &server.process.id().to_string()]).status().unwrap();
    let printed = std::io::read_to_string(server.process.stderr.take().unwrap()).unwrap();
    assert!(printed.contains("\n+seed = 77\n"), "{printed}");
}

#[test]
fn a_port_in_use_and_a_missing_file_are_errors() {
    let server = Server::start();
    let port = server.host.strip_prefix("127.0.0.1:").unwrap();
    brokersim(&["serve", "scenarios/orders.toml", "--no-open", "--port", port]).assert().code(3);
    brokersim(&["serve", "absent.toml", "--no-open"]).assert().code(2);
}
