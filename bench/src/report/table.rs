//! A table, which reads the same in a terminal and as Markdown.

/// Cells under a header, with a title above and a note below.
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub note: &'static str,
}

impl Table {
    pub(crate) fn new(title: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(|&name| name.into()).collect();
        Self { title: title.into(), header, rows: rows.into_iter().collect(), note: "" }
    }

    pub(crate) fn with_note(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    /// The table as lines of text, with its columns aligned.
    pub fn lines(&self) -> Vec<String> {
        let width = |column: usize| {
            let cells = self.rows.iter().chain([&self.header]).map(|row| row[column].chars().count());
            cells.max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.header.len()).map(width).collect();
        let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
        let line = |cells: &Vec<String>| {
            let padded: Vec<_> = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            format!("| {} |", padded.join(" | "))
        };
        let mut lines = vec![format!("## {}", self.title), String::new()];
        lines.extend([&self.header, &rule].into_iter().chain(&self.rows).map(line));
        lines.extend([String::new(), self.note.into()]);
        lines
    }
}
