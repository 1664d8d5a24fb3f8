use proptest::prelude::*;

use super::Secrets;
use super::tests::seeded;

const HEX: &str = "9aa3d95b3bc440fa88ea12eaa4456161";

fn secrets_of(dotenv: &str) -> Secrets {
    let secrets = Secrets::default();
    secrets.add_files(&[(".env".into(), dotenv.into())]);
    secrets
}

/// Whether work that writes `text` is stopped.
fn stops(secrets: &Secrets, text: &str) -> bool {
    let mut scanner = secrets.scanner();
    scanner.push(text.as_bytes());
    !scanner.finish().is_empty()
}

#[test]
fn real_secrets_are_found_also_by_themselves() {
    for (line, secret) in [
        ("AWS_SECRET_ACCESS_KEY=§", "/k7mdeng/bPxRfiCYzq81xkP0wJalrXUtnFEMI9z"),
        ("JWT_SECRET=§", "/Q3vb8n2x/Zq81xkP0wJalrXUtnFEMI9zAAbb3c4d5e="),
        ("ADMIN_PASSWORD=§", "Climate-Change-2031"),
        ("ADMIN_PASSWORD=§", "here comes the sunshine"),
        ("ADMIN_PASSWORD=§", "Admin2031!"),
        ("DB_PASSWORD_REPLICA=§", "Summer2031!"),
        ("DATABASE_URL=postgres://app:§@db/app", "Zq81/xkP0+wJalrXUtn"),
        ("DATABASE_URL=postgres://app:§@db/app?user=a@b", "Zq@81/xkP0+wJal"),
        ("DATABASE_URL=postgres://app:§@db/app", "/Zq81xkP0wJal/"),
        ("MYSQL_DSN=app:§@tcp(db:3306)/app", "Zq81xkP0mysq"),
        ("STORE=app:§@tcp(db:3306)/app", "marmalade"),
        ("ORACLE=app/§@db", "marmalade"),
        ("LEDGER=jdbc:oracle:thin:app/§@//db:1521/app", "Zq81xkP0orac"),
        ("RPC_URL=https://host/v3/§", HEX),
        ("RPC_ENDPOINT=https://host/v3/§", HEX),
        ("REPO=https://§:x-oauth-basic@host/a.git", "ghp_Zq81xkP0wJalrXUtnFEMI9z"),
        ("HASH_SALT=§", HEX),
        ("TG_API_HASH=§", HEX),
        ("WEATHER=§", HEX),
        ("TELEGRAM=123456789:§", "AAHdqTcvCH1vGWJxfSeofSAs0K5PALD-saw"),
        ("DB_PW=§", "marmalade"),
        ("MNEMONIC=\"§\"", "change cabin enter lunar sample oak wrist tide example moss fog key"),
        ("SEED_PHRASE=\"§\"", "cabin lunar oak wrist tide moss"),
        ("SMTP_PASSWORD=§", "839204718265"),
        ("API_KEYS=Yp70wjN9uu6S,§", "Zq81xkP0vv7T"),
        ("API_TOKENS=[\"§\", \"Yp70wjN9uu6S\"]", "Zq81xkP0vv7T"),
        ("BASIC_AUTH=admin:§", "marmalade"),
        ("APP_KEY=base64:§", "Zq81xkP0wJalrXUtnFEMI9zAAbb3c4d5e/Q3vb8n2x+="),
    ] {
        let line = line.replace('§', secret);
        assert!(stops(&secrets_of(&line), secret), "{line}");
    }
}

#[test]
fn ordinary_settings_and_well_known_defaults_are_no_secrets() {
    let settings = "TOKEN_ENCODING=cl100k_base COOKIE_MAX_AGE=60*60*24*7 TOKEN_EXPIRY=30d12h10m \
        AUTH_ADMIN=sam@example.com PAD_TOKEN=[PADDING] MAX_TOKENS=2147483647 REFRESH_TOKEN=86400000 \
        PASSWORD_RESET_URL=http://localhost:3000/reset?x=1&y=2 AUTH_SINCE=2031-01-01T00:00:00Z \
        AUTH_LOCALES=en-US,de-DE,fr-FR AUTH_SCOPE=read:packages PASSWORD_REGEX=^[a-z0-9]{8,64}$ \
        PASSWORD_HASH=argon2id AUTH_DB=postgres://postgres:postgres@db/shop BASIC_AUTH=admin:password \
        PROFILE=http://localhost:3000/users/somebody@example.com VAPID=mailto:somebody@example.com \
        ACTION=actions/checkout@v4 SSH_KEY=/run/secrets/a1B2c3D4e5 TLS_KEY=/certs/shop/server \
        FEED=https://my-long-organisation-name@dev.azure.com/a IMAGE=library/postgres@sha256:§§ \
        GIT_COMMIT=§ CLOUDFLARE_ACCOUNT=§ PUBLIC_RPC_URL=https://host/v3/§ \
        CONTRACT=0x9aA3d95B3bc440Fa88eA12eaA44561619Aa3d95B \
        AUTHORITY=https://login.example.com/9aa3d95b-3bc4-40fa-88ea-12eaa4456161 \
        FILTER=OAuth2AuthorizationCodeGrantFilterV2Factory";
    let defaults = "minioadmin mysecretpassword rabbitmq password123 supersecret P@ssw0rd! 12345678 \
        changeme123 change-me-in-production replace_with_stripe_key your_twilio_sid \
        django-insecure-change-me yoursecretkey";
    let passwords = defaults.split(' ').map(|it| format!("A_PASSWORD={it}"));
    for line in settings.split(' ').map(|it| it.replace('§', HEX)).chain(passwords) {
        assert!(secrets_of(&line).is_empty(), "{line}");
    }
}

#[test]
fn a_password_that_is_the_name_of_the_user_the_host_or_the_database_is_none() {
    for dotenv in [
        "DATABASE_URL=postgres://shopfront:shopfront@localhost/app",
        "DATABASE_URL=postgres://app:shopfront@shopfront:5432/app",
        "DATABASE_URL=postgres://app:shopfront@db/shopfront\nDB_PASSWORD=shopfront",
        "MYSQL_DSN=app:shopfront@tcp(db)/shopfront",
        "POSTGRES_USER=shopfront\nPOSTGRES_PASSWORD=shopfront",
        "PGDATABASE=shopfront\nPGPASSWORD=shopfront",
        "DB=Server=db;Database=shopfront;Password=shopfront",
    ] {
        assert!(secrets_of(dotenv).is_empty(), "{dotenv}");
        let variables = dotenv.lines().filter_map(|line| line.split_once('='));
        let variables = variables.map(|(name, value)| (name.into(), value.into()));
        assert!(Secrets::from_env(variables).is_empty(), "{dotenv}");
    }
    assert!(stops(&secrets_of("A=https://Zq81xkP0vv7T:Zq81xkP0vv7T@host"), "Zq81xkP0vv7T"));
}

#[test]
fn tokens_in_gits_config_are_secrets() {
    let token = "glpat-Zq81xkP0wJalrXUtnFEM";
    for (key, value, name) in [
        ("remote.origin.url", "https://oauth2:§@host/a/b.git", "remote_url"),
        ("remote.fork.pushurl", "https://§@host/a/b.git", "remote_pushurl"),
        ("url.https://me:§@host/.insteadof", "https://host/", "url_insteadof"),
        ("http.https://host/.extraheader", "AUTHORIZATION: basic §", "http_extraheader"),
        ("http.extraheader", "PRIVATE-TOKEN: §", "http_extraheader"),
    ] {
        let secrets = Secrets::default();
        secrets.add_git_config([(&*key.replace('§', token), &*value.replace('§', token))]);
        assert!(secrets.mask(token).starts_with(&format!("[secret:{name}")), "{key}");
        assert!(stops(&secrets, token), "{key}");
    }
    let secrets = Secrets::default();
    secrets.add_git_config([
        ("remote.origin.url", "git@github.com:shop/front.git"),
        ("remote.fork.url", "ssh://git@host:2222/shop/front.git"),
        ("user.signingkey", "9AA3D95B3BC440FA"),
        ("credential.helper", "osxkeychain"),
        ("http.extraheader", "Accept: application/json"),
    ]);
    assert!(secrets.is_empty(), "{secrets:?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn base64_is_a_secret_wherever_its_slashes_fall(
        value in "/?[a-z0-9]{3,8}/[A-Za-z0-9]{12}[A-Za-z0-9+/]{20}",
    ) {
        for line in ["A_SECRET=§", "SECRET_KEY_BASE=§", "DB=postgres://app:§@db/shop"] {
            prop_assert!(stops(&secrets_of(&line.replace('§', &value)), &value), "{line}");
        }
    }
}
