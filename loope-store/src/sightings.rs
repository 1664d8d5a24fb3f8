//! `.loope/secrets/`: where secrets have been seen in work, and which a person has accepted.

use loope_core::text::secrets::Sighting;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StoreError};
use crate::lock::Lock;
use crate::store::Store;

const FOLDER: &str = "secrets";
const FILE: &str = "sightings.json";
const LOCK: &str = "sightings.lock";
const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    sightings: Vec<Sighting>,
}

impl Store {
    /// Oldest first.
    pub fn sightings(&self) -> Result<Vec<Sighting>> {
        let Some(dir) = self.find(FOLDER)? else { return Ok(Vec::new()) };
        let Some(json) = dir.read(FILE, LARGEST_FILE)? else { return Ok(Vec::new()) };
        let path = dir.path().join(FILE);
        StoreError::refuse_newer(&path, &json, FORMAT)?;
        let stored = serde_json::from_slice::<Stored>(&json);
        Ok(stored.map_err(|error| StoreError::damaged(path, error))?.sightings)
    }

    /// Hold this from reading the sightings until writing them.
    pub fn lock_sightings(&self) -> Result<Lock> {
        Lock::wait(&self.make(FOLDER)?, LOCK)
    }

    /// Replaces them all.
    pub fn write_sightings(&self, sightings: Vec<Sighting>) -> Result<()> {
        let dir = self.make(FOLDER)?;
        let json = serde_json::to_vec_pretty(&Stored { format: FORMAT, sightings });
        dir.replace_durably(FILE, json.map_err(|error| dir.failed(FILE, error.into()))?)
    }
}

#[test]
fn the_first_format_opens_and_a_newer_one_is_refused() {
    use loope_core::text::secrets::{Span, Spot};

    let root = tempfile::tempdir().unwrap();
    let store = Store::new(root.path());
    let stored = r#"{"format": 1, "sightings": [{"name": "API_KEY", "object": "1a2b",
        "spot": {"in": "file", "path": "a.py"}, "span": {"start": 4, "length": 20},
        "is_accepted": true}]}"#;
    store.make(FOLDER).unwrap().write(FILE, stored).unwrap();
    let [sighting] = &store.sightings().unwrap()[..] else { panic!("one was stored") };
    assert_eq!(sighting.spot, Spot::File("a.py".into()));
    assert_eq!(sighting.span, Some(Span { start: 4, length: 20 }));
    assert!(sighting.is_accepted);

    store.make(FOLDER).unwrap().write(FILE, r#"{"format": 2, "sightings": []}"#).unwrap();
    assert!(store.sightings().is_err());
}
