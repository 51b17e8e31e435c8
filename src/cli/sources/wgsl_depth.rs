//! Bounds how deep naga recurses. It limits brackets, but not chains of operators, of `else if` or of declarations.

use std::thread;

use anyhow::{Context, Result, ensure};
use wavesmith::panics;

const MOST_DEPTH: usize = 10_000;
const BASE_STACK_BYTES: usize = 8 << 20;
/// Enough for naga's frames in a debug build. Pages that are not reached cost nothing.
const STACK_BYTES_PER_LEVEL: usize = 64 << 10;

/// Runs `work` on a thread whose stack is enough for naga to follow `text`.
pub fn with_stack_for<T: Send>(text: &str, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let depth = estimate(text);
    ensure!(depth <= MOST_DEPTH, "it chains more than {MOST_DEPTH} declarations, operators and branches, the limit");
    let builder = thread::Builder::new().stack_size(BASE_STACK_BYTES + depth * STACK_BYTES_PER_LEVEL);
    thread::scope(|scope| {
        let thread = builder.spawn_scoped(scope, || panics::catch(work));
        thread.context("cannot start a thread for naga")?.join().expect("its panics are caught")
    })
}

/// What is between two brackets: a list of expressions or statements.
#[derive(Default)]
struct Group {
    /// Of the items before the present one.
    deepest: usize,
    /// The present item's operators and groups. Each may add a level.
    links: usize,
    /// Of the groups in the present item.
    deepest_inner: usize,
    /// A comma after an open `<` may part a type's arguments, and then ends no item.
    open_angles: usize,
}

impl Group {
    fn depth(&self) -> usize {
        self.deepest.max(self.links + self.deepest_inner)
    }

    fn end_item(&mut self) {
        *self = Self { deepest: self.depth(), ..Self::default() };
    }
}

/// At least the depth of the syntax tree, plus the declarations, which may each depend on the next.
///
/// It stops early once more than [`MOST_DEPTH`] brackets are open.
fn estimate(text: &str) -> usize {
    let (mut group, mut outer, mut declarations) = (Group::default(), Vec::new(), 0);
    let mut rest = skip_blanks(text);
    while let Some(next) = rest.chars().next()
        && outer.len() <= MOST_DEPTH
    {
        rest = skip_blanks(&rest[next.len_utf8()..]);
        match next {
            '(' | '[' | '{' => outer.push(std::mem::take(&mut group)),
            ')' | ']' | '}' => close(&mut group, outer.pop().unwrap_or_default()),
            ',' if group.open_angles == 0 => group.end_item(),
            '<' => (group.links, group.open_angles) = (group.links + 1, group.open_angles + 1),
            '>' => (group.links, group.open_angles) = (group.links + 1, group.open_angles.saturating_sub(1)),
            '+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '!' | '~' | '=' | '.' => group.links += 1,
            _ => {}
        }
        if next == ';' || (next == '}' && !rest.starts_with("else")) {
            group.end_item();
            declarations += usize::from(outer.is_empty());
        }
    }
    outer.into_iter().rev().for_each(|parent| close(&mut group, parent));
    declarations + group.depth()
}

fn close(group: &mut Group, parent: Group) {
    *group = Group { links: parent.links + 1, deepest_inner: parent.deepest_inner.max(group.depth()), ..parent };
}

/// Comments too. Those in `/*` and `*/` nest.
fn skip_blanks(mut text: &str) -> &str {
    let is_line_break = |c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut open_comments = 0;
    loop {
        let skipped = match text.chars().next() {
            _ if open_comments == 0 && text.starts_with("//") => text.find(is_line_break).unwrap_or(text.len()),
            _ if text.starts_with("/*") => {
                open_comments += 1;
                2
            }
            _ if open_comments > 0 && text.starts_with("*/") => {
                open_comments -= 1;
                2
            }
            Some(c) if open_comments > 0 || c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}') => c.len_utf8(),
            _ => return text,
        };
        text = &text[skipped..];
    }
}
