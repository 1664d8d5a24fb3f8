use proptest::prelude::*;

use super::tests::seeded;
use super::{Secrets, Seen, Sighting, Sightings, Spot, may_hold_secrets};

const VALUE: &str = "hunter2-Zq81xkP0vv7T";

fn secrets_of(path: &str, content: impl Into<Vec<u8>>) -> Secrets {
    let secrets = Secrets::default();
    secrets.add_files(&[(path.into(), content.into())]);
    secrets
}

#[test]
fn a_value_is_found_in_each_kind_of_file() {
    for (path, content, name) in [
        (".env", "DB_PASSWORD=§", "DB_PASSWORD"),
        (".env", "\u{feff}export DB_PASSWORD = \"§\" # Sam's\r\nA=b\r\n", "DB_PASSWORD"),
        (".env", "A='unclosed\nDB_PASSWORD='§'\n", "DB_PASSWORD"),
        (".env", "DB_PASSWORD=§#note\rA=b\r", "DB_PASSWORD"),
        (".env", "# OLD_TOKEN=§\n", "OLD_TOKEN"),
        (".env", "SECRET_KEY_BASE=§\n", "SECRET_KEY_BASE"),
        (".env", "DB=postgres://app:§@db/shop\n", "DB"),
        (".env", "DB=\"Server=db;Password=§;\"\n", "DB"),
        (".env", "AUTHORIZATION=Bearer §\n", "AUTHORIZATION"),
        (".npmrc", "//registry.npmjs.org/:_authToken=§\n", "_authToken"),
        ("gradle.properties", "signing.password: §\n", "signing_password"),
        ("credentials", "[default]\naws_secret_access_key = §\n", "aws_secret_access_key"),
        (".netrc", "machine example.com login me password §\n", "password"),
        (".pgpass", "db:5432:shop:app:§\n", "password"),
        (".git-credentials", "https://me:§@example.com\n", "_git_credentials"),
        ("config/master.key", "§\n", "master_key"),
        ("a.json", r#"{"db":{"host":"db.internal","password":"§"}}"#, "password"),
        ("a.json", "// mine\n{stripeKey: '§',}", "stripeKey"),
        ("a.json", r#"{"secrets": {"stripe": "§"}}"#, "secrets_stripe"),
        ("a.toml", "[db]\npasswords = ['§']\n", "passwords"),
        ("a.yml", "db: {user: app, password: §}\n", "password"),
        ("a.yml", "a: &a {b: c}\nd:\n  <<: *a\n  token: >-\n    §\n", "token"),
        ("a.yml", "env:\n- name: API_KEY\n  value: §\n", "API_KEY"),
        ("a.yml", "environment:\n  - API_KEY=§\n", "API_KEY"),
        ("a.yml", "<% if x %>\n  a: b: c\n  password: §\n", "password"),
        ("local_settings.py", "SECRET_KEY = '§'\n", "SECRET_KEY"),
        ("wp-config.php", "define('DB_PASSWORD', '§');\n", "DB_PASSWORD"),
        ("settings.xml", "<server><password>§</password></server>\n", "password"),
    ] {
        let secrets = secrets_of(path, content.replace('§', VALUE));
        let masked = secrets.mask(VALUE);
        let expected = format!("[secret:{name}");
        assert!(masked.starts_with(&expected), "{content:?} in {path} gives {masked}");
    }
}

#[test]
fn a_value_is_found_as_its_reader_gives_it() {
    for (content, value) in [
        (r#"A_TOKEN="pa\"ss-w0rd-99""#, "pa\"ss-w0rd-99"),
        (r"A_TOKEN=pa\$\$-w0rd-99", "pa$$-w0rd-99"),
        ("A_PASSWORD=pa#ss-w0rd-99", "pa#ss-w0rd-99"),
        ("A_PASSWORD=correct horse battery", "correct horse battery"),
        ("DB=postgres://app:p%40ss-w0rd-99@db/shop", "p@ss-w0rd-99"),
        ("A_PASSWORD=p@ss-w0rd-99", "p%40ss-w0rd-99"),
        ("A_TOKEN=\"first-l1ne\nsecond-l1ne\"", "first-l1ne\nsecond-l1ne"),
        ("STRIPE=sk_live_a1B2c3D4e5F6g7H8i9", "sk_live_a1B2c3D4e5F6g7H8i9"),
        (
            "SLACK=https://hooks.example.com/T1/B2/a1B2c3D4e5F6g7H8i9J0k1L2",
            "a1B2c3D4e5F6g7H8i9J0k1L2",
        ),
    ] {
        let masked = secrets_of(".env", content).mask(value).into_owned();
        assert!(masked.starts_with("[secret:") && masked.ends_with(']'), "{content}: {masked}");
    }
    let text = format!("\u{feff}A_TOKEN={VALUE}\r\n");
    let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(secrets_of(".env", utf_16).mask(VALUE), "[secret:A_TOKEN]");
}

#[test]
fn each_line_of_a_private_key_is_a_secret_and_a_certificate_is_none() {
    let line = "a1B2c3D4".repeat(8);
    let pem =
        |label: &str| format!("-----BEGIN {label}-----\n{line}\nAB==\n-----END {label}-----\n");
    let key = pem("RSA PRIVATE KEY");
    for (path, content) in [
        ("tls/server.pem", key.replace('\n', "\r\n")),
        ("account.json", serde_json::json!({"private_key": key}).to_string()),
        (".env", format!("SIGNING=\"{}\"", key.replace('\n', "\\n"))),
    ] {
        let masked = secrets_of(path, content).mask(&format!("  {line}\n")).into_owned();
        assert!(masked.starts_with("  [secret:"), "{path}");
    }
    assert!(secrets_of("tls/server.pem", pem("CERTIFICATE")).is_empty());
}

#[test]
fn ordinary_values_and_placeholders_are_no_secrets() {
    let dotenv = "\
        DEBUG=true\nHOST=localhost\nNODE_ENV=development\nPORT=30000000\nAPP_NAME=My little shop\n\
        # Where to get the key: ask somebody\nAUTH_STRATEGY=database\nPASSWORD_HASHER=argon2id\n\
        TOKEN_EXPIRY=30 minutes\nCACHE_KEY=user_profile\nSESSION_COOKIE=shop_session\n\
        API_KEY=your-api-key-here\nA_KEY=<paste yours>\nB_KEY=${API_KEY}\nC_KEY=$API_KEY_2\n\
        D_KEY=sk-xxxxxxxxxxxx\nE_KEY=CHANGE_ME\nSECRET_KEY=test-secret-key\nF_KEY=\nG_KEY=\"\"\n\
        AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE\nDB=postgres://postgres:postgres@localhost/shop\n\
        DB2=postgres://app:${DB_PASSWORD}@db/shop\nSSH_KEY=~/.ssh/id_ed25519\n\
        GOOGLE_APPLICATION_CREDENTIALS=keys/account-12345.json\nAUTH_URL=https://example.com/login\n\
        NEXT_PUBLIC_MAPS_KEY=a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6\nCLIENT_ID=a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6\n\
        RELEASE=9f0398f618092fe5649b060d0efdc9f0398f6180\n";
    for (path, content) in [
        (".env", dotenv),
        (
            "a.json",
            r#"{"key": "first_name", "password": "Enter your password", "auth": "required"}"#,
        ),
        ("a.yml", "a: &password_of_a x\npassword: *password_of_a\ntoken: !secret shop_token\n"),
        ("a.yml", "password: <%= ENV['DB_PASSWORD'] %>\nauth:\n  audience: shop-backend\n"),
        ("local.py", "TOKEN = read_token_file()\nPASSWORD = os.environ['SHOP_PASSWORD']\n"),
        (".npmrc", "//registry.npmjs.org/:_authToken=${NPM_TOKEN}\nalways-auth=true\n"),
        ("config.ts", "columns = [{accessorKey: 'full_name'}]\n"),
        ("a.yml", "password: new_password\nnew_password: true\n"),
        ("a.yml", "environment:\n- DB_PASSWORD=${DB_PASSWORD?Variable not set}\n"),
        (".tool-versions", "nodejs 22.11.0\n"),
    ] {
        let secrets = secrets_of(path, content);
        assert!(secrets.is_empty(), "{path}: {secrets:?}");
    }
}

#[test]
fn only_files_that_may_have_settings_are_read_in_a_folder() {
    for path in ["config/.env.local", "config/db.yml", "certs/a.pem", "app/local_settings.py"] {
        assert!(may_hold_secrets(path), "{path}");
    }
    for path in ["local/client.ts", "config/logo.png", "config/README.md", "app/package-lock.json"]
    {
        assert!(!may_hold_secrets(path), "{path}");
    }
}

#[test]
fn a_later_file_changes_no_marker() {
    let secrets = Secrets::from_env([("A_TOKEN".to_owned(), "z-hunter2-Zq81".to_owned())]);
    let shared = secrets.clone();
    secrets.add_files(&[(".env".into(), b"A_TOKEN=a-hunter2-Zq81".into())]);
    let text = "z-hunter2-Zq81 a-hunter2-Zq81";
    assert_eq!(shared.mask(text), "[secret:A_TOKEN] [secret:A_TOKEN:2]");
    assert_eq!(shared.unmask(&shared.mask(text)), text);
}

#[test]
fn what_is_accepted_is_one_value_in_one_file() {
    let seen = |value: &str, path: &str, object: &str, is_accepted| {
        let (name, spot) = ("A_TOKEN".into(), Spot::File(path.into()));
        let sighting = Sighting { name, spot, object: object.into(), span: None, is_accepted };
        Seen { sighting, value: Some(value.into()) }
    };
    let mut sightings = Sightings::default();
    sightings.enter(&[seen("one", "a.py", "1", true), seen("two", "a.py", "1", false)]);
    sightings.enter(&[seen("one", "a.py", "2", false)]);
    assert!(sightings.is_accepted(&seen("one", "a.py", "3", false)));
    assert!(!sightings.is_accepted(&seen("one", "b.py", "1", false)));
    assert!(!sightings.is_accepted(&seen("two", "a.py", "1", false)));
    assert_eq!(sightings.0.len(), 2);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_password_is_found_however_its_line_is_written(
        value in "[A-Z][0-9][a-z][0-9][A-Za-z0-9+/=@!%^&*_.:-]{6,30}[g-w]",
        start in "(\u{feff})?(# A note\n)?(export | )?",
        equals in " ?= ?",
        quote in "[\"']?",
        end in "( # note)?(\n|\r\n)?",
    ) {
        let line = format!("{start}DB_PASSWORD{equals}{quote}{value}{quote}{end}");
        let masked = secrets_of(".env", line).mask(&value).into_owned();
        prop_assert!(masked.starts_with("[secret:DB_PASSWORD") && masked.ends_with(']'), "{masked}");
    }

    #[test]
    fn any_file_is_read_and_masking_can_be_undone(
        path in "\\.env|a\\.(json|yml|toml|py)",
        text in "(token|[=:'\"`#\\\\\n\r {}<>/*&é-]|\\[|://|@|Zq81xkP0|-----BEGIN PRIVATE KEY-----){0,40}",
    ) {
        let secrets = secrets_of(&path, text.clone());
        let masked = secrets.mask(&text);
        prop_assert_eq!(secrets.unmask(&masked), &*text);
    }
}
