//! The `forecasts` table: what each kind of machine was last measured at. A wrong one is soon corrected, so it has no checksum.

use std::collections::HashMap;

use super::database::Store;
use super::durability::Durability::Written;
use super::error::Result;
use crate::schedule::Costs;

impl Store {
    /// Those that can be read.
    pub fn forecasts(&self) -> HashMap<String, Costs> {
        let rows: Result<Vec<(String, String)>> = self.read(|connection| {
            connection.query("SELECT * FROM forecasts", &[], |row| Ok((row.get("hardware")?, row.get("costs")?)))
        });
        let parse = |(hardware, json): (_, String)| {
            Some((hardware, serde_json::from_str(&json).ok().filter(Costs::are_plausible)?))
        };
        rows.into_iter().flatten().filter_map(parse).collect()
    }

    pub fn save_forecast(&self, hardware: &str, costs: &Costs) -> Result<()> {
        let save = "INSERT INTO forecasts VALUES (?, ?) ON CONFLICT (hardware) DO UPDATE SET costs = excluded.costs";
        let json = serde_json::to_string(costs).expect("they are numbers");
        self.write(Written, |connection| connection.execute(save, &[&hardware, &json]))
    }
}
