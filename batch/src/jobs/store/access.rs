//! Whether a server with clients has ever used this data.

use super::checksums::ACCESS;
use super::database::Store;
use super::durability::Durability::Synced;
use super::error::{Result, StoreError};

impl Store {
    pub fn is_restricted(&self) -> Result<bool> {
        let found = self.read(|connection| ACCESS.find(connection, "number = 1", &[], |row| row.get("restricted")));
        found?.ok_or_else(|| StoreError::Damaged("the record of who may call".into()))
    }

    pub fn restrict(&self) -> Result<()> {
        if self.is_restricted()? {
            return Ok(());
        }
        self.write(Synced, |connection| ACCESS.update(connection, &1_i64, "restricted = 1", &[]))
    }
}
