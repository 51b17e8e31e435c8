//! Chrome's trace format, which Perfetto opens.

use std::{io::Write, path::Path};

use anyhow::Result;
use serde_json::json;

use crate::cli::files;

/// Viewers reserve the number 0, and want no thread in two processes.
#[derive(Clone, Copy)]
pub struct Track {
    pub process: usize,
    pub thread: usize,
}

pub struct Trace(Vec<u8>);

impl Trace {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    fn next_event(&mut self) -> &mut Vec<u8> {
        self.0.extend(if self.0.is_empty() { &b"{\"traceEvents\":[\n"[..] } else { b",\n" });
        &mut self.0
    }

    /// A trace starts with this.
    pub fn name_process(&mut self, process: usize, name: &str) -> Result<()> {
        let event = json!({"ph": "M", "pid": process, "name": "process_name", "args": {"name": name}});
        Ok(serde_json::to_writer(self.next_event(), &event)?)
    }

    pub fn name_track(&mut self, Track { process, thread }: Track, name: &str) -> Result<()> {
        let event = json!({"ph": "M", "pid": process, "tid": thread, "name": "thread_name", "args": {"name": name}});
        Ok(serde_json::to_writer(self.next_event(), &event)?)
    }

    /// The times are in microseconds. A slice that lies within another is drawn below it.
    pub fn slice(&mut self, track: Track, kind: &'static str, name: &str, start: f64, length: f64) -> Result<()> {
        let (Track { process, thread }, text) = (track, self.next_event());
        write!(
            text,
            r#"{{"ph":"X","pid":{process},"tid":{thread},"cat":"{kind}","ts":{start},"dur":{length},"name":"#
        )?;
        serde_json::to_writer(&mut *text, name)?;
        Ok(text.write_all(b"}")?)
    }

    pub fn save(mut self, path: &Path) -> Result<()> {
        self.0.extend(b"\n]}\n");
        files::write(path, &self.0)
    }
}
