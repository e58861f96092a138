//! The report in a real browser. `CHROMIUM` names one that is not on the path as `chromium`.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::report::write_report;

/// What the inspecting page found at each width, and the lines of the browser's console.
fn inspect(folder: &Path) -> (Vec<Value>, Vec<String>) {
    let inspector = folder.join("inspect.html");
    fs::copy("tests/data/inspect-page.html", &inspector).unwrap();
    let profile = TempDir::new().unwrap();
    let mut browser = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--enable-logging=stderr"]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    browser.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]);
    browser.arg(format!("--user-data-dir={}", profile.path().display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        // Chromium's sandbox refuses to start for root.
        browser.arg("--no-sandbox");
    }
    browser.arg("--dump-dom").arg(inspector).timeout(Duration::from_secs(120));
    let output = browser.output().expect("Chromium is installed");

    let [page, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let found = page.split_once("<pre>[").and_then(|(_, rest)| rest.split_once("</pre>"));
    let (found, _) = found.unwrap_or_else(|| panic!("the page did not load:\n{log}"));
    let found = format!("[{found}").replace("&lt;", "<").replace("&gt;", ">");
    let console = log.lines().filter(|line| line.contains(":CONSOLE")).map(str::to_owned);
    (serde_json::from_str(&found).unwrap(), console.collect())
}

#[test]
#[ignore = "needs Chromium"]
fn the_report_loads_without_errors_or_requests_and_fits_wide_and_narrow() {
    let out = TempDir::new().unwrap();
    let cases = [
        ("scenarios/orders.toml", None),
        ("tests/data/odd-names.toml", Some("订单 <script>alert(1)</script>")),
    ];
    for (scenario, title) in cases {
        write_report(scenario, out.path()).assert().success();
        let (views, console) = inspect(out.path());
        assert_eq!(console, [""; 0], "{scenario}");
        assert_eq!(views.len(), 2);
        for view in views {
            let figures = fs::read_dir(out.path().join("charts")).unwrap().count();
            let expected = json!({
                "title": title.map_or(view["title"].clone(), Value::from),
                "figures": figures, "charts": figures,
                "leadsWithChart": true, "scripts": 0, "requests": [], "overflow": 0, "clipped": [],
            });
            assert_eq!(view, expected, "{scenario}");
        }
    }

    // The same check does notice a page that asks for something.
    let page = out.path().join("report.html");
    fs::write(&page, fs::read_to_string(&page).unwrap() + "<img src=absent.png>").unwrap();
    assert!(inspect(out.path()).1.iter().any(|line| line.contains("absent.png")));
}
