//! `hookproof inbox refused`, `recover`, `keys` and `show --request`.

use std::time::SystemTime;

use hookproof::inbox::Filter;
use hookproof::testing::TestClock;
use hookproof::{HandlerError, Receiver, Tenant, senders};
use serde_json::json;

use crate::process::{ESCAPES, File, Ran, finish, hookproof, run};
use crate::support::durable::{Runs, accept_all};
use crate::support::evidence::*;
use crate::support::places::Place;
use crate::support::*;

fn inbox_command(place: &Place, arguments: &[&str]) -> std::process::Command {
    let mut command = hookproof(&["inbox", "--database", &place.url]);
    command.args(arguments);
    command
}

fn on(place: &Place, arguments: &[&str]) -> Ran {
    finish(&mut inbox_command(place, arguments))
}

fn with_key(place: &Place, digit: char, arguments: &[&str]) -> Ran {
    let ran = finish(inbox_command(place, arguments).env("HOOKPROOF_INBOX_KEY", key(digit)));
    assert!(!format!("{ran:?}").contains(&key(digit)[..8]), "{ran:?}");
    ran
}

#[tokio::test]
async fn refused_requests_are_listed_with_a_diagnosis_and_recovered() {
    let place = Place::sqlite().await;
    let inbox =
        place.inbox().await.limit_refused(hookproof::inbox::RefusedLimit::new().requests(3));
    on(&place, &["refused"]).assert_says(0, "no refused requests are kept");
    let receiver = keeping(outdated_verifier(), &inbox).verify_only();
    for request in [event("e1"), forged(BODY), forged(BODY), edited(&event("e2"), "}", "}\n")] {
        deliver(&receiver, &inbox, request).await;
    }

    let plain = finish(inbox_command(&place, &["refused"]).env_remove("HOOKPROOF_SECRET"));
    plain.assert_says(0, "no signature matches; check the secret");
    plain.assert_says(0, "3 are kept and 1 were dropped");
    let listed = on(&place, &["refused", "--json"]).json(0);
    let diagnoses = ["verifies with the given secret", "is forged", "line break"];
    for (request, words) in listed["refused"].as_array().unwrap().iter().zip(diagnoses) {
        assert!(request["diagnosis"].as_str().unwrap().contains(words), "{request}");
    }
    assert_eq!(
        (&listed["refused"][0]["verifies"], &listed["counts"][0]["dropped"]),
        (&json!(true), &json!(1))
    );
    assert_eq!(on(&place, &["refused", "--limit", "2", "--json"]).json(0)["next_after"], 3);

    let wrong = File::new(OTHER_SECRET);
    on(
        &place,
        &["recover", "--sender", "dosya", "--scope", "files", "--secret-file", wrong.path()],
    )
    .assert_says(1, "3 still refused");
    let recovered =
        with_key(&place, 'a', &["recover", "--sender", "dosya", "--scope", "files", "--json"])
            .json(0);
    assert_eq!(recovered, json!({ "recovered": 1, "still_refused": 2, "left_to_app": 0 }));
    assert_eq!(Runs::of_all_due(&inbox).await, ["e1"], "a key that is set encrypts nothing");
    on(&place, &["refused", "--purge"]).assert_error("--yes");
    on(&place, &["refused", "--purge", "--yes"]).assert_says(0, "purged 2");
}

#[tokio::test]
async fn a_tenants_requests_are_recovered_and_erased_by_its_id() {
    let place = Place::postgres().await;
    let (inbox, tenant) = (place.encrypted("a").await, Tenant::new(ESCAPES, outdated_verifier()));
    let builder = Receiver::per_tenant(move |_| std::future::ready(Ok(Some(tenant.clone()))));
    let receiver = builder.scope("files").keep_refused(&inbox).verify_only();
    for request in [event("e1"), forged(BODY)] {
        deliver(&receiver, &inbox, request).await;
    }
    on(&place, &["refused"]).assert_error("set HOOKPROOF_INBOX_KEY or give --key-file");
    with_key(&place, 'a', &["refused"]).assert_says(0, "verifies with the given secret");
    with_key(&place, 'a', &["recover", "--sender", "dosya", "--scope", "files"])
        .assert_says(1, "name one with --tenant");
    with_key(
        &place,
        'a',
        &["recover", "--sender", "dosya", "--scope", "files", "--tenant", ESCAPES],
    )
    .assert_says(0, "recovered 1");
    on(&place, &["erase", "--tenant", ESCAPES])
        .assert_says(1, "would also erase the refused requests");
    on(&place, &["erase", "--tenant", ESCAPES, "--yes"])
        .assert_says(0, "erased 1\nerased 1 refused");
    assert!(inbox.refused_counts(&Filter::new()).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_kept_signature_is_written_as_a_request_that_verify_accepts() {
    let (place, folder, clock) =
        (Place::sqlite().await, tempfile::tempdir().unwrap(), TestClock::new());
    let (inbox, path) = (place.encrypted("a").await, folder.path().join("proof.http"));
    let (path, months_ago) = (path.to_str().unwrap(), SystemTime::now() - secs(100 * 86_400));
    clock.set(months_ago);
    let builder = Receiver::builder(verifier(senders::stripe())).scope("billing").clock(&clock);
    let request = signer(senders::stripe())
        .sign(URL, b"\r\n{\"id\":\"evt_1\"}\xff\r\n\n", months_ago)
        .unwrap();
    let request = with_header(request, "hookproof-received-at", "1");
    assert_eq!(
        deliver(&builder.keep_signatures(secs(3600)).verify_only(), &inbox, request).await,
        200
    );
    accept_all(&inbox, ["unsigned"]).await;
    Runs::of_all_due(&inbox).await;

    with_key(&place, 'a', &["show", "2", "--request", path]).assert_error("`keep_signatures`");
    with_key(&place, 'a', &["show", "1", "--request", path])
        .assert_says(0, "for `hookproof verify`");
    run(&["verify", "--sender", "stripe", path])
        .assert_says(0, "checked as of the file's hookproof-received-at");
    run(&["verify", "--sender", "stripe", "--now", "1", path]).assert_says(1, "not verified");
    with_key(&place, 'a', &["show", "1", "--request", path]).assert_error("exists");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(path).unwrap()) & 0o077, 0);
}

#[tokio::test]
async fn keys_come_from_a_file_or_a_variable_and_old_ones_are_retired() {
    let place = Place::sqlite().await;
    let inbox = place.encrypted("a").await;
    on(&place, &["keys"]).assert_says(0, "not encrypted");
    with_key(&place, 'a', &["keys", "--retire-old"]).assert_error("not encrypted");
    accept_all(&inbox, ["e1"]).await;
    inbox
        .worker(async |_| Err(HandlerError::permanent("the cause")))
        .run_until_idle()
        .await
        .unwrap();

    on(&place, &["dead"]).assert_says(0, "(encrypted)");
    on(&place, &["show", "1", "--body"]).assert_error("--key-file");
    let saved = File::new(format!("\u{feff}{}\r\n", key('A')));
    on(&place, &["dead", "--key-file", saved.path()]).assert_says(0, "the cause");
    on(&place, &["dead", "--key-file", File::new("abcd").path()]).assert_error("wrong length");
    for arguments in [["dead", "--key-file", &key('a')], ["dead", "--key", &key('a')]] {
        let ran = on(&place, &arguments);
        assert!(ran.code == 2 && !ran.stderr.contains("aaaaaaaa"), "{ran:?}");
    }

    with_key(&place, 'b', &["keys", "--retire-old"])
        .assert_error("once your app has served with both");
    place.encrypted("ba").await.health().await.unwrap();
    with_key(&place, 'b', &["keys"]).assert_says(0, "Each key opens every row");
    on(&place, &["keys", "--retire-old"]).assert_error("give the key that stays");
    let retired = with_key(&place, 'b', &["keys", "--retire-old", "--json"]).json(0);
    assert_eq!(
        retired["encryption"],
        json!({ "key_ids": [keyring("b").key_id()], "has_outdated_rows": false })
    );
    with_key(&place, 'b', &["show", "1", "--body"]).assert_says(0, r#"{"id":"e1"}"#);
    with_key(&place, 'a', &["dead"]).assert_error("only these open the inbox");
}
