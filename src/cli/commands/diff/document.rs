//! A report's blocks, as plain text or as Markdown.

use crate::cli::messages::one_line;

/// GitHub takes comments of up to 65,536 characters.
const MOST_FOLDED_BYTES: usize = 32_000;

/// Users' text stands only in [`Row::name`] and in [`Block::Code`].
pub enum Block {
    Heading(String),
    Paragraph(String),
    /// The first heading is that of the names.
    Table(&'static [&'static str], Vec<Row>),
    List(Vec<String>),
    /// Each line starts with a mark, and has more than backticks after it.
    Code(&'static str, Vec<String>),
}

pub struct Row {
    pub name: String,
    pub figures: Vec<String>,
}

pub fn text(blocks: &[Block]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let follows_on = matches!(block, Block::Table(..) | Block::List(_)) && index > 0;
        if index > 0 && !(follows_on && matches!(blocks[index - 1], Block::Heading(_))) {
            lines.push(String::new());
        }
        match block {
            Block::Heading(text) | Block::Paragraph(text) => lines.push(text.clone()),
            Block::Table(header, rows) => lines.extend(aligned(header, rows)),
            Block::List(names) => lines.extend(names.iter().map(|name| format!("  {name}"))),
            Block::Code(_, code) => lines.extend(code.iter().cloned()),
        }
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

/// The names come last, where neither their length nor their script upsets the columns.
fn aligned(header: &[&str], rows: &[Row]) -> Vec<String> {
    let header = Row { name: header[0].into(), figures: header[1..].iter().map(|&text| text.into()).collect() };
    let rows = || std::iter::once(&header).chain(rows);
    let widths: Vec<usize> = (0..header.figures.len())
        .map(|column| rows().map(|row| row.figures[column].len()).max().unwrap_or(0))
        .collect();
    let figures =
        |row: &Row| String::from_iter(row.figures.iter().zip(&widths).map(|(text, width)| format!("  {text:>width$}")));
    rows().map(|row| format!("{}  {}", figures(row), row.name)).collect()
}

pub fn markdown(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Heading(text) => format!("**{text}**\n"),
        Block::Paragraph(text) => format!("{text}\n"),
        Block::Table(header, rows) => {
            let rows = rows.iter().map(|row| format!("| {} | {} |\n", literal(&row.name), row.figures.join(" | ")));
            format!("| {} |\n|---|{}\n{}", header.join(" | "), "--:|".repeat(header.len() - 1), String::from_iter(rows))
        }
        Block::List(names) => names.iter().map(|name| format!("- {}\n", literal(name))).collect(),
        Block::Code(title, lines) => folded(title, lines),
    };
    Vec::from_iter(blocks.iter().map(block)).join("\n")
}

fn folded(title: &str, lines: &[String]) -> String {
    let mut code = String::new();
    for (index, line) in lines.iter().enumerate() {
        if code.len() > MOST_FOLDED_BYTES {
            code += &format!("  ... and {} more lines\n", lines.len() - index);
            break;
        }
        code += &(one_line(line) + "\n");
    }
    format!("<details><summary>{title}</summary>\n\n```diff\n{code}```\n\n</details>\n")
}

/// As code, in which a page finds no link, mention or markup.
fn literal(name: &str) -> String {
    let name = one_line(name);
    // What ends a span or a cell, and what a careless renderer could take for HTML or a link.
    if !name.contains(['`', '|', '\\', '<', '>', '&', '[']) && name.trim() == name && !name.is_empty() {
        return format!("`{name}`");
    }
    let escaped = |c: char| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() };
    format!("<code>{}</code>", String::from_iter(name.chars().map(escaped)))
}
