use std::fmt;

use comfy_table::{CellAlignment, presets};
use longshore_formats::printable;

/// Aligned columns without borders, so that they survive `grep`, `awk` and pasting.
pub struct Table {
    table: comfy_table::Table,
    text_columns: usize,
}

impl Table {
    /// The first `text_columns` are aligned left, and the rest, being numbers, right.
    pub fn new(text_columns: usize, header: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut table = Self { table: comfy_table::Table::new(), text_columns };
        table.table.load_style(presets::NOTHING);
        table.row(header);
        table
    }

    /// Adds a row. Cells may hold users' text.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.table.add_row(cells.into_iter().map(|cell| printable(cell.as_ref()).to_string()));
        for (place, column) in self.table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if place >= self.text_columns {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table.trim_fmt())
    }
}
