//! What helps at the keyboard: `schema` and `completions`.

use serde_json::{Value, json};

use crate::support::{brokersim, stdout};

#[test]
fn the_schema_describes_keys_and_refuses_unknown_ones() {
    let schema: Value = serde_json::from_str(&stdout(&mut brokersim(&["schema"]))).unwrap();
    assert_eq!(schema["required"], json!(["duration"]));
    let design = &schema["properties"]["design"]["items"];
    assert_eq!(design["additionalProperties"], false);
    let kind = &design["properties"]["kind"];
    assert_eq!(kind["enum"], json!(["queue", "topic"]));
    assert!(kind["description"].as_str().unwrap().contains("Default: queue"));
}

#[test]
fn every_shell_completes_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = stdout(&mut brokersim(&["completions", shell]));
        assert!(script.contains("selector") && script.contains("dialect"), "{shell}");
    }
}
