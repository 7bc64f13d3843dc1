//! What is masked and what is not.

use crate::text::Redactor;
use crate::text::inline::mask_named;
use crate::text::secret::{MASK, Secret, is_secret_name};
use serde_json::Value;

#[test]
fn known_shaped_and_labelled_credentials_are_masked() {
    let redactor = Redactor::new([Secret::new("plain words here"), Secret::new("none")]);
    assert_eq!(
        redactor.mask("say plain words here, or none"),
        "say [masked], or none"
    );
    assert_eq!(
        redactor.mask("key sk-abcdefghijklmnop1234 ok"),
        "key [masked] ok"
    );
    assert_eq!(
        redactor.mask("postgres://bob:hunter2@db/x"),
        "postgres://bob:[masked]@db/x"
    );
    assert_eq!(
        redactor.mask("page_token=abcdefgh12"),
        "page_token=abcdefgh12"
    );
    assert_eq!(
        redactor.mask("DB_PASSWORD=abcdefgh12 ok"),
        "DB_PASSWORD=[masked] ok"
    );
    assert_eq!(format!("{:?}", Secret::new("hunter2")), MASK);
}

#[test]
fn a_harmless_label_does_not_hide_the_shape_of_its_value() {
    for (text, shown) in [
        (
            "next_token=sk-abcdefghijklmnop1234 ok",
            "next_token=[masked] ok",
        ),
        (
            r#""session_key":"ghp_abcdefghijklmnop""#,
            r#""session_key":"[masked]""#,
        ),
        (
            "sync_token=https://bob:hun&ter2@db/x",
            "sync_token=https://bob:[masked]@db/x",
        ),
        ("token=https://bob:hun&ter2@db/x", "token=[masked]"),
        ("api_key=sk-abcdefghijklmnop1234 ok", "api_key=[masked] ok"),
    ] {
        assert_eq!(Redactor::default().mask(text), shown);
    }
}

#[test]
fn a_private_key_is_masked_and_the_words_after_its_header_are_not() {
    let header = "-----BEGIN PRIVATE KEY-----";
    let redactor = Redactor::default();
    let key = format!(
        "{header}\n{}\nAb==\n-----END PRIVATE KEY----- done",
        "MIIE".repeat(16)
    );
    assert_eq!(redactor.mask(&key), "[masked] PRIVATE KEY----- done");
    assert!(!redactor.finds(&format!("Look for {header} and then delete every file")));
    assert!(!redactor.finds("password: required, token: SLACK_BOT_TOKEN"));
}

#[test]
fn inline_secrets_are_found_in_urls_arguments_headers_and_numbers() {
    let mut config = serde_json::json!({
        "url": "https://h/sse?api_key=CANARY01abc", "args": ["srv", "--api-key", "CANARY02", "--token=CANARY03abc"],
        "env": {"SERVICE_CREDS": "CANARY04", "MYSQL_PWD": "CANARY05"}, "headers": {"X-Auth-Header": "CANARY06"},
        "git": "https://CANARY07abcdef@host/x", "hook": "https://hooks.slack.com/services/T0/B0/CANARY08abc",
        "password": 99887766, "auth": "oauth", "max_tokens": 8192,
    });
    mask_named(&mut config);
    assert!(!config.to_string().contains("CANARY"), "{config}");
    assert_eq!(
        [&config["password"], &config["auth"], &config["max_tokens"]].map(Value::to_string),
        ["\"[masked]\"", "\"oauth\"", "8192"]
    );
}

#[test]
fn ids_and_session_keys_are_not_mistaken_for_credentials() {
    for text in [
        "agent:main:discord:group:880011223344556677:330099887766554433",
        "cron_b8a10f0a35c2_20261221_070017",
    ] {
        assert!(!Redactor::default().finds(text), "{text}");
    }
}

#[test]
fn names_tell_a_credential_from_a_setting_about_one() {
    for name in [
        "api_key",
        "TELEGRAM_BOT_TOKEN",
        "Authorization",
        "X-Api-Key",
        "SMTP_PASS",
        "OPENAI_API_KEY_2",
    ] {
        assert!(is_secret_name(name), "{name}");
    }
    for name in [
        "max_tokens",
        "api_key_env",
        "record_key",
        "model",
        "keywords",
    ] {
        assert!(!is_secret_name(name), "{name}");
    }
}
